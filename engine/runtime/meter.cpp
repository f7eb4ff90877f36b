#include "engine/runtime/meter.h"

#include "engine/runtime/timed_run.h"
#include <cmath>
#include <ctime>
#include <sys/resource.h>

namespace millrace {

namespace {

/// One call is timed for each stretch of this length that a stage is seen to take.
constexpr std::int64_t timePerTimedCall = 10'000;
constexpr std::int64_t sampleInterval = 64;
/// Timing a call takes a few hundred nanoseconds, so a long run of calls quicker than this is sampled more thinly.
constexpr std::int64_t tinyCall = 150;
constexpr std::int64_t tinySampleInterval = 256;
constexpr std::int64_t callsAlwaysTimed = 2048;
/// A call this slow is worth the microsecond that it costs to ask whether the thread had a CPU throughout.
constexpr std::int64_t slowCall = 100'000;

template <clockid_t Which> std::int64_t readClock() {
  timespec now{};
  clock_gettime(Which, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

/// What has been charged on this thread, so that the calls around a measurement can leave it out.
struct ThreadLedger {
  // Reading the CPU clock is a system call, where a thread is likely to be preempted. So the wall clock is read
  // again after it, and no stage is charged for the time between.
  std::int64_t restart(const Clock& clock) {
    cpu = clock.threadCpu();
    return wall = clock.wall();
  }
  void settle(const Clock& clock, std::int64_t now) {
    const std::int64_t unexplained = now - wall + cpu;
    charged += restart(clock) - now;
    offCpu += unexplained - cpu;
  }
  /// How much of the `span` that has just ended the thread spent off the CPU for no known reason. Follows each `end`.
  std::int64_t takeOffCpu(const Clock& clock, std::int64_t now, std::int64_t span) {
    std::int64_t taken = 0;
    if (span >= slowCall) {
      settle(clock, now);
      taken = std::clamp<std::int64_t>(std::exchange(offCpu, 0), 0, span);
    }
    if (depth > 0 && depth < std::ssize(ofCallers)) {
      offCpu += ofCallers[depth].offCpu;
      charged += ofCallers[depth].charged;
    }
    return taken;
  }
  /// The caller's own wait for a CPU is kept from the measurement that begins, which would take it for its own.
  std::int64_t setCallerAside(const Clock& clock, std::int64_t now) {
    const std::int64_t chargedBefore = charged;
    if (now - lastEdge >= slowCall) {
      settle(clock, now);
      now = wall;
    }
    ofCallers[depth] = {std::exchange(offCpu, 0), charged - chargedBefore};
    charged = chargedBefore;
    return now;
  }
  /// Outside any measurement the thread may have slept, which is no stage's doing.
  std::int64_t begin(const Clock& clock) {
    std::int64_t now = clock.wall();
    if (depth == 0 && (lastClock != &clock || now - lastEdge > slowCall / 2)) {
      lastClock = &clock;
      offCpu = 0;
      now = restart(clock);
    } else if (depth > 0 && depth < std::ssize(ofCallers)) {
      now = setCallerAside(clock, now);
    }
    ++depth;
    return lastEdge = now;
  }
  std::int64_t end(const Clock& clock) {
    --depth;
    return lastEdge = clock.wall();
  }

  std::int64_t charged = 0;
  std::int64_t wall = 0;
  std::int64_t cpu = 0;
  std::int64_t offCpu = 0;
  std::int64_t storageWait = 0;
  /// When a measurement last began or ended.
  std::int64_t lastEdge = 0;
  const Clock* lastClock = nullptr;
  int depth = 0;
  struct SetAside {
    std::int64_t offCpu;
    std::int64_t charged;
  };
  /// By depth. Measurements that lie deeper do not tell their callers' waits from their own.
  std::array<SetAside, 128> ofCallers{};
};

thread_local ThreadLedger ledger;

std::int64_t countThreadBlocks() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

std::int64_t blocksOf(const Clock& clock) { return clock.threadBlocks != nullptr ? clock.threadBlocks() : 0; }

struct PoolTime {
  std::int64_t busy;
  std::int64_t offCpu;
};

PoolTime endPoolTask(const Clock& clock, Counters& counters, std::int64_t chargedBefore, std::int64_t start) {
  const std::int64_t end = ledger.end(clock);
  const std::int64_t span = std::max<std::int64_t>(end - start - (ledger.charged - chargedBefore), 0);
  const std::int64_t offCpu = ledger.takeOffCpu(clock, end, span);
  Counters::add(counters.cpuWait, offCpu);
  counters.journal->addSpan(Span::Kind::Work, counters.index, ledger.depth, start, end);
  return {span - offCpu, offCpu};
}

/// Accounts for the read's time off the CPU.
PoolTime endRead(const Clock& clock, Counters& counters, std::int64_t blocksBefore, std::int64_t start) {
  const std::int64_t end = ledger.end(clock);
  const std::int64_t offCpu = ledger.takeOffCpu(clock, end, end - start);
  // A thread that never blocked was only waiting for a CPU.
  const bool waitedForStorage = offCpu > 0 && (clock.threadBlocks == nullptr || clock.threadBlocks() != blocksBefore);
  Counters::add(waitedForStorage ? counters.storageWait : counters.cpuWait, offCpu);
  ledger.storageWait += waitedForStorage ? offCpu : 0;
  counters.journal->addSpan(Span::Kind::Storage, counters.index, ledger.depth, start, end);
  return {end - start - offCpu, offCpu};
}

} // namespace

const Clock& Clock::system() {
  static const Clock clock = [] {
    Clock measured{readClock<CLOCK_MONOTONIC>, readClock<CLOCK_THREAD_CPUTIME_ID>};
    measured.threadBlocks = countThreadBlocks;
    std::array<std::int64_t, 101> gaps{};
    for (std::int64_t& gap : gaps) {
      const std::int64_t before = measured.wall();
      gap = measured.wall() - before;
    }
    std::sort(gaps.begin(), gaps.end());
    measured.readingCost = gaps[gaps.size() / 2];
    return measured;
  }();
  return clock;
}

Meter::TimedCall::TimedCall(Meter& meter)
    : meter_(meter), chargedBefore_(ledger.charged), inputsBefore_(meter.inputEstimate_),
      readingBefore_(meter.readingTime_), start_(ledger.begin(meter.clock_)) {}

Meter::TimedCall::~TimedCall() {
  const Clock& clock = meter_.clock_;
  Counters& counters = meter_.counters_;
  const std::int64_t end = ledger.end(clock);
  const std::int64_t span =
      std::max<std::int64_t>(end - start_ - (ledger.charged - chargedBefore_) - clock.readingCost, 0);
  const std::int64_t offCpu = ledger.takeOffCpu(clock, end, span);
  const std::int64_t busy = span - offCpu;

  // Scaling up one rare slow call, or a preemption, would swamp the estimate.
  const bool isExact = meter_.weight_ == 1 || span > 2 * timePerTimedCall;
  if (isExact) {
    Counters::add(counters.exactTime, busy);
    Counters::add(counters.cpuWait, offCpu);
    ledger.charged += span + 2 * clock.readingCost;
  } else {
    Counters::add(counters.sampledTime, busy * meter_.weight_);
    meter_.typicalCall_ += (busy - meter_.typicalCall_) / 4;
    if (meter_.caller_ != nullptr) {
      meter_.caller_->inputEstimate_ += busy;
    }
  }
  if (result != nullptr) {
    Counters::add(counters.bytes, result->byteSize() * meter_.weight_);
    if (meter_.recordsLatency_) {
      const std::int64_t latency =
          busy + (meter_.readingTime_ - readingBefore_) - (meter_.inputEstimate_ - inputsBefore_);
      counters.addLatency(latency, meter_.weight_);
      counters.noteCall({latency, end, result->origin});
    }
  }
  counters.journal->addSpan(Span::Kind::Work, counters.index, ledger.depth, start_, end);
  meter_.publishCount();
  meter_.planNextSample(end - start_);
}

void Meter::planNextSample(std::int64_t lastCall) {
  credit_ = std::min(credit_ + lastCall, 1000 * timePerTimedCall);
  const std::int64_t timed = counters_.timedCalls.fetch_add(1, std::memory_order_relaxed);
  if (timed < callsAlwaysTimed || credit_ >= timePerTimedCall) {
    credit_ = std::max<std::int64_t>(credit_ - timePerTimedCall, 0);
    countdown_ = weight_ = 1;
    return;
  }
  credit_ = 0;
  random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  const double uniform = (static_cast<double>(random_ >> 11U) + 1) * 0x1p-53;
  weight_ = typicalCall_ < tinyCall && timed > 2 * callsAlwaysTimed ? tinySampleInterval : sampleInterval;
  countdown_ = 1 + static_cast<std::int64_t>(std::log(uniform) / std::log1p(-1.0 / static_cast<double>(weight_)));
}

Meter::Reading::Reading(Meter& meter)
    : meter_(meter), blocksBefore_(blocksOf(meter.clock_)), start_(ledger.begin(meter.clock_)) {}

Meter::Reading::~Reading() {
  const auto [busy, offCpu] = endRead(meter_.clock_, meter_.counters_, blocksBefore_, start_);
  Counters::add(meter_.counters_.exactTime, busy);
  meter_.readingTime_ += busy + offCpu;
  ledger.charged += busy + offCpu;
}

void timeFileRead(const Clock& clock, Counters& counters, const std::function<void()>& read) {
  const std::int64_t blocksBefore = blocksOf(clock);
  const std::int64_t start = ledger.begin(clock);
  const auto finish = [&] {
    const std::int64_t offCpu = endRead(clock, counters, blocksBefore, start).offCpu;
    ledger.charged += offCpu;
  };
  try {
    read();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

TimedWait::TimedWait(const Clock& clock, Counters& counters, Span::Kind kind)
    : clock_(clock), counters_(counters), kind_(kind), start_(clock.wall()) {
  if (ledger.depth > 0) {
    ledger.settle(clock, start_);
    start_ = ledger.wall;
  } else {
    start_ = ledger.restart(clock);
  }
}

TimedWait::~TimedWait() {
  const std::int64_t cpuBefore = ledger.cpu;
  const std::int64_t end = ledger.restart(clock_);
  // Going to sleep and waking take CPU time, which is the price of this stage's threads.
  Counters::add(counters_.helperTime, ledger.cpu - cpuBefore);
  ledger.charged += end - start_;
  Counters::add(counters_.totalOf(kind_), end - start_);
  counters_.journal->addSpan(kind_, counters_.index, ledger.depth, start_, end);
}

WorkerTask::WorkerTask(const Clock& clock, Counters& counters, std::int64_t length)
    : clock_(clock), counters_(counters), timesEach_(length <= longestTimedRun), chargedBefore_(ledger.charged),
      start_(ledger.begin(clock)) {}

std::int64_t WorkerTask::finish() {
  const auto [busy, offCpu] = endPoolTask(clock_, counters_, chargedBefore_, start_);
  Counters::add(counters_.workerTime, busy);
  if (!timesEach_ && count_ > 0) {
    counters_.addLatency(busy / count_, count_);
    counters_.noteCall({busy / count_, start_ + busy});
  } else if (count_ > 0) {
    const std::span calls = std::span(calls_).first(count_);
    for (std::int64_t before = start_; SlowCall & call : calls) {
      call.latency = call.end - std::exchange(before, call.end);
    }
    // A wait for a CPU is long beside these calls, so it lies in the one that seems the slowest.
    std::ranges::max_element(calls, {}, &SlowCall::latency)->latency -= offCpu;
    for (const SlowCall& call : calls) {
      counters_.addLatency(call.latency, 1);
      counters_.noteCall(call);
    }
  }
  return busy;
}

void timeHelperTask(const Clock& clock, Counters& counters, const std::function<void()>& task) {
  const std::int64_t chargedBefore = ledger.charged;
  const std::int64_t start = ledger.begin(clock);
  const auto finish = [&] {
    Counters::add(counters.helperTime, endPoolTask(clock, counters, chargedBefore, start).busy);
  };
  try {
    task();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

std::int64_t timeRunOfElements(const Iterator& stage, const std::function<std::int64_t()>& work) {
  if (&stage.meter() == stage.context().caller) {
    return work();
  }
  const Clock& clock = stage.meter().clock();
  Counters& counters = stage.meter().counters();
  const std::int64_t chargedBefore = ledger.charged;
  const std::int64_t start = ledger.begin(clock);
  const std::int64_t count = work();
  const auto [busy, offCpu] = endPoolTask(clock, counters, chargedBefore, start);
  ledger.charged += busy + offCpu;
  Counters::add(counters.exactTime, busy);
  Counters::add(counters.elements, count);
  Counters::add(counters.bytes, count * itemSize(stage.dataset().spec().leaves.front().dtype));
  if (count > 0) {
    counters.addLatency(busy / count, count);
  }
  return count;
}

std::int64_t storageWaitOfThread() { return ledger.storageWait; }

} // namespace millrace
