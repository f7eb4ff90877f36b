#include "engine/rewrites/rewrites.h"

#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"

namespace millrace {

namespace {

/// TensorFlow's fused map and batch always works ahead. Only at the end does that need a thread here.
DatasetPtr withLastBatchBuffered(const DatasetPtr& stage) {
  if (isOp(*stage, "ignore_errors") || isOp(*stage, ops::latencyStats)) {
    return stage->withInputs({withLastBatchBuffered(stage->inputs().front())});
  }
  return isOp(*stage, ops::batch) && stage->flag(marks::fused)
             ? stage->withArgument(std::string(marks::buffered), Tensor::scalar(true))
             : stage;
}

} // namespace

std::set<const Dataset*> optionsThatPreventFusion(const DatasetPtr& dataset) {
  std::set<const Dataset*> found;
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    if (!isOp(*stage, ops::repeat)) {
      continue;
    }
    const Dataset* options = nullptr;
    const Dataset* above = &stage->input();
    for (; isOp(*above, ops::withOptions) || doesNothing(*above); above = &above->input()) {
      options = isOp(*above, ops::withOptions) ? above : options;
    }
    if (options != nullptr && isOp(*above, ops::shuffle)) {
      found.insert(options);
    }
  }
  return found;
}

DatasetPtr withoutOptionsStages(const DatasetPtr& dataset) {
  std::set<const StageSite*> kept;
  for (const Dataset* stage : optionsThatPreventFusion(dataset)) {
    kept.insert(&stage->site());
  }
  return rewriteStages(dataset, [&](const DatasetPtr& stage) {
    return isOp(*stage, ops::withOptions) && !kept.contains(&stage->site()) ? stage->inputs().front() : stage;
  });
}

Rewritten applyRewrites(const DatasetPtr& dataset, const proto::Options& options) {
  Rewritten result{dataset};
  Rewriting rewriting{options};
  for (const RewritePass& pass : rewritePasses()) {
    const bool isOn = pass.isOn(options, pass.name);
    if (isOn) {
      result.dataset = pass.apply(result.dataset, rewriting);
    }
    result.passes.push_back(
        {std::string(pass.name), std::string(pass.help), isOn, std::exchange(rewriting.changes, {})});
  }
  result.dataset = withLastBatchBuffered(result.dataset);
  result.warnings = std::move(rewriting.warnings);
  return result;
}

} // namespace millrace
