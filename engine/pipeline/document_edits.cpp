#include "engine/pipeline/document_edits.h"

#include "engine/stages/registry.h"
#include <algorithm>

namespace millrace {

namespace {

proto::Stage& stageToEdit(Document& document, std::string_view id) {
  for (proto::Stage& stage : *document.mutable_stages()) {
    if (stage.id() == id) {
      return stage;
    }
  }
  fail(ErrorCode::NotFound, "There is no stage with the id “{}”.", id);
}

bool readsFrom(const Document& document, std::string_view reader, std::string_view source) {
  const auto needed = stagesInOrder(document, reader);
  return std::any_of(needed.begin(), needed.end(), [&](const proto::Stage* stage) { return stage->id() == source; });
}

} // namespace

std::vector<Wire> wiresOf(const Document& document) {
  std::vector<Wire> wires;
  for (const proto::Stage& stage : document.stages()) {
    for (int slot = 0; slot < stage.inputs_size(); ++slot) {
      wires.push_back({stage.inputs(slot), stage.id(), slot});
    }
  }
  if (!document.output().empty()) {
    wires.push_back({document.output(), std::string(trainingJobId), 0});
  }
  return wires;
}

InputCount inputCountOf(const Document& document, std::string_view id) {
  const proto::Stage* stage = findDocumentStage(document, id);
  if (stage == nullptr) {
    return id == trainingJobId ? InputCount{1, 1} : InputCount{};
  }
  const StageDescriptor* descriptor = findStage(stage->op());
  return descriptor != nullptr ? inputCountOf(*descriptor) : InputCount{0, stage->inputs_size()};
}

std::string uniqueStageName(const Document& document, std::string_view wanted) {
  std::string name(wanted);
  const auto hasName = [&](const proto::Stage& stage) { return stage.name() == name || stage.id() == name; };
  for (int number = 2; std::any_of(document.stages().begin(), document.stages().end(), hasName); ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

std::string placeStage(Document& document, const StageDescriptor& descriptor, int x, int y) {
  if (document.stages_size() >= limits::stages) {
    invalid("A pipeline may have at most {} stages.", limits::stages);
  }
  std::string id = uniqueStageName(document, descriptor.op);
  proto::Stage& stage = *document.add_stages();
  stage.set_id(id);
  stage.set_name(id);
  stage.set_op(descriptor.op);
  moveNode(document, id, x, y);
  for (const StageParameter& parameter : descriptor.parameters) {
    setArgument(document, id, parameter.name, parameter.initialText);
  }
  return id;
}

void removeStage(Document& document, const std::string& id) {
  const proto::Stage removed = stageToEdit(document, id);
  const std::vector<Wire> wires = wiresOf(document);
  // Backwards, because disconnecting a slot renumbers those after it.
  std::for_each(wires.rbegin(), wires.rend(), [&](const Wire& wire) {
    if (wire.from != removed.id()) {
      return;
    }
    if (removed.inputs().empty()) {
      disconnectWire(document, wire);
    } else if (wire.to == trainingJobId) {
      document.set_output(removed.inputs(0));
    } else {
      stageToEdit(document, wire.to).set_inputs(wire.slot, removed.inputs(0));
    }
  });
  auto& stages = *document.mutable_stages();
  stages.erase(std::find_if(stages.begin(), stages.end(),
                            [&](const proto::Stage& stage) { return stage.id() == removed.id(); }));
}

void moveNode(Document& document, std::string_view id, int x, int y) {
  proto::Point& point =
      id == trainingJobId ? *document.mutable_output_position() : *stageToEdit(document, id).mutable_position();
  point.set_x(x);
  point.set_y(y);
}

void renameStage(Document& document, std::string_view id, const std::string& name) {
  if (name.empty()) {
    invalid("A stage needs a name.");
  }
  for (const proto::Stage& other : document.stages()) {
    if (other.id() != id && other.name() == name) {
      invalid("Another stage is already called “{}”.", name);
    }
  }
  stageToEdit(document, id).set_name(name);
}

void setArgument(Document& document, std::string_view id, const std::string& name, const std::string& source) {
  auto& arguments = *stageToEdit(document, id).mutable_arguments();
  const auto found = std::find_if(arguments.begin(), arguments.end(),
                                  [&](const proto::Argument& argument) { return argument.name() == name; });
  if (!source.empty()) {
    proto::Argument& argument = found == arguments.end() ? *arguments.Add() : *found;
    argument.set_name(name);
    argument.set_source(source);
  } else if (found != arguments.end()) {
    arguments.erase(found);
  }
}

std::optional<std::string> connectionRefusal(const Document& document, const Wire& wire) {
  if (wire.from == trainingJobId) {
    return "The training job has no output.";
  }
  const proto::Stage* from = findDocumentStage(document, wire.from);
  const proto::Stage* to = findDocumentStage(document, wire.to);
  if (from == nullptr || (to == nullptr && wire.to != trainingJobId) || wire.slot < 0) {
    return "One end of the wire does not exist.";
  }
  if (to == nullptr) {
    return std::nullopt;
  }
  if (from == to) {
    return fmt::format("“{}” cannot read its own output.", to->name());
  }
  const int most = inputCountOf(document, wire.to).most;
  if (most == 0) {
    return fmt::format("“{}” is a source, so it takes no input.", to->name());
  }
  if (std::min(wire.slot, to->inputs_size()) >= most) {
    return fmt::format("“{}” already has all the inputs that it takes.", to->name());
  }
  if (readsFrom(document, wire.from, wire.to)) {
    return fmt::format("“{}” already reads from “{}”, so this would make a circle.", from->name(), to->name());
  }
  return std::nullopt;
}

void connectWire(Document& document, const Wire& wire) {
  if (const auto refusal = connectionRefusal(document, wire)) {
    invalid("{}", *refusal);
  }
  if (wire.to == trainingJobId) {
    document.set_output(wire.from);
    return;
  }
  proto::Stage& stage = stageToEdit(document, wire.to);
  if (wire.slot < stage.inputs_size()) {
    stage.set_inputs(wire.slot, wire.from);
    return;
  }
  stage.add_inputs(wire.from);
  // A reader's wired input takes the place of its file names.
  for (const StageParameter& parameter : stageNamed(stage.op()).parameters) {
    if (parameter.type == ParameterType::Files) {
      setArgument(document, wire.to, parameter.name, "");
    }
  }
}

void disconnectWire(Document& document, const Wire& wire) {
  const std::vector<Wire> wires = wiresOf(document);
  if (std::find(wires.begin(), wires.end(), wire) == wires.end()) {
    return;
  }
  if (wire.to == trainingJobId) {
    document.clear_output();
    return;
  }
  auto& inputs = *stageToEdit(document, wire.to).mutable_inputs();
  inputs.erase(inputs.begin() + wire.slot);
}

void spliceStage(Document& document, const std::string& id, const Wire& wire) {
  Document spliced = document;
  connectWire(spliced, {wire.from, id, 0});
  connectWire(spliced, {id, wire.to, wire.slot});
  document = std::move(spliced);
}

std::string pipelineFingerprint(const Document& document) {
  Document meaning = document;
  meaning.clear_description();
  meaning.clear_notes();
  meaning.clear_simulation();
  meaning.clear_output_position();
  for (proto::Stage& stage : *meaning.mutable_stages()) {
    stage.clear_position();
    stage.clear_comment();
  }
  return meaning.SerializeAsString();
}

} // namespace millrace
