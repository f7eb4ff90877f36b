#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/proposals.h"

namespace millrace {

void proposeSmallerBuffers(const Subject& subject, double ramBudget, Proposals& proposals) {
  struct Buffer {
    const proto::Stage* stage;
    double elements;
    double elementBytes;
  };
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  std::vector<Buffer> buffers;
  double total = 0;
  for (const proto::Stage* stage : subject.stages()) {
    if ((subject.is(stage, ops::prefetch) || subject.is(stage, ops::shuffle)) &&
        subject.datasetOf(*stage).integer("buffer_size") > 1) {
      const DatasetPtr& input = subject.datasetOf(*stage).inputs().front();
      const auto size = static_cast<double>(subject.datasetOf(*stage).integer("buffer_size"));
      const bool isOneEpoch =
          std::ranges::none_of(stagesOf(input), [](const DatasetPtr& part) { return repeats(*part); });
      buffers.push_back({stage, std::min(size, isOneEpoch ? sizes.count(input).value_or(size) : size),
                         sizes.elementBytes(input).value_or(0)});
      total += buffers.back().elements * buffers.back().elementBytes;
    }
  }
  if (total <= ramBudget) {
    return;
  }
  for (const auto& [stage, elements, elementBytes] : buffers) {
    // Each buffer gives up the same share, so that all the advice together fits the budget.
    const auto fitting = std::max<std::int64_t>(1, static_cast<std::int64_t>(elements * ramBudget / total));
    const double saved = (elements - static_cast<double>(fitting)) * elementBytes;
    const bool reorders = flowOf(subject.datasetOf(*stage)).order != Order::Keeps;
    if (saved > (total - ramBudget) / 10 && (!reorders || subject.mayReorder(*stage))) {
      Advice advice{.title = fmt::format("Shrink the buffer of {} to {}", quoted(*stage),
                                         formatQuantity(static_cast<double>(fitting))),
                    .evidence = fmt::format("The buffers hold about {}, and the budget is {}. {} holds {} of that.",
                                            formatBytes(total), formatBytes(ramBudget), quoted(*stage),
                                            formatBytes(elements * elementBytes)),
                    .fidelity = reorders ? Fidelity::Order : Fidelity::Exact,
                    .stageIds = {stage->id()},
                    .document = subject.document,
                    .gainText = fmt::format("holds about {} less", formatBytes(saved))};
      setArgument(advice.document, stage->id(), "buffer_size", std::to_string(fitting));
      proposals.push_back({std::move(advice), Proposal::Aim::Memory});
    }
  }
}

} // namespace millrace
