#pragma once

#include "engine/checks/mistakes.h"
#include "engine/checks/size_estimate.h"
#include "engine/checks/stage_graph.h"
#include "engine/runtime/dataset_graph.h"

namespace millrace {

/// What the checks work with: the stages, their sizes, and what has been found.
class MistakeSearch : public StageGraph {
public:
  MistakeSearch(const Plan& checked, const Environment& environment, const MistakeRequest& asked);

  /// Keeps one mistake of a kind for each of the user's stages.
  void report(std::string kind, const Dataset& stage, std::string text, Remedy fix);
  /// For a fix that changes an order. It is withheld if there is a `dependent` stage, whose data it would change.
  void reportReordering(std::string kind, const Dataset& stage, std::string text, Remedy fix, const Dataset* dependent);

  /// It feeds an output for validation or testing, and no other.
  bool isHeldOut(const Dataset& stage) const;
  double memoryBytes() const;

  const Plan& plan;
  const MistakeRequest& request;
  SizeEstimator sizes;
  Diagnostics mistakes;
};

/// The stages before this one, nearest first, for as long as they pass the test, and then the first that does not.
std::vector<DatasetPtr> chainBefore(const Dataset& stage, const MistakeSearch::Test& passes);
/// For each leaf, whether it is what the model should give: by its place in a pair, or by its name.
std::vector<bool> targetsOf(const ElementSpec& spec);
/// Such as `val_ds` or `testSet`, but not `train_eval`.
bool isHeldOutName(std::string_view name);
/// Its function draws at random, and uses its input. One that ignores it makes up data, which may be meant to stay.
bool augmentsAtRandom(const Dataset& stage);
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
void checkCacheSize(MistakeSearch& search, const DatasetPtr& cache);
void checkPrefetchSize(MistakeSearch& search, const DatasetPtr& prefetch);
void checkSharedCacheFile(MistakeSearch& search, const DatasetPtr& cache);
void checkTakeAfterCache(MistakeSearch& search, const DatasetPtr& take);
void checkShuffle(MistakeSearch& search, const DatasetPtr& shuffle);
void checkSplit(MistakeSearch& search, const DatasetPtr& take);
void checkShard(MistakeSearch& search, const DatasetPtr& shard);
void checkAutoSharding(MistakeSearch& search);

} // namespace millrace
