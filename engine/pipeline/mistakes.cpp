#include "engine/pipeline/mistakes.h"

#include "engine/pipeline/mistake_search.h"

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
  if (stage.op() == "text_lines" && warning.ends_with(R"(set compression_type="GZIP")")) {
    return {"Read as GZIP", [id = stage.id()](Document& document) { setArgument(document, id, "compression_type", R"("GZIP")"); }};
  }
  if (stage.op() == "cache" && warning.ends_with("put take before cache")) {
    return {"Remove the cache", [id = stage.id()](Document& document) { removeStage(document, id); }};
  }
  return {};
}

bool drawsWithoutSeed(const Dataset& stage) {
  return !isOp(stage, "random") && stage.has("seed") && stage.tensor("seed").integers() == std::vector<std::int64_t>{0, 0};
}

} // namespace millrace
