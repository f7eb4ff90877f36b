#pragma once

#include "engine/checks/mistakes.h"
#include "engine/checks/size_estimate.h"
#include "engine/runtime/dataset_graph.h"

namespace millrace {

/// What the checks work with: the stages, who reads each, and what has been found.
class MistakeSearch {
public:
  using Test = std::function<bool(const Dataset&)>;

  MistakeSearch(const Plan& checked, const Environment& environment, const MistakeRequest& asked);

  /// Whether a stage that reads from this one, however indirectly, passes the test.
  bool leadsTo(const DatasetPtr& stage, const Test& test) const;
  bool feedsOutput(const DatasetPtr& stage) const;
  /// A script often takes a few elements only to look at them.
  bool isPeek(const Dataset& stage) const;
  /// Whether each of these stages has one reader, so that reordering them affects no other branch.
  bool isUnbranched(std::span<const DatasetPtr> chain) const;
  /// Keeps one mistake of a kind for each of the user's stages.
  void report(std::string kind, const Dataset& stage, std::string text, Remedy fix);

  const Plan& plan;
  const MistakeRequest& request;
  SizeEstimator sizes;
  /// Inputs first.
  std::vector<DatasetPtr> stages;
  Diagnostics mistakes;

private:
  void addWithInputs(const DatasetPtr& stage);

  std::map<const Dataset*, std::vector<const Dataset*>> readers_;
};

/// The stages before this one, nearest first, for as long as they pass the test, and then the first that does not.
std::vector<DatasetPtr> chainBefore(const Dataset& stage, const MistakeSearch::Test& passes);
/// A shuffle that has a new order on each pass.
bool reshuffles(const Dataset& stage);
/// "5,000" if the stage's cardinality is known, else such as "about 220,000".
std::string describeCount(const Dataset& stage, double count);
/// The user wrote it, and it is not a part of another stage.
inline bool standsAlone(const Dataset& stage) { return stage.identity().op == stage.descriptor().op; }
inline const std::string& idOfStage(const DatasetPtr& stage) { return stage->identity().id; }
inline const std::string& nameOfStage(const DatasetPtr& stage) { return stage->identity().name; }

/// For a shuffle that a fix adds where nothing suggests a size.
constexpr std::int64_t usualShuffleBuffer = 1024;
/// For a shuffle that a fix makes repeatable.
constexpr const char* fixedSeed = "42";

void checkCache(MistakeSearch& search, const DatasetPtr& cache);
void checkSharedCacheFile(MistakeSearch& search, const DatasetPtr& cache);
void checkTakeAfterCache(MistakeSearch& search, const DatasetPtr& take);
void checkShuffle(MistakeSearch& search, const DatasetPtr& shuffle);
void checkSplit(MistakeSearch& search, const DatasetPtr& take);
void checkShard(MistakeSearch& search, const DatasetPtr& shard);
void checkAutoSharding(MistakeSearch& search);

} // namespace millrace
