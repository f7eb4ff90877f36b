#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <cmath>

namespace millrace {

namespace {

bool isAnyShuffle(const Dataset& stage) { return flowOf(stage).order == Order::Shuffles; }

/// Whether these very elements, and not only their files, have been through a shuffle.
bool isShuffledBefore(const Dataset& stage) {
  const DatasetPtr end =
      chainBefore(stage, [](const Dataset& before) { return !isAnyShuffle(before) && !readsFiles(before); }).back();
  return isAnyShuffle(*end) ||
         (end->inputs().size() > 1 &&
          std::ranges::any_of(stagesOf(end), [](const DatasetPtr& before) { return isAnyShuffle(*before); }));
}

bool checkBatchBeforeShuffle(MistakeSearch& search, const DatasetPtr& shuffle) {
  const std::vector<DatasetPtr> chain = chainBefore(*shuffle, [](const Dataset& stage) {
    return isPerElement(stage) || isOp(stage, ops::cache) || isOp(stage, ops::repeat);
  });
  const DatasetPtr& batch = chain.back();
  if (!isBatching(*batch) || batch->identity().op == ops::makeCsvDataset || statedSizeOf(*batch) == 1 ||
      isShuffledBefore(*batch) || search.makesSequences(*batch) ||
      search.leadsTo(shuffle, [](const Dataset& stage) { return flowOf(stage).count == Count::Splits; })) {
    return false;
  }
  const std::int64_t buffer = shuffle->integer("buffer_size");
  const std::int64_t available = batch->input().cardinality();
  // As many examples as it holds now.
  constexpr std::int64_t usualBatch = 32;
  const double examples =
      std::min(static_cast<double>(buffer) * static_cast<double>(statedSizeOf(*batch).value_or(usualBatch)),
               available > 0 ? static_cast<double>(available) : 1e12);
  const auto cache = std::ranges::find_if(chain, [](const DatasetPtr& stage) { return isOp(*stage, ops::cache); });
  Remedy fix{"Shuffle before batching"};
  if (cache != chain.end()) {
    fix.edits.emplace_back(edits::MoveBefore{idOfStage(*cache), idOfStage(batch)});
  }
  fix.edits.emplace_back(edits::MoveBefore{idOfStage(shuffle), idOfStage(batch)});
  if (examples > static_cast<double>(buffer) && buffer > 0) {
    fix.edits.emplace_back(
        edits::SetArgument{idOfStage(shuffle), "buffer_size", std::to_string(std::llround(examples))});
  }
  search.reportReordering(
      "batch_before_shuffle", *shuffle,
      fmt::format(
          R"(it comes after "{}", so it only reorders whole batches, and the same elements share a batch in every epoch; shuffle before batching)",
          nameOfStage(batch)),
      search.isUnbranched(chain) ? fix : Remedy{}, search.orderDependentAfter(*shuffle));
  return true;
}

/// How often a column's value changes from row to row, and how often it falls.
struct Steps {
  double rows = 0;
  double changes = 0;
  double falls = 0;
};

/// Paths count by their folder if `byFolder`. No rows for a column that is not a vector of plain values.
Steps stepsIn(const Tensor& column, bool byFolder) {
  Steps steps;
  const auto count = [&](const auto& keyAt) {
    steps.rows = static_cast<double>(column.size());
    for (std::int64_t i = 1; i < column.size(); ++i) {
      steps.changes += keyAt(i) != keyAt(i - 1) ? 1 : 0;
      steps.falls += keyAt(i) < keyAt(i - 1) ? 1 : 0;
    }
  };
  if (column.rank() == 1 && column.dtype() == DType::String) {
    count([&](std::int64_t i) {
      const std::string_view text = column.texts()[i];
      return byFolder ? text.substr(0, text.rfind('/')) : text;
    });
  } else if (column.rank() == 1 && column.dtype() < DType::Complex64) {
    count([&](std::int64_t i) { return column.numberAt(i); });
  }
  return steps;
}

std::vector<Tensor> columnsOf(const Dataset& source) {
  return isOp(source, ops::fromTensorSlices) ? source.tensors("values") : std::vector<Tensor>();
}

/// The mean length of the runs of one label, or of one folder, in in-memory data that is sorted by it; else 0.
double runLengthOfClasses(const Dataset& source, bool getsTargetLater) {
  constexpr double leastRun = 50;
  const std::vector<Tensor> columns = columnsOf(source);
  const std::vector<bool> targets = targetsOf(source.spec());
  const bool hasTarget = std::ranges::count(targets, true) > 0;
  for (std::size_t leaf = 0; leaf < columns.size(); ++leaf) {
    // Which of several numbers becomes the label, only a run can tell.
    const DType dtype = columns[leaf].dtype();
    const bool mayBeLabel =
        hasTarget ? targets[leaf] : dtype == DType::String || !(isFloating(dtype) || getsTargetLater);
    const Steps steps = stepsIn(columns[leaf], true);
    if (mayBeLabel && steps.changes > 0 && steps.rows >= leastRun * (steps.changes + 1)) {
      return steps.rows / (steps.changes + 1);
    }
  }
  return 0;
}

/// As after a shuffle in Python: some column goes up and down at random, and none keeps a direction.
bool isStoredAtRandom(const Dataset& source) {
  bool isRandom = false;
  for (const Tensor& column : columnsOf(source)) {
    const Steps steps = stepsIn(column, false);
    const double falling = steps.falls / std::max(steps.changes, 1.0);
    if (steps.changes > 0 && std::abs(falling - 0.5) > 0.3) {
      return false;
    }
    isRandom = isRandom || (steps.changes > 0.9 * steps.rows && std::abs(falling - 0.5) < 0.05);
  }
  return isRandom;
}

/// Judges a shuffle's buffer against its data and the memory.
class BufferCheck {
public:
  BufferCheck(MistakeSearch& search, DatasetPtr shuffle) : search_(search), shuffle_(std::move(shuffle)) {}

  void run() {
    const bool isEndless = shuffle_->cardinality() == infiniteCardinality;
    if (!count_ && !isEndless) {
      return;
    }
    const double held =
        isEndless ? buffer_
                  : std::min(buffer_, std::max(count_.value_or(0), static_cast<double>(shuffle_->cardinality())));
    if (!checkMemory(held) && count_) {
      checkMixing(*count_);
    }
  }

private:
  /// Where a shuffle goes, and how much it holds there.
  struct Placement {
    /// Null if it stays.
    DatasetPtr before;
    double buffer = 0;
  };

  double fittingAfter(const DatasetPtr& input) const {
    const std::optional<double> bytes = search_.sizes.elementBytes(input);
    return bytes ? std::max(1.0, std::floor(memory_ / 8 / std::max(*bytes, 1.0)))
                 : std::numeric_limits<double>::infinity();
  }

  /// Elements are often far smaller before the maps that decode them.
  Placement placeFor(double wanted) const {
    Placement best{nullptr, std::min(wanted, fittingAfter(shuffle_->inputs().front()))};
    const std::vector<DatasetPtr> chain = chainBefore(*shuffle_, isPerElement);
    if (best.buffer < wanted && chain.size() > 1 && !isBatching(*chain.back()) &&
        search_.isUnbranched(std::span(chain).first(chain.size() - 1))) {
      if (const double earlier = std::min(wanted, fittingAfter(chain.back())); earlier > 2 * best.buffer) {
        best = {chain[chain.size() - 2], earlier};
      }
    }
    return best;
  }

  void report(const char* kind, const std::string& consequence, const Placement& place) const {
    const std::int64_t size = std::llround(place.buffer);
    const std::string remedy =
        place.before ? fmt::format(R"(shuffle before "{}", where the elements are smaller, with a buffer of {})",
                                   nameOfStage(place.before), size)
                     : fmt::format("set buffer_size to {}", size);
    Remedy fix{place.before ? "Shuffle earlier" : fmt::format("Hold {} elements", size),
               {edits::SetArgument{idOfStage(shuffle_), "buffer_size", std::to_string(size)}}};
    if (place.before) {
      fix.edits.emplace_back(edits::MoveBefore{idOfStage(shuffle_), idOfStage(place.before)});
    }
    search_.reportReordering(kind, *shuffle_, consequence + "; " + remedy, std::move(fix),
                             search_.orderDependentAfter(*shuffle_));
  }

  bool checkMemory(double held) const {
    // Fewer would have to be so large that reading some to weigh them would not be cheap.
    constexpr double leastWeighed = 200;
    const double bytes =
        held < leastWeighed ? 0 : held * search_.sizes.elementBytes(shuffle_->inputs().front()).value_or(0);
    if (bytes <= memory_ / 2) {
      return false;
    }
    report("shuffle_too_large",
           fmt::format("its buffer of {} elements takes about {}, and this machine has {}, so the job may be killed "
                       "before its first step",
                       formatQuantity(held), formatBytes(bytes), formatBytes(memory_)),
           placeFor(held));
    return true;
  }

  /// From this size on, a buffer is a usual choice however much data there is. The better its input is mixed already,
  /// the smaller that is.
  static double usualSize(std::span<const DatasetPtr> chain) {
    const auto has = [&](const MistakeSearch::Test& test) {
      return std::ranges::any_of(chain, [&](const DatasetPtr& stage) { return test(*stage); });
    };
    if (!has(readsFiles)) {
      return 100'000;
    }
    if (has([](const Dataset& stage) { return isAnyShuffle(stage) && stage.cardinality() != 1; })) {
      return 100;
    }
    return has([](const Dataset& stage) {
      return flowOf(stage).count == Count::Expands && flowOf(stage).order == Order::Mixes &&
             stage.input().cardinality() != 1;
    })
               ? 1000
               : 10'000;
  }

  void checkMixing(double count) const {
    if (isShuffledBefore(*shuffle_) || search_.leadsTo(shuffle_, isAnyShuffle)) {
      return;
    }
    const std::vector<DatasetPtr> chain = chainBefore(*shuffle_, [](const Dataset& /*stage*/) { return true; });
    const bool isWholeSource = static_cast<double>(chain.back()->cardinality()) == count;
    const double runLength =
        isWholeSource ? runLengthOfClasses(*chain.back(), std::ranges::count(targetsOf(shuffle_->spec()), true) > 0)
                      : 0;
    const double usual = usualSize(chain);
    const bool isSorted = buffer_ < runLength;
    if (!isSorted && (count < 1000 || buffer_ * 100 > count || buffer_ >= usual ||
                      (isWholeSource && isStoredAtRandom(*chain.back())))) {
      return;
    }
    const Placement place = placeFor(isSorted ? count : std::min(count, std::max(usual, 10'000.0)));
    if (place.buffer < 2 * buffer_) {
      return;
    }
    report("shuffle_too_small",
           isSorted ? fmt::format("the data is sorted by label or folder, in runs of about {}, and the buffer holds "
                                  "only {}, so batches have few classes each",
                                  formatQuantity(std::round(runLength)), formatQuantity(buffer_))
                    : fmt::format(
                          "its buffer holds {} of {} elements, so they stay close to their stored order in every epoch",
                          formatQuantity(buffer_), describeCount(*shuffle_, count)),
           place);
  }

  MistakeSearch& search_;
  DatasetPtr shuffle_;
  const double memory_ = search_.memoryBytes();
  const double buffer_ = shuffle_->integer("buffer_size") < 0 ? std::numeric_limits<double>::infinity()
                                                              : static_cast<double>(shuffle_->integer("buffer_size"));
  const std::optional<double> count_ = search_.sizes.count(shuffle_);
};

} // namespace

void checkShuffle(MistakeSearch& search, const DatasetPtr& shuffle) {
  if (!checkBatchBeforeShuffle(search, shuffle)) {
    BufferCheck(search, shuffle).run();
  }
}

} // namespace millrace
