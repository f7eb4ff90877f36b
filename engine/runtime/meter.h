#pragma once

#include "engine/runtime/counters.h"

namespace millrace {

/// Nanosecond clocks. Tests inject their own.
struct Clock {
  static const Clock& system();

  std::int64_t (*wall)();
  std::int64_t (*threadCpu)();
  /// What one reading of `wall` adds to a measured interval.
  std::int64_t readingCost = 0;
  /// How often the thread has blocked. Without it, all time off the CPU during a read counts as storage.
  std::int64_t (*threadBlocks)() = nullptr;
};

/// Times the calls of one iterator. Slow calls are all timed. A clock reading costs as much as a cheap call, so those
/// are sampled at random intervals, which cannot fall into step with a batch size.
class Meter {
public:
  Meter(Counters& counters, Meter* caller, const Clock& clock, std::uint64_t seed)
      : counters_(counters), caller_(caller), clock_(clock), random_(seed | 1U) {}
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { publishCount(); }

  Counters& counters() const { return counters_; }
  const Clock& clock() const { return clock_; }
  bool skipsNextCall() {
    if (--countdown_ <= 0) {
      return false;
    }
    if (caller_ != nullptr) {
      caller_->inputEstimate_ += typicalCall_;
    }
    return true;
  }
  void countElement() { ++unpublished_; }
  void publishCount() { Counters::add(counters_.elements, std::exchange(unpublished_, 0)); }
  void omitTiming() { countdown_ = std::numeric_limits<std::int64_t>::max(); }
  /// For a stage whose latency is that of work done on other threads.
  void omitLatency() { recordsLatency_ = false; }

  class TimedCall {
  public:
    explicit TimedCall(Meter& meter);
    TimedCall(const TimedCall&) = delete;
    TimedCall& operator=(const TimedCall&) = delete;
    ~TimedCall();

    /// Set if the call gave an element.
    const Element* result = nullptr;

  private:
    Meter& meter_;
    std::int64_t chargedBefore_;
    std::int64_t inputsBefore_;
    std::int64_t readingBefore_;
    std::int64_t start_;
  };

  /// Times a read from storage, whether or not the call around it is timed.
  class Reading {
  public:
    explicit Reading(Meter& meter);
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;
    ~Reading();

  private:
    Meter& meter_;
    std::int64_t blocksBefore_;
    std::int64_t start_;
  };

private:
  void planNextSample(std::int64_t lastCall);

  Counters& counters_;
  Meter* caller_;
  const Clock& clock_;
  std::int64_t countdown_ = 1;
  std::int64_t weight_ = 1;
  std::int64_t credit_ = 0;
  std::int64_t unpublished_ = 0;
  std::int64_t typicalCall_ = 0;
  std::int64_t inputEstimate_ = 0;
  std::int64_t readingTime_ = 0;
  std::uint64_t random_;
  bool recordsLatency_ = true;
};

/// Times a blocking wait, and keeps it out of the work of every call around it.
class TimedWait {
public:
  TimedWait(const Clock& clock, Counters& counters, Span::Kind kind);
  TimedWait(const TimedWait&) = delete;
  TimedWait& operator=(const TimedWait&) = delete;
  ~TimedWait();

private:
  const Clock& clock_;
  Counters& counters_;
  Span::Kind kind_;
  std::int64_t start_;
};

/// Times a wait for storage inside a function. The work of reading stays part of the call around it.
void timeFileRead(const Clock& clock, Counters& counters, const std::function<void()>& read);

/// Accounts for a run of a stage's calls on the pool.
class WorkerTask {
public:
  WorkerTask(const Clock& clock, Counters& counters, std::int64_t length);

  void finishElement(const Origin& origin) {
    if (timesEach_) {
      calls_[count_] = {.end = clock_.wall(), .origin = origin};
    }
    ++count_;
  }
  /// Gives the time that it worked. Call once, whatever happened.
  std::int64_t finish();

private:
  /// A longer run is one of calls so cheap that only their mean is worth knowing.
  static constexpr std::int64_t longestTimedRun = 32;

  const Clock& clock_;
  Counters& counters_;
  bool timesEach_;
  std::int64_t count_ = 0;
  std::array<SlowCall, longestTimedRun> calls_;
  std::int64_t chargedBefore_;
  std::int64_t start_;
};

/// Runs a part of another thread's call, and accounts for it.
void timeHelperTask(const Clock& clock, Counters& counters, const std::function<void()>& task);

/// All the time that the calling thread has waited for storage.
std::int64_t storageWaitOfThread();

} // namespace millrace
