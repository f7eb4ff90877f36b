#include "engine/core/process_limits.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/pump.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/marks.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/drought.h"

namespace millrace {

namespace {

/// TensorFlow's choice when none is given. It decides the order of the elements, so it is never tuned.
std::int64_t cycleLengthOf(const Dataset& dataset) {
  if (dataset.descriptor().op == ops::flatMap) {
    return 1;
  }
  if (const std::int64_t given = dataset.integerOr("cycle_length", autotune); given != autotune) {
    return given;
  }
  const std::int64_t cores = schedulableCores();
  const std::int64_t calls = dataset.integerOr("num_parallel_calls", cores);
  return calls == autotune ? (cores + 2) / 3 : std::min(calls, cores);
}

/// Takes blocks of elements from a cycle of inner datasets in turn.
template <class Inner> class CyclingIterator : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

protected:
  /// The dataset for the next input element, or null at the end. It is for that place in the cycle.
  DatasetPtr nextInnerDataset(std::size_t place) {
    inputEnded_ = inputEnded_ || drought_.hasFailed() || !input().next(argument_);
    if (inputEnded_) {
      return nullptr;
    }
    const Tensor& first = argument_.components.empty() ? Tensor() : argument_.components.front();
    if (++emptyStreak_ - limits::passesWithoutElements > cycleLength_ && readsFiles_ &&
        dataset().input().cardinality() == infiniteCardinality) {
      inputEnded_ = true;
      fail(ErrorCode::FailedPrecondition,
           "the file names repeat for ever but none of the files has a record, so this would never yield; the last was "
           "{}",
           first.dtype() == DType::String && first.size() == 1 ? first.text() : "not a name");
    }
    if (emptyStreak_ > cycleLength_) {
      drought_.noteDrop(context(), Drought::Kind::Empty);
    }
    function_.transform(argument_, opened_++);
    origins_.resize(std::max(origins_.size(), place + 1));
    origins_[place] = argument_.origin;
    return Dataset::fromTensor(argument_.components.front());
  }
  /// An element that was not read from a file comes from the record that its dataset was made of.
  void inheritOrigin(Element& element) const {
    if (element.origin.file == nullptr && position_ < std::ssize(origins_)) {
      element.origin = origins_[position_];
    }
  }
  void advanceCycle() {
    inBlock_ = 0;
    position_ = position_ + 1 == cycleLength_ ? 0 : position_ + 1;
  }
  void advanceElement() {
    emptyStreak_ = 0;
    drought_.noteElement();
    if (++inBlock_ == blockLength_) {
      advanceCycle();
    }
  }
  void transferCycle(StateArchive& archive) {
    std::int64_t saved = cycleLength_;
    archive.transferUnbounded(saved);
    if (saved != cycleLength_) {
      fail(ErrorCode::FailedPrecondition,
           "\"{}\" was saved with a cycle of {} but has {} on this machine; set its cycle_length",
           dataset().identity().name, saved, cycleLength_);
    }
    archive(position_, inBlock_, opened_, inputEnded_, openCount_);
    cycle_.resize(archive.exchangeCount(cycle_.size()));
    archive.require(position_ >= 0 && position_ < cycleLength_ && std::ssize(cycle_) <= cycleLength_);
  }

  const std::int64_t cycleLength_ = cycleLengthOf(dataset());
  /// Grows as it fills, since cycle_length may be far above the number of inputs.
  std::deque<Inner> cycle_;
  std::int64_t position_ = 0;
  std::int64_t openCount_ = 0;
  bool inputEnded_ = false;

private:
  const std::int64_t blockLength_ = dataset().integerOr("block_length", 1);
  const bool readsFiles_ = readsFiles(dataset());
  FunctionCaller function_{context(), "map_func"};
  Element argument_;
  std::int64_t inBlock_ = 0;
  std::int64_t opened_ = 0;
  std::int64_t emptyStreak_ = 0;
  Drought drought_;
  /// By place in the cycle. Checkpoints do not hold them.
  std::vector<Origin> origins_;
};

class InterleaveIterator final : public CyclingIterator<IteratorPtr> {
public:
  using CyclingIterator::CyclingIterator;

private:
  bool produce(Element& out) override {
    while (!inputEnded_ || openCount_ > 0) {
      if (position_ >= std::ssize(cycle_) && inputEnded_) {
        position_ = 0;
      }
      IteratorPtr& inner = position_ < std::ssize(cycle_) ? cycle_[position_] : cycle_.emplace_back();
      if (!inner) {
        const DatasetPtr next = nextInnerDataset(position_);
        if (!next) {
          advanceCycle();
          continue;
        }
        inner = open(next);
        ++openCount_;
      }
      if (inner->next(out)) {
        inheritOrigin(out);
        advanceElement();
        return true;
      }
      inner = nullptr;
      --openCount_;
      advanceCycle();
    }
    return false;
  }
  void transferFields(StateArchive& archive) override {
    transferCycle(archive);
    for (IteratorPtr& inner : cycle_) {
      transferOpened(archive, inner);
    }
    archive.require(position_ <= std::ssize(cycle_) &&
                    openCount_ ==
                        std::ranges::count_if(cycle_, [](const IteratorPtr& inner) { return inner != nullptr; }));
  }
};

struct PumpedInner {
  std::unique_ptr<Pump> pump;
  /// From opening it; thrown when its turn comes.
  std::exception_ptr error;
};

/// The same order, with each inner dataset read ahead on a thread of its own.
class ParallelInterleaveIterator final : public CyclingIterator<PumpedInner> {
public:
  explicit ParallelInterleaveIterator(const IteratorContext& context)
      : CyclingIterator(context),
        group_({context.run->settings(), meter().counters(),
                dataset().flag(marks::prefetchesInner) ? cycleLength_ : dataset().integer("num_parallel_calls"),
                std::min<std::int64_t>(cycleLength_, limits::parallelism)}) {
    meter().counters().role = Counters::Role::Interleave;
    meter().omitLatency();
  }
  ParallelInterleaveIterator(const ParallelInterleaveIterator&) = delete;
  ParallelInterleaveIterator& operator=(const ParallelInterleaveIterator&) = delete;
  // The pumps use the group, which would otherwise go first.
  ~ParallelInterleaveIterator() override { cycle_.clear(); }

private:
  bool produce(Element& out) override {
    while (!inputEnded_ && std::ssize(cycle_) < cycleLength_) {
      cycle_.emplace_back();
      fill(cycle_.size() - 1);
    }
    while (openCount_ > 0) {
      if (position_ >= std::ssize(cycle_)) {
        position_ = 0;
      }
      if (!ordered_) {
        moveToReadyInner();
      }
      PumpedInner& inner = cycle_[position_];
      if (inner.error || inner.pump) {
        try {
          if (inner.error) {
            std::rethrow_exception(std::exchange(inner.error, nullptr));
          }
          if (inner.pump->next(out)) {
            inheritOrigin(out);
            advanceElement();
            return true;
          }
        } catch (const Error&) {
          checkStop(context().stop);
          if (inner.pump) {
            advanceElement();
          } else {
            replace(inner);
          }
          throw;
        }
        replace(inner);
      } else {
        advanceCycle();
      }
    }
    return false;
  }

  void replace(PumpedInner& inner) {
    inner.pump = nullptr;
    --openCount_;
    fill(position_);
    advanceCycle();
  }

  void fill(std::size_t place) {
    PumpedInner& inner = cycle_[place];
    try {
      const DatasetPtr next = nextInnerDataset(place);
      if (!next) {
        return;
      }
      inner.pump = makePump(next);
      inner.pump->start();
    } catch (const Error&) {
      checkStop(context().stop);
      inner = {.error = std::current_exception()};
    }
    ++openCount_;
  }

  std::unique_ptr<Pump> makePump(const DatasetPtr& inner) {
    return std::make_unique<Pump>(*this, inner, PumpSettings{.group = &group_});
  }

  void moveToReadyInner() {
    while (true) {
      const std::uint64_t seen = group_.signalCount();
      for (std::size_t tried = 0; tried < cycle_.size(); ++tried) {
        const PumpedInner& inner = cycle_[position_];
        if (inner.error || (inner.pump && inner.pump->isReady())) {
          return;
        }
        advanceCycle();
        position_ %= std::ssize(cycle_);
      }
      const TimedWait wait(meter().clock(), meter().counters(), Span::Kind::InputWait);
      group_.waitForSignal(seen, context().stop);
    }
  }

  void transferFields(StateArchive& archive) override {
    transferCycle(archive);
    for (PumpedInner& inner : cycle_) {
      archive(inner.error);
      if (!archive.exchange(inner.pump != nullptr)) {
        continue;
      }
      const NestingGuard guard;
      const DatasetPtr opened =
          archive.exchangeFitting(inner.pump ? inner.pump->inputDataset() : nullptr, dataset().spec());
      if (archive.isRestoring()) {
        inner.pump = makePump(opened);
      }
      inner.pump->transfer(archive);
    }
    archive.require(openCount_ ==
                    std::ranges::count_if(cycle_, [](const PumpedInner& inner) { return inner.pump || inner.error; }));
  }

  const bool ordered_ = keepsOrder(context());

  PumpGroup group_;
};

IteratorPtr iterateInterleave(const IteratorContext& context) {
  return context.dataset->has("num_parallel_calls") ? iterateWith<ParallelInterleaveIterator>(context)
                                                    : iterateWith<InterleaveIterator>(context);
}

ElementSpec defineInterleave(StageCall& call) {
  return requireDatasetResult(call.bindFunction("map_func"), "map_func");
}

StageParameter innerDatasetParameter() {
  return functionParameter("map_func", "Takes the parts of an element and returns a dataset.",
                           "lambda path: tf.data.TFRecordDataset(path)");
}

} // namespace

StageDescriptor interleaveStage() {
  return {.op = "interleave",
          .title = "Interleave",
          .category = StageCategory::Transform,
          .help = "Makes a dataset from each element and reads several of them in turn.",
          .parameters = {inputParameter(),
                         innerDatasetParameter(),
                         {"cycle_length", ParameterType::Tunable, "None",
                          "Datasets open at once. Unset, it and the order depend on the core count.", 1, "4"},
                         {"block_length", ParameterType::Integer, "None",
                          "Elements to take from each in turn; 1 if unset.", 1},
                         parallelCallsParameter(),
                         deterministicParameter()},
          .flow = {.count = Count::Expands,
                   .handling = Handling::Changes,
                   .order = Order::Mixes,
                   .buffering = Buffering::Some},
          .rawOps = "InterleaveDataset ParallelInterleaveDatasetV4 LegacyParallelInterleaveDatasetV2",
          .traits = {.passesShardSearch = true},
          .define = defineInterleave,
          .iterate = iterateInterleave};
}

StageDescriptor flatMapStage() {
  return {.op = "flat_map",
          .title = "Flat map",
          .category = StageCategory::Transform,
          .help = "Makes a dataset from each element and reads them one after another.",
          .parameters = {inputParameter(), innerDatasetParameter()},
          .flow = {.count = Count::Expands, .handling = Handling::Changes},
          .rawOps = "FlatMapDataset",
          .traits = {.passesShardSearch = true},
          .define = defineInterleave,
          .iterate = iterateWith<InterleaveIterator>};
}

} // namespace millrace
