#include "tests/engine/probe.h"

#include "engine/runtime/dataset_graph.h"
#include <google/protobuf/text_format.h>

namespace millrace {

void addProbe(Plan& plan, const std::string& stageName, std::function<void(Evaluation&)> action) {
  const Kernel probe = [action = std::move(action)](KernelCall& in) { action(in.evaluation()); };
  plan.output = rewriteStages(plan.requireOutput(), [&](const DatasetPtr& stage) -> DatasetPtr {
    if (stage->identity().name != stageName) {
      return stage;
    }
    std::vector<StageArgument> arguments = stage->arguments();
    for (StageArgument& argument : arguments) {
      if (argument.function) {
        Function function = *argument.function;
        function.nodes.insert(function.nodes.begin(), {.kernel = probe});
        function.isTrivial = false;
        argument.function = std::make_shared<Function>(std::move(function));
      }
    }
    return std::make_shared<Dataset>(std::make_shared<StageSite>(stage->site()), stage->inputs(), arguments);
  });
}

Plan withOptions(Plan plan, const std::string& options, const std::string& runOptions) {
  if (!google::protobuf::TextFormat::MergeFromString(options, &plan.options) ||
      !google::protobuf::TextFormat::MergeFromString(runOptions, &plan.runOptions)) {
    invalid("cannot parse {} {}", options, runOptions);
  }
  return plan;
}

const Counters& countersOf(const Run& run, const std::string& stageName) {
  for (const Counters* node : run.context().counters().nodes()) {
    if (node->identity->name == stageName) {
      return *node;
    }
  }
  fail(ErrorCode::NotFound, "no stage is named {}", stageName);
}

void Overlap::enter(int company, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  peak_ = std::max(peak_.load(), ++inside_);
  entered_.notify_all();
  entered_.wait_for(lock, patience, [&] { return peak_ >= company; });
  --inside_;
}

} // namespace millrace
