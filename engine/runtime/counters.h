#pragma once

#include "engine/runtime/dataset.h"
#include <array>
#include <atomic>
#include <deque>
#include <mutex>

namespace millrace {

/// Eight buckets per doubling, from 1 ns to about 18 minutes.
struct LatencyBuckets {
  static constexpr int count = 320;
  static int indexOf(std::int64_t nanoseconds);
  static double lowerBound(int index);
};

/// The running totals of one stage at one place in the iterator tree. Times are nanoseconds.
struct Counters {
  using Total = std::atomic<std::int64_t>;

  static void add(Total& total, std::int64_t amount) { total.fetch_add(amount, std::memory_order_relaxed); }
  void addLatency(std::int64_t nanoseconds, std::int64_t weight) {
    add(latency[LatencyBuckets::indexOf(nanoseconds)], weight);
  }

  std::shared_ptr<const StageIdentity> identity;
  /// The index of the stage that pulls from this one, or -1.
  int parent = -1;
  int index = 0;
  /// Pulled on a driver thread, so its time is not part of its parent's.
  bool isDetached = false;

  Total elements;
  /// Estimated from the timed calls.
  Total bytes;
  Total timedCalls;
  /// In calls that are all timed, less waits and such calls of its inputs. Includes its inputs' `sampledTime`.
  Total exactTime;
  /// The same, scaled up from a random sample of cheap calls.
  Total sampledTime;
  /// On the worker pool.
  Total workerTime;
  /// Runnable, but without a CPU.
  Total cpuWait;
  Total inputWait;
  Total roomWait;
  Total storageWait;
  /// 0 for a synchronous stage.
  Total parallelism;
  Total bufferCapacity;
  std::atomic<bool> isAutotuned;
  std::array<Total, LatencyBuckets::count> latency;
};

class CounterTree {
public:
  /// The same node for every pass and every inner pipeline, so that memory is bounded however long the run.
  Counters& nodeFor(const std::shared_ptr<const StageIdentity>& identity, const Counters* parent, bool isDetached);
  /// Parents come before their children. The nodes live as long as the tree.
  std::vector<const Counters*> nodes() const;

private:
  mutable std::mutex mutex_;
  std::deque<Counters> nodes_;
};

} // namespace millrace
