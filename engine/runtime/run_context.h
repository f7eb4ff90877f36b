#pragma once

#include "engine/runtime/meter.h"
#include "engine/runtime/thread_set.h"
#include <map>

namespace millrace {

struct RunSettings {
  /// For parallel stages that leave their own flag unset.
  bool deterministic = true;
  int workerThreads = availableCores();
  /// The most parallel calls that AUTOTUNE gives a stage.
  int cpuBudget = availableCores();
  /// The most bytes that AUTOTUNE puts in buffers, over all stages.
  std::int64_t ramBudget = availableMemory() / 2;
  bool autotuneEnabled = true;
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
  std::uint64_t seed() const { return seed_; }

  /// For leaf work only. A bounded pool whose tasks pull from inputs deadlocks once stages outnumber its threads.
  ThreadSet& workers() { return workers_; }
  /// One thread for each asynchronous iterator to pull its input on.
  ThreadSet& drivers() { return drivers_; }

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
  std::uint64_t seed_;
  std::map<int, std::shared_ptr<DatasetState>> states_;
  std::atomic<std::int64_t> reservedBytes_ = 0;
  ThreadSet workers_;
  ThreadSet drivers_;
};

} // namespace millrace
