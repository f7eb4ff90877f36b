#include "engine/runtime/parallelism.h"

#include <cmath>

namespace millrace {

namespace {

constexpr std::int64_t shortestWindow = 25'000'000;
/// A stage shrinks only while the calls that are left would be idle half of the time, so that bursts are still met.
constexpr double comfortableLoad = 0.5;

} // namespace

Parallelism::Parallelism(const RunSettings& run, Counters& counters, std::int64_t requested, std::int64_t ceiling)
    : run_(run), counters_(counters), ceiling_(ceiling), isTuned_(requested == autotune),
      value_(std::min(requested, ceiling)) {
  if (isTuned_) {
    const bool startsHigh = !run.autotuneEnabled || run.tuningAlgorithm == TuningAlgorithm::MaxParallelism;
    // An earlier pass has left its choice in the counters.
    value_ = counters.parallelism > 0 ? counters.parallelism.load()
             : startsHigh             ? run.cpuBudget
             : run.tuningAlgorithm == TuningAlgorithm::StageBased
                 ? 1
                 : std::min<std::int64_t>(run.initialParallelism, run.cpuBudget);
    value_ = std::min(value_, ceiling);
  }
  counters.parallelism = value_;
  counters.isAutotuned = isTuned_;
}

void Parallelism::noteStarved(bool allBusy) {
  window_.starved = true;
  window_.saturated = window_.saturated || allBusy;
}

void Parallelism::noteCall(std::int64_t now, std::int64_t span, std::int64_t storageWait) {
  if (const std::int64_t chosen = counters_.chosenParallelism.load(std::memory_order_relaxed); chosen > 0) {
    counters_.parallelism = value_ = std::min(chosen, ceiling_);
    counters_.isAutotuned = false;
    return;
  }
  if (!isTuned_ || !run_.autotuneEnabled) {
    return;
  }
  if (window_.calls++ == 0) {
    window_.start = now - span;
  }
  window_.busy += span;
  window_.storageWait += storageWait;
  if (now - window_.start >= shortestWindow && window_.calls >= 2 * value_) {
    change(tunedValue(now), now);
    window_ = {};
  }
}

std::int64_t Parallelism::tunedValue(std::int64_t now) const {
  const auto busy = static_cast<double>(std::max<std::int64_t>(window_.busy, 1));
  // A call that waits for storage leaves its CPU to another.
  const double onCpu = std::max(1 - static_cast<double>(window_.storageWait) / busy, 0.01);
  const std::int64_t most = std::min(ceiling_, static_cast<std::int64_t>(run_.cpuBudget / onCpu));
  const auto needed =
      static_cast<std::int64_t>(std::ceil(busy / static_cast<double>(now - window_.start) / comfortableLoad));
  const bool takesLongSteps = run_.tuningAlgorithm == TuningAlgorithm::GradientDescent;
  std::int64_t wanted = value_;
  if (run_.tuningAlgorithm == TuningAlgorithm::MaxParallelism) {
    wanted = most;
  } else if (window_.saturated) {
    wanted = takesLongSteps ? 2 * value_ : value_ + 1;
  } else if (!window_.starved && needed < value_) {
    wanted = takesLongSteps ? needed : value_ - 1;
  }
  return std::max<std::int64_t>(std::min(wanted, most), 1);
}

void Parallelism::change(std::int64_t value, std::int64_t now) {
  if (std::exchange(value_, value) != value) {
    counters_.parallelism = value;
    counters_.journal->addDecision({now, counters_.index, Decision::Setting::Parallelism, value});
  }
}

} // namespace millrace
