#pragma once

#include "engine/document/document_edits.h"
#include <QPoint>
#include <set>

namespace millrace {

/// Adds a stage at `position`, and gives its id. A whole `wire` is routed through it, if it takes an input; a wire that
/// lacks one end gets the stage as that end.
std::string dropStage(Document& document, const StageDescriptor& descriptor, const QPoint& position,
                      const std::optional<Wire>& wire);
/// Adds a stage after `afterId`, or at the end of the pipeline if that is empty. A source starts a new branch.
std::string appendStage(Document& document, const StageDescriptor& descriptor, const std::string& afterId);
/// Routes the wire through the stage, and pushes along the stages in its row that are in its way.
void insertStage(Document& document, const std::string& id, const Wire& wire);
/// Takes the stage out of its chain, which closes, and sets it aside.
void detachStage(Document& document, const std::string& id);
/// Removes stages and notes, and closes the chain.
/// At the position, or at the first free place below it.
void placeOutput(Document& document, const std::string& nodeId, const QPoint& position);
void removeItems(Document& document, const std::set<std::string>& ids);
/// Moves stages, notes and the training job.
void moveItems(Document& document, const std::set<std::string>& ids, const QPoint& offset);
/// Pastes with the top left corner at `position`, or as far below as it takes to cover no stage. Gives the new ids.
std::vector<std::string> placeFragment(Document& document, Document fragment, const QPoint& position);
/// Arranges the stages, and lines up above them the notes that they would cover.
void arrangeItems(Document& document);
/// The top left corner of the stages and notes.
QPoint cornerOf(const Document& document);

} // namespace millrace
