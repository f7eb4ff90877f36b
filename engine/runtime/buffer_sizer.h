#pragma once

#include "engine/runtime/run_context.h"

namespace millrace {

/// Decides how many elements a pump holds, and how many it hands over at a time. Its owner does the locking.
class BufferSizer {
public:
  struct Settings {
    /// Elements, or autotune. Ignored where there are workers.
    std::int64_t capacity = autotune;
    bool hasWorkers = false;
    /// Whether the run's memory budget applies.
    bool isTuned = false;
    /// One of several buffers of a stage.
    bool isPartial = false;
    std::int64_t longestRun = 256;
  };

  BufferSizer(RunContext& run, Counters& counters, const Settings& settings);
  BufferSizer(const BufferSizer&) = delete;
  BufferSizer& operator=(const BufferSizer&) = delete;
  ~BufferSizer();

  std::int64_t capacity() const { return capacity_; }
  std::int64_t runLength() const { return runLength_; }
  std::int64_t elements() const { return elements_; }
  /// What an element is expected to weigh once it is finished.
  std::int64_t typicalBytes() const { return typicalBytes_; }
  /// The next element in order is always admitted, whatever the budget.
  bool hasRoom() const {
    return elements_ == 0 ||
           (elements_ < capacity_ && (!settings_.isTuned || bytes_ + typicalBytes_ <= reservedBytes_));
  }

  void add(std::int64_t elements, std::int64_t bytes) {
    elements_ += elements;
    bytes_ += bytes;
  }
  void noteElementBytes(std::int64_t bytes);
  /// In nanoseconds for each element.
  void notePullCost(std::int64_t cost);
  void noteWorkerCost(std::int64_t cost);
  void noteFull() { wasFull_ = true; }
  void noteEmpty();
  /// Applies what was noted, and shows the level in the counters.
  void update(std::int64_t parallelism);
  void publishLevel();

private:
  RunContext& run_;
  Counters& counters_;
  Settings settings_;
  std::int64_t elements_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t publishedElements_ = 0;
  std::int64_t publishedBytes_ = 0;
  std::int64_t runLength_ = 1;
  std::int64_t capacity_ = 1;
  std::int64_t tunedCapacity_ = 2;
  std::int64_t loggedCapacity_ = 0;
  std::int64_t pullCost_ = 0;
  std::int64_t workerCost_ = 0;
  std::int64_t typicalBytes_ = 0;
  std::int64_t reservedBytes_ = 0;
  bool wasFull_ = false;
};

} // namespace millrace
