#include "engine/stages/marks.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/drought.h"

namespace millrace {

namespace {

class RepeatIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    while (remaining_ != 0) {
      if (input_->next(out)) {
        passIsEmpty_ = false;
        return true;
      }
      input_ = nullptr;
      remaining_ = remaining_ > 0 ? remaining_ - 1 : passIsEmpty_ ? 0 : remaining_;
      passIsEmpty_ = true;
      passes_.count.fetch_add(1, std::memory_order_relaxed);
      // Unless it is fused with a shuffle, TensorFlow opens one pass too many, which a later shuffle order shows.
      if (remaining_ != 0 || !dataset().flag(marks::fused)) {
        input_ = openInput();
      }
    }
    return false;
  }
  void transferState(StateArchive& archive) override {
    archive.transferUnbounded(remaining_);
    archive(passIsEmpty_);
    transferInput(archive, input_);
    archive.require(input_ || remaining_ == 0);
  }

  std::int64_t remaining_ = dataset().integerOr("count", -1);
  IteratorPtr input_ = remaining_ == 0 ? nullptr : openInput();
  bool passIsEmpty_ = true;
  RepeatPasses& passes_ = state<RepeatPasses>();
};

std::int64_t repeatCardinality(const Dataset& dataset) {
  const std::int64_t each = inputCardinality(dataset);
  const std::int64_t count = dataset.integerOr("count", -1);
  std::int64_t total = 0;
  if (count == 0 || each == 0) {
    return 0;
  }
  return count < 0                                     ? infiniteCardinality
         : each < 0                                    ? each
         : __builtin_mul_overflow(each, count, &total) ? unknownCardinality
                                                       : total;
}

} // namespace

StageDescriptor repeatStage() {
  return {.op = "repeat",
          .title = "Repeat",
          .category = StageCategory::GroupAndOrder,
          .help = "Reads the input several times over.",
          .parameters = {inputParameter(),
                         {"count", ParameterType::Integer, "None", "How many passes. None repeats for ever."}},
          .flow = {.count = Count::Repeats, .handling = Handling::Passes},
          .rawOps = "RepeatDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = sameAsInput,
          .cardinality = repeatCardinality,
          .iterate = iterateWith<RepeatIterator>,
          .makeState = stateWith<RepeatPasses>};
}

} // namespace millrace
