#include "engine/document/document_edits.h"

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

/// The stage, and those that it reads from through first inputs, back to `firstId`. Empty if that is not among them.
std::vector<std::string> chainBetween(const Document& document, const std::string& firstId, const std::string& lastId) {
  std::vector<std::string> chain = {lastId};
  while (chain.back() != firstId) {
    const proto::Stage* stage = findDocumentStage(document, chain.back());
    if (stage == nullptr || stage->inputs().empty()) {
      return {};
    }
    chain.push_back(stage->inputs(0));
  }
  return chain;
}

/// False if the id is not that of an output.
bool feedOutput(Document& document, std::string_view id, const std::string& stageId) {
  if (proto::Output* other = findOtherOutput(document, id)) {
    other->set_stage(stageId);
  } else if (id == trainingJobId) {
    document.set_output(stageId);
  }
  return isOutputNode(id);
}

/// Each node takes the place of the next, and the last that of the first.
void rotatePlaces(Document& document, const std::vector<std::string>& ids) {
  for (std::size_t i = 1; i < ids.size(); ++i) {
    placeOfNode(document, ids[i - 1]).Swap(&placeOfNode(document, ids[i]));
  }
}

bool coversSomething(Document& document, std::string_view id) {
  const proto::Point& own = placeOfNode(document, id);
  const auto covers = [&](const proto::Point& corner, int width, int height) {
    return &corner != &own && corner.x() < own.x() + stageColumnPitch - 40 && own.x() < corner.x() + width &&
           corner.y() < own.y() + stageRowPitch - 40 && own.y() < corner.y() + height;
  };
  const auto coversNode = [&](const proto::Point& corner) {
    return covers(corner, stageColumnPitch - 40, stageRowPitch - 40);
  };
  return coversNode(document.output_position()) ||
         std::ranges::any_of(document.other_outputs(), coversNode, &proto::Output::position) ||
         std::ranges::any_of(document.stages(), coversNode, &proto::Stage::position) ||
         std::ranges::any_of(document.notes(), [&](const proto::Note& note) {
           return covers(note.position(), note.size().x(), note.size().y());
         });
}

/// The stage takes the place of its first reader, and so on down the chain, whose end moves to a free place.
void makeRoomFor(Document& document, const std::string& id) {
  const std::vector<Wire> wires = wiresOf(document);
  std::vector<std::string> chain = {id};
  for (auto wire = wires.begin(); (wire = std::ranges::find(wires, chain.back(), &Wire::from)) != wires.end();) {
    chain.push_back(wire->to);
  }
  const proto::Point end = placeOfNode(document, chain.size() > 1 ? chain.back() : stageToEdit(document, id).inputs(0));
  moveNode(document, id, end.x() + stageColumnPitch, end.y());
  rotatePlaces(document, chain);
  while (coversSomething(document, chain.back())) {
    proto::Point& place = placeOfNode(document, chain.back());
    place.set_y(place.y() + stageRowPitch / 3);
  }
}

/// Notes would not follow a new arrangement, so a document that has any counts as laid out by hand.
bool isArranged(const Document& document) {
  Document arranged = document;
  arrangeStages(arranged);
  return document.notes().empty() && arranged.SerializeAsString() == document.SerializeAsString();
}

void redirectReaders(Document& document, const std::string& from, const std::string& to) {
  for (const Wire& wire : wiresOf(document)) {
    if (wire.from == from && wire.to != to) {
      connectWire(document, {to, wire.to, wire.slot});
    }
  }
}

std::string firstInputOf(Document& document, const std::string& id) {
  const proto::Stage& stage = stageToEdit(document, id);
  if (stage.inputs().empty()) {
    invalid("“{}” has no input.", stage.name());
  }
  return stage.inputs(0);
}

/// `passed` has the stage and then those that it moves past, ending with the farthest; it is empty across branches.
void relocateStage(Document& document, const std::string& id, std::vector<std::string> passed,
                   const std::function<void(Document&)>& rewire) {
  Document moved = document;
  redirectReaders(moved, id, firstInputOf(moved, id));
  rewire(moved);
  if (isArranged(document)) {
    arrangeStages(moved);
  } else if (passed.empty()) {
    makeRoomFor(moved, id);
  } else {
    std::ranges::reverse(passed);
    rotatePlaces(moved, passed);
  }
  document = std::move(moved);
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
  for (const proto::Output& output : document.other_outputs()) {
    if (!output.stage().empty()) {
      wires.push_back({output.stage(), outputNodeId(output.name()), 0});
    }
  }
  return wires;
}

InputCount inputCountOf(const Document& document, std::string_view id) {
  const proto::Stage* stage = findDocumentStage(document, id);
  if (stage == nullptr) {
    return isOutputNode(id) ? InputCount{1, 1} : InputCount{};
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
    } else if (!feedOutput(document, wire.to, removed.inputs(0))) {
      stageToEdit(document, wire.to).set_inputs(wire.slot, removed.inputs(0));
    }
  });
  auto& stages = *document.mutable_stages();
  stages.erase(std::find_if(stages.begin(), stages.end(),
                            [&](const proto::Stage& stage) { return stage.id() == removed.id(); }));
}

proto::Point& placeOfNode(Document& document, std::string_view id) {
  proto::Output* other = findOtherOutput(document, id);
  return other != nullptr      ? *other->mutable_position()
         : id == trainingJobId ? *document.mutable_output_position()
                               : *stageToEdit(document, id).mutable_position();
}

void moveNode(Document& document, std::string_view id, int x, int y) {
  proto::Point& point = placeOfNode(document, id);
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
  proto::Stage& stage = stageToEdit(document, id);
  auto& arguments = *stage.mutable_arguments();
  const auto found = std::find_if(arguments.begin(), arguments.end(),
                                  [&](const proto::Argument& argument) { return argument.name() == name; });
  // Its stand-in was recorded from other code.
  if (found != arguments.end() && found->source() != source &&
      (name.ends_with("func") || name == "predicate" || name == "dataset")) {
    stage.clear_stand_in();
  }
  if (!source.empty()) {
    proto::Argument& argument = found == arguments.end() ? *arguments.Add() : *found;
    argument.set_name(name);
    argument.set_source(source);
    argument.clear_graph_source();
  } else if (found != arguments.end()) {
    arguments.erase(found);
  }
}

void mapPath(Document& document, const std::string& prefix, const std::string& local) {
  if (prefix.empty()) {
    invalid("The start of the paths to map must not be empty.");
  }
  auto& mappings = *document.mutable_path_mappings();
  mappings.erase(std::remove_if(mappings.begin(), mappings.end(),
                                [&](const proto::PathMapping& mapping) { return mapping.prefix() == prefix; }),
                 mappings.end());
  if (!local.empty()) {
    proto::PathMapping& added = *mappings.Add();
    added.set_prefix(prefix);
    added.set_local(local);
  }
}

std::optional<std::string> connectionRefusal(const Document& document, const Wire& wire) {
  if (isOutputNode(wire.from)) {
    return wire.from == trainingJobId ? "The training job has no output." : "Nothing can read from an output.";
  }
  const proto::Stage* from = findDocumentStage(document, wire.from);
  const proto::Stage* to = findDocumentStage(document, wire.to);
  if (from == nullptr || (to == nullptr && !isOutputNode(wire.to)) || wire.slot < 0) {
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
  if (feedOutput(document, wire.to, wire.from)) {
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
  if (feedOutput(document, wire.to, "")) {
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

std::string insertStageAfter(Document& document, const std::string& afterId, std::string_view op,
                             const ArgumentSources& arguments) {
  Document grown = document;
  std::string id = placeStage(grown, stageNamed(op), 0, 0);
  for (const auto& [name, source] : arguments) {
    setArgument(grown, id, name, source);
  }
  connectWire(grown, {afterId, id, 0});
  redirectReaders(grown, afterId, id);
  if (isArranged(document)) {
    arrangeStages(grown);
  } else {
    makeRoomFor(grown, id);
  }
  document = std::move(grown);
  return id;
}

void moveStageBefore(Document& document, const std::string& id, const std::string& otherId) {
  if (id == otherId || firstInputOf(document, otherId) == id) {
    return;
  }
  relocateStage(document, id, chainBetween(document, otherId, id),
                [&](Document& moved) { spliceStage(moved, id, {firstInputOf(moved, otherId), otherId, 0}); });
}

void moveStageAfter(Document& document, const std::string& id, const std::string& otherId) {
  if (id == otherId || firstInputOf(document, id) == otherId) {
    return;
  }
  std::vector<std::string> passed = chainBetween(document, id, otherId);
  std::ranges::reverse(passed);
  relocateStage(document, id, std::move(passed), [&](Document& moved) {
    connectWire(moved, {otherId, id, 0});
    redirectReaders(moved, otherId, id);
  });
}

std::string pipelineFingerprint(const Document& document) {
  Document meaning = document;
  meaning.clear_description();
  meaning.clear_notes();
  meaning.clear_simulation();
  meaning.clear_output_position();
  for (proto::Output& output : *meaning.mutable_other_outputs()) {
    output.clear_position();
  }
  for (proto::Stage& stage : *meaning.mutable_stages()) {
    stage.clear_position();
    stage.clear_comment();
    stage.clear_group();
  }
  return meaning.SerializeAsString();
}

} // namespace millrace
