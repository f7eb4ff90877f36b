#include "engine/runtime/pump_group.h"

namespace millrace {

void PumpGroup::acquire(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  ++waiting_;
  permitFreed_.wait(lock, stop, [this] { return pulling_ < parallelism_.value(); });
  --waiting_;
  ++pulling_;
}

void PumpGroup::release(std::int64_t now, std::int64_t span, std::int64_t storageWait) {
  const std::lock_guard lock(mutex_);
  parallelism_.noteCall(now, span, storageWait);
  for (std::int64_t free = std::min(parallelism_.value() - --pulling_, waiting_); free > 0; --free) {
    permitFreed_.notify_one();
  }
}

void PumpGroup::noteStarved() {
  const std::lock_guard lock(mutex_);
  parallelism_.noteStarved(waiting_ > 0);
}

void PumpGroup::signal() {
  const std::lock_guard lock(mutex_);
  ++signals_;
  signalled_.notify_all();
}

std::uint64_t PumpGroup::signalCount() {
  const std::lock_guard lock(mutex_);
  return signals_;
}

void PumpGroup::waitForSignal(std::uint64_t seen, const std::stop_token& stop) {
  const CpuGate::Pause pause;
  std::unique_lock lock(mutex_);
  parallelism_.noteStarved(waiting_ > 0);
  signalled_.wait_for(lock, stop, flushDelay, [&] { return signals_ != seen; });
  checkStop(stop);
}

} // namespace millrace
