#pragma once

#include "engine/runtime/counters.h"
#include "engine/runtime/statistics.h"

namespace millrace {

/// Times are totals over the run and all threads, in seconds.
struct StageProfile {
  std::string id;
  std::string name;
  std::string op;
  /// For a named stage inside a function, the id of the stage that holds the function.
  std::string enclosingId;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  /// On a CPU, in this stage and not in its inputs.
  double workSeconds = 0;
  /// Waiting for its input to give elements.
  double waitSeconds = 0;
  /// Waiting for the consumer to make room in its buffer.
  double roomWaitSeconds = 0;
  double cpuWaitSeconds = 0;
  double storageWaitSeconds = 0;
  /// Its part of the work of all stages, from 0 to 1.
  double workShare = 0;
  /// 0 for a stage that works on its consumer's thread.
  std::int64_t parallelism = 0;
  std::int64_t bufferCapacity = 0;
  bool isAutotuned = false;
  /// The stage's own time for one element that it gives.
  LatencyHistogram latency;
};

struct Verdict {
  enum class Limit : std::uint8_t { Unknown, OneThread, Parallelism, AllCores, Storage };

  Limit limit = Limit::Unknown;
  /// The stage that holds the pipeline back; empty until there is something to judge.
  std::string bottleneckId;
  std::string bottleneckName;
  /// True if a training step was simulated and it hardly waited.
  bool keepsUp = false;
  /// Plain text, a sentence or two each. They quote stage names.
  std::string headline;
  std::string detail;
  /// Elements per second if all cores were kept busy with this work. An estimate.
  double ceiling = 0;
};

struct ThroughputSample {
  double seconds;
  double elementsPerSecond;
};

/// One immutable view of a run, which all charts share.
struct Profile {
  enum class State : std::uint8_t { Running, Finished, Stopped, Failed };

  double elementsPerSecond() const { return seconds > 0 ? static_cast<double>(elements) / seconds : 0; }
  const StageProfile* findStage(std::string_view id) const;

  State state = State::Running;
  /// Set when the state is Failed.
  std::optional<Error> error;
  std::int64_t elements = 0;
  double seconds = 0;
  /// Of the whole process.
  double cpuSeconds = 0;
  /// The simulated training step, or 0.
  double stepSeconds = 0;
  /// The time that the consumer spent waiting for elements.
  double consumerWaitSeconds = 0;
  int cores = 0;
  /// Sources first.
  std::vector<StageProfile> stages;
  /// At most a few hundred points, however long the run.
  std::vector<ThroughputSample> throughput;
  Verdict verdict;
  /// Empty unless the options attach an aggregator.
  std::vector<Statistic> statistics;
};

/// Fills in the stages and the verdict from a run's counters. The profile's other fields must be set.
void analyseCounters(const CounterTree& counters, Profile& profile);

} // namespace millrace
