#pragma once

#include "engine/pipeline/plan.h"
#include "engine/stages/shard_rewrite.h"
#include <stop_token>

namespace millrace {

struct WorkersRequest {
  std::int64_t workers = 2;
  /// That of the plan's options if unset.
  std::optional<ShardPolicy> policy;
  /// Each pass ends after this many examples.
  std::int64_t limit = 2'000'000;
  std::stop_token stop;
};

struct ShardPlace {
  bool isByFile = false;
  /// The reader whose files are shared out, or the stage whose elements are.
  std::string stageId;
  std::string stageName;
};

struct WorkerShare {
  /// Its own files if sharded by file, else those that its elements came from.
  std::vector<std::string> files;
  std::int64_t elements = 0;
  /// The rows of its batches, or its elements if they are not batches.
  std::int64_t examples = 0;
  /// Read to its end, or to its error.
  bool isComplete = false;
  std::string error;
};

/// The workers' examples against those of one worker alone.
struct Coverage {
  std::int64_t expected = 0;
  std::int64_t missing = 0;
  std::int64_t extra = 0;

  bool isExact() const { return missing == 0 && extra == 0; }
};

struct WorkersReport {
  /// The most examples that a worker has, over the mean; nothing unless all were read to the end and some exist.
  std::optional<double> imbalance() const;
  /// A sentence each.
  std::string describePlaces() const;
  std::string describeCoverage() const;

  ShardPolicy policy = proto::DistributeOptions::AUTO;
  ShardPolicy applied = proto::DistributeOptions::OFF;
  std::vector<ShardPlace> places;
  /// The stage that made AUTO fall back to DATA.
  std::string blockerName;
  /// An endless repeat was taken out, so the counts are those of one epoch.
  bool isOneEpoch = false;
  std::vector<WorkerShare> workers;
  std::optional<Coverage> coverage;
  /// Why there is no coverage, once the analysis has ended.
  std::string coverageProblem;
  Diagnostics warnings;
};

/// Runs the pipeline as each worker and as one alone, and never touches its caches. `onProgress` gets the report so far
/// a few times a second, on the calling thread. Fails as auto-sharding does; an error in the data goes to its worker.
WorkersReport analyseWorkers(const Plan& plan, Environment& environment, const WorkersRequest& request,
                             const std::function<void(const WorkersReport&)>& onProgress = {});

} // namespace millrace
