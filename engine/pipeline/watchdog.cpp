#include "engine/pipeline/watchdog.h"

#include "engine/runtime/thread_set.h"

namespace millrace {

Watchdog::Watchdog(std::chrono::milliseconds timeout, std::stop_source stop)
    // Longer than a year is as good as never, and would overflow the clock.
    : timeout_(std::min<std::chrono::milliseconds>(timeout, std::chrono::years(1))), stop_(std::move(stop)),
      thread_([this](const std::stop_token& closing) { watch(closing); }) {}

void Watchdog::watch(const std::stop_token& closing) {

  while (!closing.stop_requested()) {
    const TimePoint now = std::chrono::steady_clock::now();
    const TimePoint deadline = deadline_;
    if (deadline <= now) {
      hasFired_ = true;
      stop_.request_stop();
      return;
    }
    // A step that begins from now on is due no sooner than one timeout from now.
    sleepFor(std::chrono::duration<double>(std::min(deadline, now + timeout_) - now).count(), closing);
  }
}

} // namespace millrace
