#include "engine/stages/stages.h"

namespace millrace {

namespace {

class SkipIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    if (remaining_ < 0) {
      return false;
    }
    for (; remaining_ > 0; --remaining_) {
      if (!input().next(out)) {
        return false;
      }
    }
    return input().next(out);
  }
  void transferFields(StateArchive& archive) override { archive.transferUnbounded(remaining_); }

  std::int64_t remaining_ = dataset().integer("count");
};

std::int64_t skipCardinality(const Dataset& dataset) {
  const std::int64_t available = inputCardinality(dataset);
  const std::int64_t count = dataset.integer("count");
  return available < 0 ? available : count < 0 ? 0 : std::max<std::int64_t>(available - count, 0);
}

} // namespace

StageDescriptor skipStage() {
  return {.op = "skip",
          .title = "Skip",
          .category = StageCategory::GroupAndOrder,
          .help = "Drops the first elements.",
          .parameters = {inputParameter(),
                         {.name = "count",
                          .type = ParameterType::Integer,
                          .help = "How many; -1 drops all.",
                          .initialText = "1"}},
          .flow = {.count = Count::Drops, .handling = Handling::Passes, .dependsOnPosition = true},
          .rawOps = "SkipDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = sameAsInput,
          .cardinality = skipCardinality,
          .iterate = iterateWith<SkipIterator>};
}

} // namespace millrace
