#pragma once

#include "engine/runtime/counters.h"
#include <thread>

namespace millrace {

/// Stops a run whose buffers outgrow its budget, or that takes the process near its limit. It looks from a thread of
/// its own, so stages pay nothing for it.
class MemoryGuard {
public:
  explicit MemoryGuard(std::int64_t budget) : budget_(budget) {}
  MemoryGuard(const MemoryGuard&) = delete;
  MemoryGuard& operator=(const MemoryGuard&) = delete;
  /// Gives back to the system what a large run used, so let it outlive the run's buffers.
  ~MemoryGuard();

  /// `counters` must live until `stopWatching`.
  void watch(const CounterTree& counters, std::stop_source stop);
  void stopWatching() { thread_ = {}; }
  /// Throws ResourceExhausted, naming the stage that held the most, if the run was stopped for that.
  void requireWithinBudget() const;

private:
  std::optional<Error> look(const CounterTree& counters);

  std::int64_t budget_;
  /// The least that the process has used during the run, and the most above that.
  std::int64_t leastUsed_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t growth_ = 0;
  std::optional<Error> overrun_;
  std::atomic<bool> hasOverrun_ = false;
  std::jthread thread_;
};

} // namespace millrace
