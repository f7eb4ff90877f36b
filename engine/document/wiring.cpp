#include "engine/document/wiring.h"

#include "engine/document/groups.h"
#include <cmath>
#include <map>

namespace millrace {

namespace {

void arrangeShownStages(Document& document, int columns) {
  const std::vector<const proto::Stage*> order = stagesInOrder(document);
  std::map<std::string, int> depths;
  for (const proto::Stage* stage : order) {
    int& depth = depths[stage->id()];
    for (const std::string& input : stage->inputs()) {
      depth = std::max(depth, depths[input] + 1);
    }
  }
  // A short branch moves right until it is next to the first stage that reads it.
  std::map<std::string, int> latest;
  for (auto stage = order.rbegin(); stage != order.rend(); ++stage) {
    int& depth = depths[(*stage)->id()];
    depth = latest.contains((*stage)->id()) ? latest[(*stage)->id()] : depth;
    for (const std::string& input : (*stage)->inputs()) {
      int& limit = latest.emplace(input, depth - 1).first->second;
      limit = std::min(limit, depth - 1);
    }
  }

  // Walking back from the output puts each first input above the second, so that wires do not cross.
  std::map<const proto::Stage*, proto::Point*> unplaced;
  for (proto::Stage& stage : *document.mutable_stages()) {
    unplaced[&stage] = stage.mutable_position();
  }
  std::map<int, std::vector<proto::Point*>> byDepth;
  const auto placeStagesUpTo = [&](const std::string& lastId) {
    for (const proto::Stage* stage : stagesInOrder(document, lastId)) {
      if (const auto entry = unplaced.extract(stage)) {
        byDepth[depths[stage->id()]].push_back(entry.mapped());
      }
    }
  };
  const auto placeOutput = [&](const std::string& stageId, proto::Point* point) {
    placeStagesUpTo(stageId);
    byDepth[depths.contains(stageId) ? depths[stageId] + 1 : 1].push_back(point);
  };
  placeOutput(document.output(), document.mutable_output_position());
  for (proto::Output& output : *document.mutable_other_outputs()) {
    placeOutput(output.stage(), output.mutable_position());
  }
  placeStagesUpTo("");
  // The wires of several outputs would cross where their rows wrap.
  columns *= document.other_outputs().empty() ? 1 : 2;
  // A very long chain gets longer rows, so that the whole keeps the shape of a window.
  columns = std::max(columns, static_cast<int>(std::sqrt(1.2 * byDepth.size())));
  constexpr int wrapGap = 40;
  int top = 0;
  int lanes = 0;
  for (const auto& [depth, points] : byDepth) {
    if (depth > 0 && depth % columns == 0) {
      top += std::exchange(lanes, 0) * stageRowPitch + wrapGap;
    }
    lanes = std::max(lanes, static_cast<int>(points.size()));
    for (int lane = 0; proto::Point * point : points) {
      point->set_x(depth % columns * stageColumnPitch);
      point->set_y(top + lane++ * stageRowPitch);
    }
  }
}

} // namespace

InputCount inputCountOf(const StageDescriptor& stage) {
  InputCount count;
  bool takesAny = false;
  for (const StageParameter& parameter : stage.parameters) {
    const bool required = parameter.type == ParameterType::Input || parameter.type == ParameterType::Inputs;
    count.least += required ? 1 : 0;
    count.most += required || (parameter.type == ParameterType::Files && stage.traits.isReader) ? 1 : 0;
    takesAny = takesAny || parameter.type == ParameterType::Inputs;
  }
  return {count.least, takesAny ? std::numeric_limits<int>::max() : count.most};
}

std::vector<std::vector<std::string>> inputsByParameter(const StageDescriptor& descriptor, const proto::Stage& stage) {
  const InputCount count = inputCountOf(descriptor);
  if (stage.inputs_size() < count.least) {
    fail(ErrorCode::FailedPrecondition, "{} must be wired to it",
         count.least == 1 ? "an input" : fmt::format("{} inputs", count.least));
  }
  if (stage.inputs_size() > count.most) {
    invalid("{} inputs are wired to it, but it takes at most {}", stage.inputs_size(), count.most);
  }
  const int spare = stage.inputs_size() - count.least;
  std::vector<std::vector<std::string>> ids;
  auto next = stage.inputs().begin();
  for (const StageParameter& parameter : descriptor.parameters) {
    const int taken = parameter.type == ParameterType::Input    ? 1
                      : parameter.type == ParameterType::Inputs ? 1 + spare
                      : parameter.type == ParameterType::Files  ? spare
                                                                : 0;
    ids.emplace_back(next, next + taken);
    next += taken;
  }
  return ids;
}

void arrangeStages(Document& document, int columns) {
  Document shown = withGroupsFolded(document);
  arrangeShownStages(shown, columns);
  std::map<std::string, proto::Point> places;
  for (const proto::Stage& stage : shown.stages()) {
    places[stage.id()] = stage.position();
  }
  const std::map<std::string, std::string> folded = foldedStages(document);
  for (proto::Stage& stage : *document.mutable_stages()) {
    *stage.mutable_position() = places[folded.contains(stage.id()) ? folded.at(stage.id()) : stage.id()];
  }
  *document.mutable_output_position() = shown.output_position();
  *document.mutable_other_outputs() = shown.other_outputs();
}

} // namespace millrace
