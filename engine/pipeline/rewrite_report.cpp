#include "engine/pipeline/rewrite_report.h"

#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"
#include "engine/stages/transforms/element_wise.h"
#include <map>

namespace millrace {

namespace {

std::string tunableText(std::int64_t value) { return value == autotune ? "AUTOTUNE" : std::to_string(value); }

std::string howItRuns(const DatasetPtr& stage) {
  if (stage->flag(marks::prefetchesInner)) {
    return "a prefetch on each dataset";
  }
  if (stage->has("num_parallel_calls")) {
    const bool staysInline = stage->descriptor().makeTransform != nullptr && !runsOnWorkers(stage);
    return staysInline ? "AUTOTUNE: too cheap for a worker"
                       : "parallel: " + tunableText(stage->integer("num_parallel_calls"));
  }
  if (isOp(*stage, ops::prefetch)) {
    return "buffer: " + tunableText(stage->integerOr("buffer_size", autotune)) +
           (stage->has(marks::slackPeriod) ? ", with slack" : "");
  }
  return stage->flag(marks::parallelCopy) ? "parallel copy" : "";
}

class GraphDescriber {
public:
  std::vector<RewrittenStage> describe(const DatasetPtr& last) {
    positionOf(last);
    return std::move(graph_);
  }

private:
  int positionOf(const DatasetPtr& stage) {
    if (const auto found = positions_.find(stage.get()); found != positions_.end()) {
      return found->second;
    }
    RewrittenStage described;
    std::vector<const StageIdentity*> parts;
    absorb(stage, described, parts);
    std::vector<std::string> names;
    std::vector<std::string> ops;
    for (const StageIdentity* part : parts) {
      names.push_back(part->name);
      ops.push_back(part->op);
      if (!isAddedStage(*part)) {
        described.stageIds.push_back(part->id);
      }
    }
    described.name = joined(names, " + ");
    described.op = joined(ops, " + ");
    graph_.push_back(std::move(described));
    return positions_[stage.get()] = static_cast<int>(graph_.size()) - 1;
  }

  void absorb(const DatasetPtr& stage, RewrittenStage& described, std::vector<const StageIdentity*>& parts) {
    described.detail = described.detail.empty() ? howItRuns(stage) : described.detail;
    for (const DatasetPtr& input : stage->inputs()) {
      if (stage->flag(marks::fused) || input->site().identity == stage->site().identity) {
        absorb(input, described, parts);
      } else {
        described.inputs.push_back(positionOf(input));
      }
    }
    if (std::find(parts.begin(), parts.end(), &stage->identity()) == parts.end()) {
      parts.push_back(&stage->identity());
    }
  }

  std::vector<RewrittenStage> graph_;
  std::map<const Dataset*, int> positions_;
};

} // namespace

RewriteReport describeRewrites(const Plan& plan) {
  Rewritten rewritten = applyRewrites(withoutOptionsStages(plan.requireOutput()), plan.options);
  return {std::move(rewritten.passes), GraphDescriber().describe(rewritten.dataset)};
}

} // namespace millrace
