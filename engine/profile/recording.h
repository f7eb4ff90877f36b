#pragma once

#include "engine/runtime/counters.h"

namespace millrace {

/// One stage at one place in the iterator tree.
struct RecordedNode {
  StageIdentity identity;
  /// Always an earlier node, or -1 for the last stage.
  int parent = -1;
  bool isDetached = false;
  Counters::Role role = Counters::Role::Synchronous;
  /// Of the whole run. Times count from its start.
  std::vector<SlowCall> slowest;
  LineTimes lineTimes;
};

/// The counters of a node at one moment, with their meanings there.
struct NodeTotals {
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t bytesRead = 0;
  std::int64_t exactTime = 0;
  std::int64_t sampledTime = 0;
  std::int64_t workerTime = 0;
  std::int64_t helperTime = 0;
  std::int64_t cpuWait = 0;
  std::int64_t inputWait = 0;
  std::int64_t roomWait = 0;
  std::int64_t storageWait = 0;
  std::int64_t slackWait = 0;
  /// The buffer's fill, from 0 to 1, summed over nanoseconds.
  std::int64_t fillTime = 0;
  /// The buckets in use, in order, with their counts.
  std::vector<std::pair<int, std::int64_t>> latency;

  // These are levels, not totals.
  std::int64_t parallelism = 0;
  std::int64_t bufferCapacity = 0;
  std::int64_t heldElements = 0;
  std::int64_t heldBytes = 0;
  std::int64_t peakBytes = 0;
  std::int64_t isAutotuned = 0;
};

/// A field of NodeTotals, under its name in a saved profile.
struct NodeField {
  const char* name;
  std::int64_t NodeTotals::* member;
  bool isTotal;
};
std::span<const NodeField> nodeFields();

/// The whole run at one moment.
struct RunSample {
  /// From the start of the run.
  double seconds = 0;
  std::int64_t elements = 0;
  double cpuSeconds = 0;
  /// Spent in simulated training steps so far.
  double steppingSeconds = 0;
  double stepSeconds = 0;
  std::int64_t residentBytes = 0;
  /// By position in the recording's nodes. Those that had not begun are left out.
  std::vector<NodeTotals> nodes;
};

/// A setting that changed during the run.
struct ProfileEvent {
  enum class Setting : std::uint8_t { Parallelism, BufferSize, StepSeconds };

  double seconds = 0;
  /// Empty for the step.
  std::string stageId;
  Setting setting = Setting::Parallelism;
  double value = 0;
  /// Otherwise it was AUTOTUNE.
  bool isByUser = false;
};

/// What was measured, in bounded memory. All figures of a profile follow from it. Copies share their bulk.
struct Recording {
  /// Reads the counters as they are now. Once there are too many samples, every other one is dropped.
  void addSample(const CounterTree& counters, RunSample sample);
  /// How long to wait before the next sample, so that they stay evenly spread.
  double sampleInterval() const;

  std::vector<RecordedNode> nodes;
  /// In order of time.
  std::vector<std::shared_ptr<const RunSample>> samples;
  /// When the first element came out; unset until then.
  std::optional<double> warmUpSeconds;
  /// Of a run over several epochs, when each one ended.
  std::vector<double> epochEnds;
  /// In order of time.
  std::vector<ProfileEvent> events;
  /// Its decisions are among the events.
  Journal::Contents trace;
  TraceDetail traceDetail;
};

/// The totals gained from `from` to `to`, with the levels of `to`.
RunSample difference(const RunSample& to, const RunSample& from);

} // namespace millrace
