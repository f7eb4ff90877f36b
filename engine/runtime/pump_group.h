#pragma once

#include "engine/runtime/parallelism.h"

namespace millrace {

/// Lets several pumps share a limit on how many pull at once, and lets their consumer wait for any of them.
class PumpGroup {
public:
  explicit PumpGroup(const Parallelism& parallelism) : parallelism_(parallelism) {}

  bool isTuned() const { return parallelism_.isTuned(); }
  void acquire(const std::stop_token& stop);
  /// Takes the times of Parallelism::noteCall.
  void release(std::int64_t now, std::int64_t span, std::int64_t storageWait);
  void noteStarved();
  void signal();
  std::uint64_t signalCount();
  /// Returns on the first signal after `seen`, or after a moment, since a pump may hold elements unannounced.
  void waitForSignal(std::uint64_t seen, const std::stop_token& stop);

private:
  std::mutex mutex_;
  std::condition_variable_any permitFreed_;
  std::condition_variable_any signalled_;
  Parallelism parallelism_;
  std::int64_t pulling_ = 0;
  std::int64_t waiting_ = 0;
  std::uint64_t signals_ = 0;
};

/// How long an unfinished run may keep its elements from a waiting consumer.
constexpr std::chrono::milliseconds flushDelay(2);

} // namespace millrace
