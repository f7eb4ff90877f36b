#pragma once

#include "engine/runtime/iterator.h"
#include "engine/runtime/timed_run.h"

namespace millrace {

/// An iterator over single numbers that can also give many at once, which spares each the way through every stage.
/// A run never fails and reads nothing ahead, so it mixes freely with `next` and adds no state to save.
class NumberRuns {
public:
  static constexpr std::size_t longest = 512;

  /// Null unless the iterator and all those before it can give runs.
  static NumberRuns* of(Iterator& iterator) {
    auto* runs = dynamic_cast<NumberRuns*>(&iterator);
    return runs != nullptr && runs->canGiveRuns() ? runs : nullptr;
  }

  NumberRuns() = default;
  NumberRuns(const NumberRuns&) = delete;
  NumberRuns& operator=(const NumberRuns&) = delete;
  virtual ~NumberRuns() = default;

  /// Fills the first part of `words`, one number in each, and gives it. Only `next` can tell the end of the data.
  virtual std::span<std::uint64_t> nextRun(std::span<std::uint64_t> words) = 0;

private:
  virtual bool canGiveRuns() = 0;
};

} // namespace millrace
