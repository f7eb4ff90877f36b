#pragma once

#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/iterator.h"

namespace millrace {

/// The function of a map or a filter.
const Function& elementFunction(const Dataset& stage);
/// The stage and those fused into it, nearest first.
std::vector<DatasetPtr> fusedChain(const DatasetPtr& stage);
/// False for a sequential stage, and for one made parallel by a rewrite whose functions are too cheap to gain by it.
bool runsOnWorkers(const DatasetPtr& stage);
IteratorPtr iterateOnWorkers(const IteratorContext& context);

template <class Sequential> IteratorPtr iterateElementWise(const IteratorContext& context) {
  return runsOnWorkers(context.dataset) ? iterateOnWorkers(context) : iterateWith<Sequential>(context);
}

} // namespace millrace
