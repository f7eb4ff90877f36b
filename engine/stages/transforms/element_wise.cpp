#include "engine/stages/transforms/element_wise.h"

#include "engine/runtime/pump.h"
#include "engine/stages/marks.h"

namespace millrace {

const Function& elementFunction(const Dataset& stage) {
  return *std::ranges::find_if(stage.arguments(), [](const StageArgument& argument) {
            return argument.function != nullptr;
          })->function;
}

std::vector<DatasetPtr> fusedChain(const DatasetPtr& stage) {
  std::vector<DatasetPtr> chain = {stage};
  while (chain.back()->flag(marks::fused)) {
    chain.push_back(chain.back()->inputs().front());
  }
  return chain;
}

bool runsOnWorkers(const DatasetPtr& stage) {
  if (!stage->has("num_parallel_calls")) {
    return false;
  }
  const std::vector<DatasetPtr> chain = fusedChain(stage);
  return std::any_of(chain.begin(), chain.end(), [](const DatasetPtr& link) {
    return !elementFunction(*link).isTrivial || (link->has("num_parallel_calls") && !link->flag(marks::madeParallel));
  });
}

IteratorPtr iterateOnWorkers(const IteratorContext& context) {
  const std::vector<DatasetPtr> chain = fusedChain(context.dataset);
  return std::make_unique<PumpedIterator>(context, chain.back()->inputs().front(),
                                          PumpSettings{.makeTransform = context.dataset->descriptor().makeTransform,
                                                       .fusedStages = {chain.begin() + 1, chain.end()},
                                                       .parallelism = context.dataset->integer("num_parallel_calls"),
                                                       .ordered = keepsOrder(context)});
}

} // namespace millrace
