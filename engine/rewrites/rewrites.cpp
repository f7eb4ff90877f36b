#include "engine/rewrites/rewrites.h"

#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"
#include "engine/stages/options_value.h"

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

DatasetPtr withoutOptionsStages(const DatasetPtr& dataset) {
  return rewriteStages(dataset, [](const DatasetPtr& stage) {
    return &stage->descriptor() == &withOptionsStage() ? stage->inputs().front() : stage;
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
