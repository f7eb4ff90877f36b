#include "engine/stages/stages.h"

namespace millrace {

namespace {

class TakeIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    if (remaining_ == 0) {
      // Stops any work that goes on in the background.
      input_ = nullptr;
      return false;
    }
    if (!input_->next(out)) {
      return false;
    }
    remaining_ -= remaining_ > 0 ? 1 : 0;
    return true;
  }
  void transferState(StateArchive& archive) override {
    archive.transferUnbounded(remaining_);
    transferInput(archive, input_);
    archive.require(input_ || remaining_ == 0);
  }

  std::int64_t remaining_ = dataset().integer("count");
  IteratorPtr input_ = remaining_ == 0 ? nullptr : openInput();
};

std::int64_t takeCardinality(const Dataset& dataset) {
  const std::int64_t available = inputCardinality(dataset);
  const std::int64_t count = dataset.integer("count");
  return count < 0 || available == unknownCardinality ? available
         : available == infiniteCardinality           ? count
                                                      : std::min(count, available);
}

} // namespace

StageDescriptor takeStage() {
  return {
      .op = "take",
      .title = "Take",
      .category = StageCategory::GroupAndOrder,
      .help = "Keeps only the first elements.",
      .parameters =
          {inputParameter(),
           {.name = "count", .type = ParameterType::Integer, .help = "How many; -1 keeps all.", .initialText = "100"}},
      .flow = {.count = Count::Cuts, .handling = Handling::Passes, .sizeArgument = "count", .dependsOnPosition = true},
      .rawOps = "TakeDataset",
      .traits = {.passesShardSearch = true, .passesSlackSearch = true},
      .define = sameAsInput,
      .cardinality = takeCardinality,
      .iterate = iterateWith<TakeIterator>};
}

} // namespace millrace
