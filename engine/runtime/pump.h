#pragma once

#include "engine/runtime/buffer_sizer.h"
#include "engine/runtime/iterator.h"
#include "engine/runtime/pump_group.h"
#include "engine/runtime/slack.h"

namespace millrace {

struct PumpSettings {
  /// Elements to hold ready, or autotune. With a transform, the parallelism decides it.
  std::int64_t capacity = autotune;
  /// Called for each run of elements, on the worker that handles it. Absent for a plain prefetch.
  TransformMaker makeTransform = nullptr;
  /// Stages fused with this one, nearest first. Their transforms run in the same task, under their own counters.
  std::vector<DatasetPtr> fusedStages;
  std::int64_t parallelism = 1;
  bool ordered = true;
  std::int64_t slackPeriod = 0;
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
  /// The same, after waiting for it until `deadline`.
  bool becomesReady(std::chrono::steady_clock::time_point deadline);
  /// While saving, the driver is parked and all queued elements are finished first.
  void transfer(StateArchive& archive);
  const DatasetPtr& inputDataset() const { return input_->context().dataset; }

private:
  enum class SlotState : std::uint8_t { Pending, Done, Taken };
  struct Slot {
    Element element;
    std::exception_ptr error;
    SlotState state = SlotState::Pending;
    bool isKept = true;
    std::int64_t bytes = 0;
    /// Set only where there is slack.
    std::int64_t readyTime = 0;
  };
  struct Step {
    IteratorContext context;
    TransformMaker makeTransform;
    Counters* counters;
  };
  /// Slots that one worker has to itself.
  struct Claim {
    std::vector<Slot*> slots;
    std::int64_t firstIndex = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void drive();
  void pullRun(Lock& lock);
  void pullOne(Lock& lock);
  void takeTurn(std::optional<CpuGate::Turn>& turn);
  void dispatch(bool evenPartialRun);
  Claim claimRun();
  void work(Claim run);
  /// Gives the run that the same worker goes on with, which may be empty.
  Claim transformRun(const Claim& run);
  std::int64_t applyStep(const Step& step, const Claim& run);
  void resize();
  void announce();
  bool takeFinished();
  bool refill(std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max());
  void recordStatistics(StatsAggregator& statistics) const;
  bool hasWorkers() const { return !steps_.empty(); }
  bool isStopping() const { return stop_.stop_requested(); }

  RunContext& run_;
  const Clock& clock_;
  Counters& counters_;
  PumpSettings settings_;
  const bool isTuned_;
  std::stop_source stop_;
  /// The stage's own comes last.
  std::deque<Step> steps_;
  IteratorPtr input_;

  std::mutex mutex_;
  std::condition_variable consumerWake_;
  std::condition_variable driverWake_;
  std::optional<Parallelism> parallelism_;
  BufferSizer buffer_;
  Slack slack_;
  std::deque<Slot> slots_;
  std::vector<std::vector<Tensor>> spare_;
  std::int64_t unclaimed_ = 0;
  std::int64_t pulled_ = 0;
  std::int64_t activeWorkers_ = 0;
  bool driving_ = false;
  bool pulling_ = false;
  bool paused_ = false;
  bool ended_ = false;

  // The consumer's own, so that it locks once per run.
  std::vector<Slot> taken_;
  std::size_t nextTaken_ = 0;
  std::int64_t takenBytes_ = 0;
  bool started_ = false;

  std::stop_callback<std::function<void()>> onOwnerStop_;
};

/// A stage that is nothing but a pump over its input.
class PumpedIterator : public Iterator {
public:
  PumpedIterator(const IteratorContext& context, DatasetPtr input, PumpSettings settings)
      : Iterator(context), pump_(*this, std::move(input), std::move(settings)) {}

  Pump& pump() { return pump_; }

private:
  bool produce(Element& out) override { return pump_.next(out); }
  void transferState(StateArchive& archive) override { pump_.transfer(archive); }

  Pump pump_;
};

/// From the stage's `deterministic` argument, else from the options.
bool keepsOrder(const IteratorContext& context);

} // namespace millrace
