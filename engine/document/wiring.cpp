#include "engine/document/wiring.h"

#include "engine/document/groups.h"
#include <cmath>
#include <map>

namespace millrace {

namespace {

std::map<std::string, int> depthsOf(const Document& document) {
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

  return depths;
}

/// The positions of the nodes that belong to one output, by their column.
using Lane = std::map<int, std::vector<proto::Point*>>;

/// A shared stage belongs to the first output that reads it.
std::vector<Lane> lanesOf(Document& document) {
  std::map<std::string, int> depths = depthsOf(document);
  std::map<const proto::Stage*, proto::Point*> unplaced;
  for (proto::Stage& stage : *document.mutable_stages()) {
    unplaced[&stage] = stage.mutable_position();
  }
  std::vector<Lane> lanes;
  // Walking back from the output puts each first input above the second, so that wires do not cross.
  const auto placeStagesUpTo = [&](const std::string& lastId) {
    for (const proto::Stage* stage : stagesInOrder(document, lastId)) {
      if (const auto entry = unplaced.extract(stage)) {
        lanes.back()[depths[stage->id()]].push_back(entry.mapped());
      }
    }
  };
  const auto placeOutput = [&](const std::string& stageId, proto::Point* point) {
    lanes.emplace_back();
    placeStagesUpTo(stageId);
    lanes.back()[depths.contains(stageId) ? depths[stageId] + 1 : 1].push_back(point);
  };
  placeOutput(document.output(), document.mutable_output_position());
  for (proto::Output& output : *document.mutable_other_outputs()) {
    placeOutput(output.stage(), output.mutable_position());
  }
  placeStagesUpTo("");
  // The wire to a branch that leaves later would cross one that has left before.
  std::ranges::stable_sort(lanes.begin() + 1, lanes.end(), std::greater(),
                           [](const Lane& lane) { return lane.begin()->first; });
  return lanes;
}

void arrangeShownStages(Document& document, int columns) {
  constexpr int wrapGap = 40;
  const std::vector<Lane> lanes = lanesOf(document);
  // A very long chain gets longer rows, so that the whole keeps the shape of a window. Branches would cross in a wrap.
  columns = lanes.size() > 1 ? std::numeric_limits<int>::max()
                             : std::max(columns, static_cast<int>(std::sqrt(1.2 * lanes.front().size())));
  int top = 0;
  for (const Lane& lane : lanes) {
    int rows = 0;
    for (const auto& [depth, points] : lane) {
      if (depth > 0 && depth % columns == 0) {
        top += std::exchange(rows, 0) * stageRowPitch + wrapGap;
      }
      rows = std::max(rows, static_cast<int>(points.size()));
      for (int row = 0; proto::Point * point : points) {
        point->set_x(depth % columns * stageColumnPitch);
        point->set_y(top + row++ * stageRowPitch);
      }
    }
    top += rows * stageRowPitch;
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
