#include "engine/runtime/buffer_sizer.h"

namespace millrace {

namespace {

constexpr std::int64_t runTime = 75'000;
/// Past this, a deeper buffer only hides that the producer is too slow.
constexpr std::int64_t deepestTunedBuffer = 32;

void blend(std::int64_t& average, std::int64_t sample) { average = average == 0 ? sample : (3 * average + sample) / 4; }

} // namespace

BufferSizer::BufferSizer(RunContext& run, Counters& counters, const Settings& settings)
    : run_(run), counters_(counters), settings_(settings) {}

BufferSizer::~BufferSizer() {
  add(-elements_, -bytes_);
  publishLevel();
  run_.reserveMemory(reservedBytes_, 0);
}

void BufferSizer::noteElementBytes(std::int64_t bytes) { blend(typicalBytes_, bytes); }
void BufferSizer::notePullCost(std::int64_t cost) { blend(pullCost_, cost + 1); }
void BufferSizer::noteWorkerCost(std::int64_t cost) { blend(workerCost_, cost + 1); }

void BufferSizer::noteEmpty() {
  // Full once and empty now: the producer keeps up on average, and a deeper buffer would have covered this gap.
  if (std::exchange(wasFull_, false) && run_.settings().autotuneEnabled) {
    tunedCapacity_ = std::min(2 * tunedCapacity_, deepestTunedBuffer);
  }
}

void BufferSizer::update(std::int64_t parallelism) {
  const bool measured = (settings_.hasWorkers ? workerCost_ : pullCost_) > 0;
  const bool isPrefetch = !settings_.hasWorkers && !settings_.isPartial;
  const std::int64_t chosen = isPrefetch ? counters_.chosenCapacity.load(std::memory_order_relaxed) : 0;
  if (chosen > 0) {
    counters_.isAutotuned = settings_.isTuned = false;
  }
  runLength_ = measured ? std::clamp<std::int64_t>(runTime / (pullCost_ + workerCost_), 1,
                                                   std::min(2 * runLength_, settings_.longestRun))
                        : 1;
  capacity_ = settings_.hasWorkers             ? 2 * (parallelism + 1) * runLength_
              : chosen > 0                     ? chosen
              : settings_.capacity == autotune ? std::max(tunedCapacity_, 4 * runLength_)
                                               : settings_.capacity;
  if (settings_.isTuned) {
    const std::int64_t each = std::max<std::int64_t>(typicalBytes_, 1);
    reservedBytes_ = run_.reserveMemory(reservedBytes_, std::max(capacity_ * each, bytes_ + each));
    // Until an element's size is known, only one is admitted.
    capacity_ = measured ? std::clamp<std::int64_t>(reservedBytes_ / each, 1, capacity_) : 1;
  }
  runLength_ = std::min(runLength_, std::max<std::int64_t>(capacity_ / 2, 1));
  if (!settings_.isPartial) {
    counters_.bufferCapacity.store(capacity_, std::memory_order_relaxed);
  }
  // The run length wavers, and the capacity with it, so only a large change counts as a decision.
  if (isPrefetch && settings_.isTuned && measured &&
      (capacity_ >= 2 * loggedCapacity_ || 4 * capacity_ <= loggedCapacity_)) {
    loggedCapacity_ = capacity_;
    counters_.journal->addDecision(
        {run_.settings().clock->wall(), counters_.index, Decision::Setting::BufferSize, capacity_});
  }
  publishLevel();
}

void BufferSizer::publishLevel() {
  counters_.hold(elements_ - std::exchange(publishedElements_, elements_),
                 bytes_ - std::exchange(publishedBytes_, bytes_));
}

} // namespace millrace
