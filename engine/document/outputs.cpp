#include "engine/document/outputs.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include <set>

namespace millrace {

std::string outputNodeId(std::string_view name) { return "#output/" + std::string(name); }

std::vector<proto::Output> outputsOf(const Document& document) {
  std::vector<proto::Output> outputs(1);
  outputs[0].set_name(document.output_name().empty() ? "train" : document.output_name());
  outputs[0].set_stage(document.output());
  *outputs[0].mutable_position() = document.output_position();
  outputs.insert(outputs.end(), document.other_outputs().begin(), document.other_outputs().end());
  return outputs;
}

std::vector<const proto::Stage*> stagesOfOutputs(const Document& document) {
  std::vector<const proto::Stage*> stages = stagesInOrder(document, document.output());
  std::set<const proto::Stage*> seen(stages.begin(), stages.end());
  for (const proto::Output& output : document.other_outputs()) {
    if (!output.stage().empty()) {
      std::ranges::copy_if(stagesInOrder(document, output.stage()), std::back_inserter(stages),
                           [&](const proto::Stage* stage) { return seen.insert(stage).second; });
    }
  }
  return stages;
}

Document withOutputFirst(Document document, std::string_view name) {
  const std::vector<proto::Output> outputs = outputsOf(document);
  proto::Output* other = findOtherOutput(document, outputNodeId(name));
  if (other != nullptr) {
    document.set_output_name(other->name());
    document.set_output(other->stage());
    *document.mutable_output_position() = other->position();
    *other = outputs.front();
  } else if (!name.empty() && name != outputs.front().name()) {
    std::vector<std::string> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), [](const proto::Output& output) { return output.name(); });
    fail(ErrorCode::NotFound, "the document has no dataset {}; its datasets are: {}", excerpt(name), joined(names));
  }
  return document;
}

std::string addOutput(Document& document, const std::string& name, const std::string& stageId) {
  if (name.empty()) {
    invalid("An output needs a name.");
  }
  if (std::ranges::count(outputsOf(document), name, &proto::Output::name) > 0) {
    invalid("Another output is already called “{}”.", name);
  }
  proto::Output& output = *document.add_other_outputs();
  output.set_name(name);
  output.set_stage(stageId);
  return outputNodeId(name);
}

void removeOutput(Document& document, std::string_view nodeId) {
  auto& outputs = *document.mutable_other_outputs();
  outputs.erase(std::remove_if(outputs.begin(), outputs.end(),
                               [&](const proto::Output& output) { return outputNodeId(output.name()) == nodeId; }),
                outputs.end());
}

proto::Output* findOtherOutput(Document& document, std::string_view nodeId) {
  for (proto::Output& output : *document.mutable_other_outputs()) {
    if (outputNodeId(output.name()) == nodeId) {
      return &output;
    }
  }
  return nullptr;
}

} // namespace millrace
