#include "engine/checks/mistakes.h"

#include "engine/checks/mistake_search.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

struct StageCheck {
  bool (*applies)(const Dataset& stage);
  void (*run)(MistakeSearch& search, const DatasetPtr& stage);
};

bool takesFirstElements(const Dataset& stage) {
  return flowOf(stage).count == Count::Cuts && statedSizeOf(stage).value_or(0) > 0;
}

constexpr std::array stageChecks = {
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::cache); }, checkCache},
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::cache); }, checkSharedCacheFile},
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::cache); }, checkCacheSize},
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::prefetch); }, checkPrefetchSize},
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::shuffle) && standsAlone(stage); }, checkShuffle},
    StageCheck{[](const Dataset& stage) { return isOp(stage, ops::shard); }, checkShard},
    StageCheck{takesFirstElements, checkSplit},
    StageCheck{takesFirstElements, checkTakeAfterCache}};

} // namespace

Diagnostics findMistakes(const Plan& plan, const Environment& environment, const MistakeRequest& request) {
  MistakeSearch search(plan, environment, request);
  for (const DatasetPtr& stage : search.stages) {
    checkStop(request.stop);
    for (const StageCheck& check : stageChecks) {
      if (check.applies(*stage)) {
        check.run(search, stage);
      }
    }
  }
  checkAutoSharding(search);
  return std::move(search.mistakes);
}

void warnOfSilentMistakes(const Plan& plan, Environment& environment, const MistakeRequest& request) {
  for (const Diagnostic& mistake : findMistakes(plan, environment, request)) {
    environment.warn(mistake);
  }
}

bool drawsWithoutSeed(const Dataset& stage) {
  return !isOp(stage, "random") && stage.has("seed") &&
         stage.tensor("seed").integers() == std::vector<std::int64_t>{0, 0};
}

} // namespace millrace
