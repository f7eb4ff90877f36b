#include "engine/pipeline/rewrites.h"

#include "engine/stages/options_value.h"
#include <map>

namespace millrace {

namespace {

DatasetPtr eliminateNoOp(const DatasetPtr& stage) {
  const bool doesNothing = (isOp(*stage, "take") && stage->integer("count") < 0) ||
                           (isOp(*stage, "skip") && stage->integer("count") == 0) ||
                           (isOp(*stage, "repeat") && stage->integerOr("count", -1) == 1) ||
                           (isOp(*stage, "shard") && stage->integer("num_shards") == 1);
  return doesNothing ? stage->inputs().front() : stage;
}

/// A fused pair stays two iterators here, each with its own counters; only its behaviour changes.
DatasetPtr markFused(const DatasetPtr& stage, std::string_view first, std::string_view second) {
  return isOp(*stage, second) && isOp(stage->input(), first) && !stage->has("num_parallel_calls")
             ? stage->withArgument("fused", Tensor::scalar(true))
             : stage;
}

} // namespace

void mergeAttachedOptions(const DatasetPtr& dataset, proto::Options& options) {
  rewriteStages(dataset, [&](const DatasetPtr& stage) {
    if (&stage->descriptor() == &withOptionsStage()) {
      options.MergeFromString(std::string(stage->text("options")));
    }
    return stage;
  });
}

DatasetPtr withoutOptionsStages(const DatasetPtr& dataset) {
  return rewriteStages(dataset, [](const DatasetPtr& stage) {
    return &stage->descriptor() == &withOptionsStage() ? stage->inputs().front() : stage;
  });
}

DatasetPtr applyRewrites(const DatasetPtr& dataset, const proto::Options& options) {
  const proto::OptimizationOptions& switches = options.optimization_options();
  const bool byDefault = !switches.has_apply_default_optimizations() || switches.apply_default_optimizations();
  DatasetPtr result = dataset;
  if (switches.has_noop_elimination() ? switches.noop_elimination() : byDefault) {
    result = rewriteStages(result, eliminateNoOp);
  }
  if (switches.has_shuffle_and_repeat_fusion() ? switches.shuffle_and_repeat_fusion() : byDefault) {
    result = rewriteStages(result, [](const DatasetPtr& stage) { return markFused(stage, "shuffle", "repeat"); });
  }
  if (switches.has_map_and_batch_fusion() ? switches.map_and_batch_fusion() : byDefault) {
    result = rewriteStages(result, [](const DatasetPtr& stage) { return markFused(stage, "map", "batch"); });
  }
  return result;
}

} // namespace millrace
