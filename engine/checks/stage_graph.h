#pragma once

#include "engine/pipeline/plan.h"
#include "engine/runtime/stage_facts.h"
#include <map>

namespace millrace {

/// Every stage of a plan, in all its branches, and who reads each.
class StageGraph {
public:
  using Test = std::function<bool(const Dataset&)>;

  explicit StageGraph(const Plan& plan);

  /// The nearest stage that reads from this one, however indirectly, and passes the test; null if there is none.
  const Dataset* findReader(const Dataset& stage, const Test& test) const;
  bool leadsTo(const DatasetPtr& stage, const Test& test) const { return findReader(*stage, test) != nullptr; }
  bool hasReaders(const Dataset& stage) const { return !readers_.at(&stage).empty(); }
  bool feedsOutput(const DatasetPtr& stage) const;
  /// A script often takes a few elements only to look at them.
  bool isPeek(const Dataset& stage) const;
  /// Whether each of these stages has one reader, so that reordering them affects no other branch.
  bool isUnbranched(std::span<const DatasetPtr> chain) const;

  /// A later stage that would give other examples if this one gave its elements in another order; null if all give the
  /// same examples. Which of them share a batch does not count, as long as the rows of that batch stay apart.
  const Dataset* orderDependentAfter(const Dataset& stage) const;
  /// Whether a later stage relates the rows of this one's batches to each other, which makes them sequences.
  bool makesSequences(const Dataset& batch) const;

  /// Inputs first.
  std::vector<DatasetPtr> stages;

private:
  void addWithInputs(const DatasetPtr& stage);

  DatasetPtr output_;
  std::map<const Dataset*, std::vector<const Dataset*>> readers_;
};

inline bool pairsInputs(const Dataset& stage) { return flowOf(stage).count == Count::Pairs; }

} // namespace millrace
