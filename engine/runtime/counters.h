#pragma once

#include "engine/runtime/dataset.h"
#include "engine/runtime/histogram.h"
#include "engine/runtime/journal.h"
#include <atomic>
#include <deque>
#include <map>
#include <mutex>

namespace millrace {

struct SlowCall {
  std::int64_t latency = 0;
  /// By the run's clock.
  std::int64_t end = 0;
  Origin origin;
};

/// Nanoseconds in sampled calls, by file and line.
using LineTimes = std::map<std::pair<const std::string*, int>, std::int64_t>;

/// The running totals of one stage at one place in the iterator tree. Times are nanoseconds.
struct Counters {
  using Total = std::atomic<std::int64_t>;
  enum class Role : std::uint8_t {
    Synchronous,
    Prefetch,
    /// Its calls run on the worker pool.
    Pool,
    /// Its calls run in the pool tasks of the stage that reads it.
    Fused,
    /// Each of its inner datasets has a thread.
    Interleave,
  };

  static void add(Total& total, std::int64_t amount) { total.fetch_add(amount, std::memory_order_relaxed); }
  void addLatency(std::int64_t nanoseconds, std::int64_t weight) {
    add(latency[LatencyBuckets::indexOf(nanoseconds)], weight);
  }

  /// Keeps it if it is among the slowest few.
  void noteCall(const SlowCall& call) {
    if (call.latency > slowEnough.load(std::memory_order_relaxed)) {
      keepSlowCall(call);
    }
  }
  void keepSlowCall(const SlowCall& call);
  /// Changes what the stage holds in buffers.
  void hold(std::int64_t moreElements, std::int64_t moreBytes);
  Total& totalOf(Span::Kind kind);

  std::shared_ptr<const StageIdentity> identity;
  Journal* journal = nullptr;
  /// The index of the stage that pulls from this one, or -1.
  int parent = -1;
  int index = 0;
  /// Pulled on a driver thread, so its time is not part of its parent's.
  bool isDetached = false;

  std::atomic<Role> role;

  Total elements;
  /// Estimated from the timed calls.
  Total bytes;
  /// From files, before decompression.
  Total bytesRead;
  Total timedCalls;
  /// In calls that are all timed, less waits and such calls of its inputs. Includes its inputs' `sampledTime`.
  Total exactTime;
  /// The same, scaled up from a random sample of cheap calls.
  Total sampledTime;
  /// On the worker pool.
  Total workerTime;
  /// Of pool threads that took part of one of its calls.
  Total helperTime;
  /// Runnable, but without a CPU.
  Total cpuWait;
  Total inputWait;
  Total roomWait;
  Total storageWait;
  Total slackWait;
  Total heldElements;
  Total heldBytes;
  Total peakBytes;
  /// 0 for a synchronous stage.
  Total parallelism;
  Total bufferCapacity;
  std::atomic<bool> isAutotuned;
  /// Set from outside during a run, in place of the stage's own setting; 0 if not.
  Total chosenParallelism;
  Total chosenCapacity;
  std::array<Total, LatencyBuckets::count> latency;
  /// What its function took when its lines were last timed.
  Total functionCost;
  Total slowEnough;

  mutable std::mutex detailMutex;
  /// The slowest first.
  std::vector<SlowCall> slowest;
  LineTimes lineTimes;
};

/// What a stage keeps in a buffer of its own, such as a shuffle's. It reaches the counters in lots.
class Holding {
public:
  explicit Holding(Counters& counters) : counters_(counters) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { counters_.hold(-publishedElements_, -publishedBytes_); }

  void add(std::int64_t elements, std::int64_t bytes) {
    elements_ += elements;
    bytes_ += bytes;
    // Each lot is at most a 64th of the whole, so the counters are that near the truth.
    if (64 * std::abs(elements_ - publishedElements_) >= elements_ ||
        64 * std::abs(bytes_ - publishedBytes_) > bytes_) {
      publish();
    }
  }
  void publish() {
    counters_.hold(elements_ - std::exchange(publishedElements_, elements_),
                   bytes_ - std::exchange(publishedBytes_, bytes_));
  }

private:
  Counters& counters_;
  std::int64_t elements_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t publishedElements_ = 0;
  std::int64_t publishedBytes_ = 0;
};

class CounterTree {
public:
  explicit CounterTree(TraceDetail trace = {}, std::int64_t startTime = 0) : journal_(trace, startTime) {}

  const Journal& journal() const { return journal_; }
  /// The same node for every pass and every inner pipeline, so that memory is bounded however long the run.
  Counters& nodeFor(const std::shared_ptr<const StageIdentity>& identity, const Counters* parent, bool isDetached);
  /// Parents come before their children. The nodes live as long as the tree.
  std::vector<const Counters*> nodes() const;
  /// Sets `chosenParallelism` or `chosenCapacity` for the stage, wherever it runs now.
  void choose(std::string_view stageId, Counters::Total Counters::* setting, std::int64_t value);

private:
  Journal journal_;
  mutable std::mutex mutex_;
  std::deque<Counters> nodes_;
};

} // namespace millrace
