#include "engine/pipeline/step_barrier.h"

#include "engine/function/function.h"

namespace millrace {

void StepBarrier::join() {
  const std::lock_guard lock(mutex_);
  ++members_;
}

void StepBarrier::leave() {
  const std::lock_guard lock(mutex_);
  --members_;
  advanceIfAllArrived();
}

std::int64_t StepBarrier::arrive(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::int64_t step = stepId_ + 1;
  ++arrived_;
  advanceIfAllArrived();
  if (!advanced_.wait(lock, stop, [&] { return stepId_ >= step; })) {
    --arrived_;
    throwCancelled();
  }
  return step;
}

void StepBarrier::advanceIfAllArrived() {
  if (arrived_ > 0 && arrived_ >= members_) {
    arrived_ = 0;
    ++stepId_;
    advanced_.notify_all();
  }
}

StepBarrier& WorkerGroup::barrierFor(std::int64_t collectiveGraphKey) {
  const std::lock_guard lock(mutex_);
  return barriers_[collectiveGraphKey];
}

} // namespace millrace
