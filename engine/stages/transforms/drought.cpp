#include "engine/stages/transforms/drought.h"

#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include <array>

namespace millrace {

namespace {

/// Enough that an element which each pass holds cannot be waiting in a shuffle's buffer or an interleave's cycle.
constexpr std::int64_t fruitlessPasses = 100;

struct DroughtRule {
  std::string_view finding;
  std::string_view remedy;
  /// Where a later element could still pass. Each takes some seconds to reach.
  std::int64_t mostDrops;
};

constexpr std::array droughtRules = {
    DroughtRule{"were rejected", "check the predicate, or filter before repeating", 100'000'000},
    DroughtRule{"were seen before", "put unique before the repeat, or take after it", 100'000'000},
    DroughtRule{"expanded to nothing", "check why they are empty", 10'000'000},
    DroughtRule{"failed", "remove the stage to see the error", 1'000'000}};

/// False where it counts, draws or remembers, so that a later pass may differ from all before it.
bool repeatsItself(const Dataset& stage) {
  const StageFlow& flow = flowOf(stage);
  const bool remembers = flow.count == Count::Keeps && flow.handling == Handling::Changes && flow.dependsOnPosition;
  return !remembers && !(stage.inputs().empty() && neverEnds(stage)) && !callsRandomFunction(stage);
}

} // namespace

void Drought::judge(const IteratorContext& stage, Kind kind, std::int64_t length) {
  const DatasetPtr& input = stage.dataset->inputs().front();
  if (!neverEnds(*input)) {
    return;
  }
  bool isCertain = repeatsItself(*stage.dataset);
  bool isShuffled = false;
  constexpr std::int64_t noRepeat = std::numeric_limits<std::int64_t>::max();
  // Of the slowest repeat.
  std::int64_t passes = noRepeat;
  for (const DatasetPtr& before : stagesOf(input)) {
    isShuffled = isShuffled || flowOf(*before).order == Order::Shuffles;
    isCertain = isCertain && repeatsItself(*before) &&
                !(isShuffled && kind == Kind::Rejected && flowOf(*before).dependsOnPosition);
    if (isOp(*before, ops::repeat) && before->integerOr("count", -1) < 0 && !neverEnds(before->input())) {
      passes = std::min(passes, static_cast<RepeatPasses&>(stage.run->stateOf(*before)).count.load());
    }
  }
  if (length == dropsPerLook) {
    passesAtStart_ = passes;
  }
  const DroughtRule& rule = droughtRules.at(static_cast<std::size_t>(kind));
  const bool hasSeenAll = passes == noRepeat || passes - passesAtStart_ >= fruitlessPasses;
  isCertain = isCertain && passes != noRepeat;
  if (hasFailed() || (hasSeenAll && length >= (isCertain ? limits::passesWithoutElements : rule.mostDrops))) {
    hasFailed_ = true;
    fail(ErrorCode::FailedPrecondition, "its input never ends, and {} {}, so {}; {}",
         isCertain ? fmt::format("all elements of the last {} passes", fruitlessPasses)
                   : fmt::format("the last {} elements", rule.mostDrops),
         rule.finding, isCertain ? "it would never yield" : "the search was given up", rule.remedy);
  }
  if (length == rule.mostDrops / 100 / dropsPerLook * dropsPerLook + dropsPerLook) {
    stage.run->environment().warn(about(
        *stage.dataset, {.kind = "drought",
                         .text = fmt::format("its input never ends, and the last {} elements {}; it may never yield",
                                             rule.mostDrops / 100, rule.finding)}));
  }
}

} // namespace millrace
