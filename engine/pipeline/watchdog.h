#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace millrace {

/// Requests a stop when one step lasts longer than its timeout.
class Watchdog {
public:
  Watchdog(std::chrono::milliseconds timeout, std::stop_source stop);

  void beginStep() { deadline_ = std::chrono::steady_clock::now() + timeout_; }
  void endStep() { deadline_ = TimePoint::max(); }
  bool hasFired() const { return hasFired_; }
  std::chrono::milliseconds timeout() const { return timeout_; }

private:
  using TimePoint = std::chrono::steady_clock::time_point;

  void watch(const std::stop_token& closing);

  std::chrono::milliseconds timeout_;
  std::stop_source stop_;
  std::atomic<TimePoint> deadline_ = TimePoint::max();
  std::atomic<bool> hasFired_ = false;
  std::jthread thread_;
};

} // namespace millrace
