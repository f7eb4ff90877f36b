#pragma once

#include "engine/core/work_splitter.h"
#include "engine/runtime/cpu_gate.h"
#include "engine/runtime/meter.h"
#include "engine/runtime/statistics.h"
#include "engine/runtime/thread_set.h"
#include <map>

namespace millrace {

enum class TuningAlgorithm : std::uint8_t { HillClimb, GradientDescent, MaxParallelism, StageBased };

struct StatisticsSettings {
  std::string prefix;
  std::string counterPrefix;
};

/// Delays added to every file, to stand for storage that is slower than this machine's.
struct SimulatedStorage {
  bool operator==(const SimulatedStorage&) const = default;
  bool isOn() const { return latencySeconds > 0 || bytesPerSecond > 0; }
  double secondsFor(std::int64_t bytes, bool isFirstRead) const {
    return (isFirstRead ? latencySeconds : 0) + (bytesPerSecond > 0 ? static_cast<double>(bytes) / bytesPerSecond : 0);
  }

  /// Before the first byte.
  double latencySeconds = 0;
  /// For each open file; 0 means no limit.
  double bytesPerSecond = 0;
};

struct RunSettings {
  /// For parallel stages that leave their own flag unset.
  bool deterministic = true;
  int workerThreads = availableCores();
  /// The most threads that one call of a kernel may use.
  int intraOpThreads = 1;
  /// The most threads that work at once for all AUTOTUNE stages together.
  int cpuBudget = availableCores();
  /// The most bytes that AUTOTUNE puts in buffers, over all stages.
  std::int64_t ramBudget = availableMemory() / 2;
  bool autotuneEnabled = true;
  TuningAlgorithm tuningAlgorithm = TuningAlgorithm::HillClimb;
  std::int64_t initialParallelism = 16;
  /// If set, the run shares the process's threads with other such runs, at this priority.
  std::optional<std::int64_t> sharedPoolPriority;
  std::optional<StatisticsSettings> statistics;
  TraceDetail trace;
  SimulatedStorage storage;
  /// False times nothing and only counts, to show what timing costs.
  bool timesCalls = true;
  const Clock* clock = &Clock::system();
};

/// What the iterators of one run share. It must outlive them.
class RunContext {
public:
  RunContext(Environment& environment, std::shared_ptr<const SiteTable> sites, const RunSettings& settings);

  Environment& environment() const { return environment_; }
  const SiteTable& sites() const { return *sites_; }
  const RunSettings& settings() const { return settings_; }
  CounterTree& counters() { return counters_; }
  const CounterTree& counters() const { return counters_; }
  /// Null unless the options attach an aggregator.
  StatsAggregator* statistics() const { return statistics_.get(); }
  std::uint64_t seed() const { return seed_; }

  /// For leaf work only. A bounded pool whose tasks pull from inputs deadlocks once stages outnumber its threads.
  ThreadSet& workers() { return *workers_; }
  /// One thread for each asynchronous iterator to pull its input on.
  ThreadSet& drivers() { return drivers_; }
  /// What a stage's threads must take a turn from before they work; null if only the system schedules them.
  CpuGate::Client* gateClient(bool isTuned) {
    CpuGate::Client& client = isTuned ? tunedClient_ : fixedClient_;
    return client.gate ? &client : nullptr;
  }
  /// Lets up to `threads` threads, the caller's among them, share one piece of a stage's work. Empty for one thread.
  WorkSplitter splitter(int threads, Counters& counters);

  /// Counts a read, and waits as long as the simulated storage would take for it.
  void noteRead(Counters& counters, std::int64_t bytes, bool isFirstRead, const std::stop_token& stop) const;

  DatasetState& stateOf(const Dataset& dataset);
  /// Changes a reservation of `held` bytes towards `wanted`, and gives its new size.
  std::int64_t reserveMemory(std::int64_t held, std::int64_t wanted);
  /// The state that belongs to the run and not to an iterator.
  void transfer(StateArchive& archive);

private:
  Environment& environment_;
  std::shared_ptr<const SiteTable> sites_;
  RunSettings settings_;
  CounterTree counters_;
  std::unique_ptr<StatsAggregator> statistics_;
  std::uint64_t seed_;
  std::map<int, std::shared_ptr<DatasetState>> states_;
  std::atomic<std::int64_t> reservedBytes_ = 0;
  CpuGate::Client tunedClient_;
  CpuGate::Client fixedClient_;
  std::shared_ptr<ThreadSet> workers_;
  ThreadSet drivers_;
};

} // namespace millrace
