#pragma once

#include "engine/document/document.h"

namespace millrace {

/// Stands for the document's first output wherever an edit takes the id of a stage. It has one input and no output.
constexpr std::string_view trainingJobId = "#training-job";
/// The same for one of the other outputs.
std::string outputNodeId(std::string_view name);
inline bool isOutputNode(std::string_view id) { return id == trainingJobId || id.starts_with(outputNodeId("")); }

/// The one that feeds the training job comes first.
std::vector<proto::Output> outputsOf(const Document& document);
/// The stages that any output needs, each after its inputs; those of the first output come first.
std::vector<const proto::Stage*> stagesOfOutputs(const Document& document);

/// That output changes places with the first, so doing the same with the former first undoes it. An empty name changes
/// nothing. Fails, listing the names, if there is no such output.
Document withOutputFirst(Document document, std::string_view name);

/// Fails if the name is empty or taken. Gives the node's id.
std::string addOutput(Document& document, const std::string& name, const std::string& stageId);
void removeOutput(Document& document, std::string_view nodeId);
/// Null unless the id is that of one of the other outputs.
proto::Output* findOtherOutput(Document& document, std::string_view nodeId);

} // namespace millrace
