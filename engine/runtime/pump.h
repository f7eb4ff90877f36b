#pragma once

#include "engine/runtime/iterator.h"

namespace millrace {

/// Lets several pumps share a limit on how many pull at once, and lets their consumer wait for any of them.
class PumpGroup {
public:
  explicit PumpGroup(std::int64_t parallelism) : permits_(parallelism) {}

  void acquire(const std::stop_token& stop);
  void release();
  void signal();
  std::uint64_t signalCount();
  /// Returns on the first signal after `seen`, or after a moment, since a pump may hold elements unannounced.
  void waitForSignal(std::uint64_t seen, const std::stop_token& stop);

private:
  std::mutex mutex_;
  std::condition_variable_any permitFreed_;
  std::condition_variable_any signalled_;
  std::int64_t permits_;
  std::uint64_t signals_ = 0;
};

/// Changes an element in place. `index` is its position in the pass.
using Transform = std::function<void(Element& element, std::int64_t index)>;

struct PumpSettings {
  /// Elements to hold ready, or autotune. With a transform, the parallelism decides it.
  std::int64_t capacity = autotune;
  /// Called for each run of elements, on the worker that handles it. Absent for a plain prefetch.
  std::function<Transform(const std::stop_token&)> makeTransform;
  std::int64_t parallelism = 1;
  bool ordered = true;
  PumpGroup* group = nullptr;
  std::function<IteratorPtr(const IteratorContext&)> makeInput = makeIterator;
};

/// The asynchronous half of a stage. A driver thread pulls the input into a queue, pool workers transform runs of
/// queued elements in place, and the consumer takes them out. Errors stay with their element.
///
/// Threads are woken once per run of about 75 µs of work, not once per element.
class Pump {
public:
  Pump(Iterator& owner, DatasetPtr input, PumpSettings settings);
  Pump(const Pump&) = delete;
  Pump& operator=(const Pump&) = delete;
  ~Pump();

  /// Begins pulling; `next` does so too.
  void start();
  bool next(Element& out);
  /// Whether `next` would return without waiting.
  bool isReady();
  /// While saving, the driver is parked and all queued elements are finished first.
  void transfer(StateArchive& archive);
  const DatasetPtr& inputDataset() const { return input_->context().dataset; }

private:
  enum class SlotState : std::uint8_t { Pending, Done, Taken };
  struct Slot {
    Element element;
    std::exception_ptr error;
    SlotState state = SlotState::Pending;
  };
  using Lock = std::unique_lock<std::mutex>;

  void drive();
  void pullRun(Lock& lock);
  void dispatch(bool evenPartialRun);
  void work(const std::vector<Slot*>& run, std::int64_t firstIndex);
  void retune();
  void announce();
  bool takeFinished();
  bool refill();
  bool hasRoom() const { return held_ < capacity_; }
  bool isStopping() const { return stop_.stop_requested(); }

  RunContext& run_;
  const Clock& clock_;
  Counters& counters_;
  PumpSettings settings_;
  std::int64_t parallelism_;
  std::stop_source stop_;
  IteratorPtr input_;

  std::mutex mutex_;
  std::condition_variable consumerWake_;
  std::condition_variable driverWake_;
  std::deque<Slot> slots_;
  std::vector<std::vector<Tensor>> spare_;
  std::int64_t held_ = 0;
  std::int64_t unclaimed_ = 0;
  std::int64_t pulled_ = 0;
  std::int64_t activeWorkers_ = 0;
  bool driving_ = false;
  bool pulling_ = false;
  bool paused_ = false;
  bool ended_ = false;

  std::int64_t runLength_ = 1;
  std::int64_t capacity_ = 1;
  std::int64_t tunedCapacity_ = 2;
  std::int64_t pullCost_ = 0;
  std::int64_t transformCost_ = 0;
  std::int64_t elementBytes_ = 0;
  std::int64_t reservedBytes_ = 0;
  bool wasFull_ = false;

  // The consumer's own, so that it locks once per run.
  std::vector<Slot> taken_;
  std::size_t nextTaken_ = 0;
  bool started_ = false;

  std::stop_callback<std::function<void()>> onOwnerStop_;
};

/// A stage that is nothing but a pump over its input.
class PumpedIterator : public Iterator {
public:
  /// `configure` gets the context that lives as long as this iterator.
  PumpedIterator(const IteratorContext& context, DatasetPtr input,
                 const std::function<PumpSettings(const IteratorContext&)>& configure)
      : Iterator(context), pump_(*this, std::move(input), configure(this->context())) {}

private:
  bool produce(Element& out) override { return pump_.next(out); }
  void transferState(StateArchive& archive) override { pump_.transfer(archive); }

  Pump pump_;
};

/// The number of parallel calls to use for a stage's setting, which may be autotune.
std::int64_t resolveParallelism(const RunSettings& run, std::int64_t requested);
/// From the stage's `deterministic` argument, else from the options.
bool keepsOrder(const IteratorContext& context);

} // namespace millrace
