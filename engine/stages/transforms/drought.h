#pragma once

#include "engine/runtime/iterator.h"

namespace millrace {

/// How often an endless repeat has started again, in the whole run. It is not saved.
struct RepeatPasses final : DatasetState {
  void transfer(StateArchive& /*archive*/) override {}

  std::atomic<std::int64_t> count = 0;
};

/// Counts what a stage drops in a row, and ends a search through an endless input that cannot succeed. Workers may
/// share one, at the price of an inexact count. It is not saved.
class Drought final : public DatasetState {
public:
  enum class Kind : std::uint8_t { Rejected, Duplicate, Empty, Failed };

  void noteElement() {
    if (length_.load(std::memory_order_relaxed) != 0) {
      length_.store(0, std::memory_order_relaxed);
    }
  }
  /// Fails with the diagnosis once there is one, and on every call after that.
  void noteDrop(const IteratorContext& stage, Kind kind) {
    const std::int64_t length = length_.load(std::memory_order_relaxed) + 1;
    length_.store(length, std::memory_order_relaxed);
    if (length % dropsPerLook == 0 || hasFailed()) {
      judge(stage, kind, length);
    }
  }
  bool hasFailed() const { return hasFailed_.load(std::memory_order_relaxed); }
  void transfer(StateArchive& /*archive*/) override {}

private:
  static constexpr std::int64_t dropsPerLook = 1024;

  void judge(const IteratorContext& stage, Kind kind, std::int64_t length);

  std::atomic<std::int64_t> length_ = 0;
  std::atomic<std::int64_t> passesAtStart_ = 0;
  std::atomic<bool> hasFailed_ = false;
};

} // namespace millrace
