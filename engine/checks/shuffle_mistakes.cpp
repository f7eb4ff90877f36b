#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/thread_set.h"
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

/// The mean length of the runs of one label, or of one folder, in in-memory data that is sorted by it; else 0.
double runLengthOfClasses(const Dataset& source) {
  constexpr double leastRun = 50;
  for (const Tensor& column : isOp(source, ops::fromTensorSlices) ? source.tensors("values") : std::vector<Tensor>()) {
    double runs = 0;
    const auto countRuns = [&](const auto& keys) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        runs += i == 0 || keys[i] != keys[i - 1] ? 1 : 0;
      }
    };
    if (column.dtype() == DType::Variant || column.shape().rank() != 1) {
      continue;
    }
    if (column.dtype() == DType::String) {
      std::vector<std::string_view> folders;
      for (const std::string_view text : column.texts()) {
        folders.push_back(text.substr(0, text.rfind('/')));
      }
      countRuns(folders);
    } else if (column.dtype() == DType::Int32 || column.dtype() == DType::Int64) {
      countRuns(column.integers());
    }
    if (runs > 1 && static_cast<double>(column.size()) >= leastRun * runs) {
      return static_cast<double>(column.size()) / runs;
    }
  }
  return 0;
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
    const double runLength = isWholeSource ? runLengthOfClasses(*chain.back()) : 0;
    const double usual = usualSize(chain);
    const bool isSorted = buffer_ < runLength;
    if (!isSorted && (count < 1000 || buffer_ * 100 > count || buffer_ >= usual)) {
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
  const double memory_ = static_cast<double>(search_.request.memoryBytes.value_or(availableMemory()));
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
