#include "engine/checks/stage_graph.h"

#include "engine/listings/listing_facts.h"
#include "engine/stages/transforms/element_wise.h"
#include <deque>

namespace millrace {

StageGraph::StageGraph(const Plan& plan) : output_(plan.output) {
  for (const PlannedStage& stage : plan.stages) {
    if (stage.dataset) {
      addWithInputs(stage.dataset);
    }
  }
}

void StageGraph::addWithInputs(const DatasetPtr& stage) {
  if (!readers_.try_emplace(stage.get()).second) {
    return;
  }
  for (const DatasetPtr& input : stage->inputs()) {
    addWithInputs(input);
    readers_[input.get()].push_back(stage.get());
  }
  stages.push_back(stage);
}

const Dataset* StageGraph::findReader(const Dataset& stage, const Test& test) const {
  std::set<const Dataset*> seen;
  for (std::deque<const Dataset*> pending = {&stage}; !pending.empty(); pending.pop_front()) {
    // Auto-sharding makes stages that are in no plan.
    const auto readers = readers_.find(pending.front());
    for (const Dataset* reader : readers != readers_.end() ? readers->second : std::vector<const Dataset*>()) {
      if (seen.insert(reader).second) {
        if (test(*reader)) {
          return reader;
        }
        pending.push_back(reader);
      }
    }
  }
  return nullptr;
}

bool StageGraph::feedsOutput(const DatasetPtr& stage) const {
  return stage == output_ || leadsTo(stage, [&](const Dataset& reader) { return &reader == output_.get(); });
}

bool StageGraph::isPeek(const Dataset& stage) const {
  constexpr std::int64_t mostPeeked = 10;
  return flowOf(stage).count == Count::Cuts && statedSizeOf(stage).value_or(mostPeeked + 1) <= mostPeeked &&
         &stage != output_.get() && readers_.at(&stage).empty();
}

bool StageGraph::isUnbranched(std::span<const DatasetPtr> chain) const {
  const auto isBranch = [&](const Dataset* reader) { return !isPeek(*reader); };
  return std::ranges::all_of(chain, [&](const DatasetPtr& stage) {
    return std::ranges::count_if(readers_.at(stage.get()), isBranch) + (stage == output_ ? 1 : 0) == 1;
  });
}

bool StageGraph::makesSequences(const Dataset& batch) const {
  return std::ranges::any_of(readers_.at(&batch), [&](const Dataset* reader) {
    const StageFlow& flow = flowOf(*reader);
    if (flow.count == Count::Splits) {
      return false;
    }
    if (reader->descriptor().makeTransform != nullptr) {
      const auto& listing = elementFunction(*reader).listing;
      // What the engine itself writes, such as the naming of a table's columns, has no calls.
      const bool isRowWise = flow.count == Count::Keeps &&
                             (elementFunction(*reader).nodes.empty() || (listing && worksRowByRow(*listing)));
      return !isRowWise || makesSequences(*reader);
    }
    const bool keepsRowsApart =
        flow.handling != Handling::Changes || flow.count == Count::Regathers || pairsInputs(*reader);
    return !keepsRowsApart || makesSequences(*reader);
  });
}

const Dataset* StageGraph::orderDependentAfter(const Dataset& stage) const {
  return findReader(stage, [&](const Dataset& later) {
    const StageFlow& flow = flowOf(later);
    if (isBatching(later) || flow.count == Count::Regathers) {
      return makesSequences(later);
    }
    // A take from an endless stream only counts steps.
    const bool countsSteps = flow.count == Count::Cuts && statedSizeOf(later) && neverEnds(later.input());
    return flow.dependsOnPosition && !countsSteps && !isPeek(later);
  });
}

} // namespace millrace
