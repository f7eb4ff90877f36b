#include "engine/checks/mistakes.h"

#include "engine/checks/mistake_search.h"
#include "engine/stages/registry.h"

namespace millrace {

std::string Mistake::describe() const { return fmt::format("stage \"{}\": {}", stageName, text); }

std::vector<Mistake> findMistakes(const Plan& plan, const Environment& environment, const MistakeRequest& request) {
  MistakeSearch search(plan, environment, request);
  for (const DatasetPtr& stage : search.stages) {
    checkStop(request.stop);
    if (isOp(*stage, "cache")) {
      checkCache(search, stage);
    } else if (isOp(*stage, "shuffle") && standsAlone(*stage)) {
      checkShuffle(search, stage);
    } else if (isOp(*stage, "shard")) {
      checkShard(search, stage);
    } else if (isOp(*stage, "take") && stage->integer("count") > 0) {
      checkSplit(search, stage);
      checkTakeAfterCache(search, stage);
    }
  }
  checkAutoSharding(search);
  return std::move(search.mistakes);
}

void warnOfSilentMistakes(const Plan& plan, Environment& environment, const MistakeRequest& request) {
  for (const Mistake& mistake : findMistakes(plan, environment, request)) {
    environment.warn(mistake.describe());
  }
}

Fix fixForRunWarning(std::string_view warning, const proto::Stage& stage) {
  const StageDescriptor* descriptor = findStage(stage.op());
  for (const std::string name : {"compression_type", "field_delim"}) {
    const std::string advice = "set " + name + "=";
    const std::size_t start = warning.rfind(advice);
    if (start != std::string_view::npos && descriptor != nullptr && descriptor->findParameter(name) != nullptr) {
      const std::string_view rest = warning.substr(start + advice.size());
      const std::string value(rest.substr(0, rest.find('"', 1) + 1));
      return {fmt::format("Set {}={}", name, value),
              [id = stage.id(), name, value](Document& document) { setArgument(document, id, name, value); }};
    }
  }
  if (stage.op() == "cache" && warning.ends_with("put take before cache")) {
    return {"Remove the cache", [id = stage.id()](Document& document) { removeStage(document, id); }};
  }
  return {};
}

bool drawsWithoutSeed(const Dataset& stage) {
  return !isOp(stage, "random") && stage.has("seed") &&
         stage.tensor("seed").integers() == std::vector<std::int64_t>{0, 0};
}

} // namespace millrace
