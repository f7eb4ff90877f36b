#pragma once

#include "engine/runtime/run_context.h"

namespace millrace {

/// How many calls of one stage may run at once. Under AUTOTUNE it follows the load. Its owner does the locking.
class Parallelism {
public:
  /// `requested` is a count or autotune. More than `ceiling` at once would be of no use to the stage.
  Parallelism(const RunSettings& run, Counters& counters, std::int64_t requested, std::int64_t ceiling);

  std::int64_t value() const { return value_; }
  bool isTuned() const { return isTuned_; }
  /// The consumer had to wait. `allBusy` says that work was waiting too, for one of the calls to end.
  void noteStarved(bool allBusy);
  /// A call that took `span`, `storageWait` of it in waiting for storage, has ended. May change the value.
  void noteCall(std::int64_t now, std::int64_t span, std::int64_t storageWait);

private:
  struct Window {
    std::int64_t start = 0;
    std::int64_t calls = 0;
    std::int64_t busy = 0;
    std::int64_t storageWait = 0;
    bool starved = false;
    bool saturated = false;
  };

  std::int64_t tunedValue(std::int64_t now) const;
  void change(std::int64_t value, std::int64_t now);

  const RunSettings& run_;
  Counters& counters_;
  std::int64_t ceiling_;
  bool isTuned_;
  std::int64_t value_;
  Window window_;
};

} // namespace millrace
