#include "engine/stages/stages.h"

namespace millrace {

namespace {

class AssertCardinalityIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    if (failed_) {
      return false;
    }
    const std::int64_t expected = dataset().cardinality();
    const bool produced = input().next(out);
    count_ += produced ? 1 : 0;
    failed_ = produced ? expected >= 0 && count_ > expected : expected != unknownCardinality && count_ != expected;
    if (failed_) {
      fail(ErrorCode::FailedPrecondition, "expected {} elements, but there are {}{}",
           expected < 0 ? "endless" : std::to_string(expected), produced ? "at least " : "", count_);
    }
    return produced;
  }
  void transferFields(StateArchive& archive) override { archive(count_, failed_); }

  std::int64_t count_ = 0;
  bool failed_ = false;
};

} // namespace

StageDescriptor assertCardinalityStage() {
  return {
      .op = "assert_cardinality",
      .title = "Assert count",
      .category = StageCategory::Transform,
      .help = "States the number of elements, and fails if it is wrong.",
      .parameters = {inputParameter(),
                     {"expected_cardinality", ParameterType::Integer, "", "The number of elements.", unknownCardinality,
                      "1000"}},
      .flow = {.count = Count::Keeps, .handling = Handling::Passes, .canFail = true},
      .rawOps = "AssertCardinalityDataset",
      .traits = {.passesShardSearch = true, .takesName = false, .isOnlyTransformation = true, .isAfterVersion1 = true},
      .define = sameAsInput,
      .cardinality = [](const Dataset& dataset) { return dataset.integer("expected_cardinality"); },
      .iterate = iterateWith<AssertCardinalityIterator>};
}

} // namespace millrace
