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

/// Runs a stage's task on the pool and accounts for it. Gives the time that it worked.
std::int64_t timeWorkerTask(const Clock& clock, Counters& counters, std::int64_t elementCount,
                            const std::function<void()>& task);
/// The same for a part of a call that another thread makes.
void timeHelperTask(const Clock& clock, Counters& counters, const std::function<void()>& task);

/// All the time that the calling thread has waited for storage.
std::int64_t storageWaitOfThread();

} // namespace millrace
