#include "engine/stages/stages.h"
#include "engine/stages/transforms/pass_stream.h"
#include <cmath>

namespace millrace {

namespace {

class ShuffleIterator final : public UnaryIterator {
public:
  explicit ShuffleIterator(const IteratorContext& context) : UnaryIterator(context) {
    meter().counters().bufferCapacity = std::max<std::int64_t>(dataset().integer("buffer_size"), 0);
  }

private:
  bool produce(Element& out) override {
    while (buffer_.size() < capacity_ && input().next(spare_)) {
      buffer_.push_back(std::move(spare_));
      noteChange();
    }
    if (buffer_.empty()) {
      return false;
    }
    std::swap(buffer_[random_.next() % buffer_.size()], buffer_.front());
    spare_ = std::exchange(out, std::move(buffer_.front()));
    buffer_.pop_front();
    noteChange();
    return true;
  }
  /// Weighing every element would cost a tenth of a shuffle of short lines, so a large buffer's size comes from a
  /// sample.
  void noteChange() {
    constexpr std::int64_t interval = 61;
    ++changes_;
    if (changes_ > 4 * interval && changes_ % interval != 0 && !buffer_.empty()) {
      return;
    }
    if (!buffer_.empty()) {
      meanBytes_ += (static_cast<double>(buffer_.back().byteSize()) - meanBytes_) / static_cast<double>(++weighed_);
    }
    const std::int64_t bytes = std::llround(meanBytes_ * static_cast<double>(buffer_.size()));
    holding_.add(std::ssize(buffer_) - std::exchange(shownElements_, std::ssize(buffer_)),
                 bytes - std::exchange(shownBytes_, bytes));
  }
  void transferFields(StateArchive& archive) override {
    archive.transferFitting(buffer_, dataset().spec());

    random_.transfer(archive);
  }

  // -2, the whole input, wraps round to a size that is never reached.
  const std::size_t capacity_ = dataset().integer("buffer_size");
  PassStream random_{dataset(), state<PassCounter>(), dataset().flag("reshuffle_each_iteration", true)};
  std::deque<Element> buffer_;
  Element spare_;
  Holding holding_{meter().counters()};
  std::int64_t changes_ = 0;
  std::int64_t weighed_ = 0;
  double meanBytes_ = 0;
  std::int64_t shownElements_ = 0;
  std::int64_t shownBytes_ = 0;
};

std::int64_t shuffleCardinality(const Dataset& dataset) {
  const std::int64_t size = dataset.integer("buffer_size");
  if (size < 1 && size != unknownCardinality) {
    refuseArgument("buffer_size", fmt::format("must be at least 1, not {}", size));
  }
  if (size < 1 && inputCardinality(dataset) == infiniteCardinality) {
    invalid("an endless dataset cannot be shuffled whole");
  }
  return inputCardinality(dataset);
}

} // namespace

StageDescriptor shuffleStage() {
  return {.op = "shuffle",
          .title = "Shuffle",
          .category = StageCategory::GroupAndOrder,
          .help = "Draws elements at random from a buffer.",
          .parameters = {inputParameter(),
                         {.name = "buffer_size",
                          .type = ParameterType::Integer,
                          .help = "Elements to choose among; -2 holds the whole input.",
                          .initialText = "1024"},
                         seedParameter(),
                         {"reshuffle_each_iteration", ParameterType::Flag, "True", "Use a new order on each pass."}},
          .flow = {.count = Count::Keeps,
                   .handling = Handling::Passes,
                   .order = Order::Shuffles,
                   .buffering = Buffering::Some,
                   .draws = true},
          .rawOps = "ShuffleDataset ShuffleDatasetV2 ShuffleDatasetV3",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = sameAsInput,
          .cardinality = shuffleCardinality,
          .iterate = iterateWith<ShuffleIterator>,
          .makeState = stateWith<PassCounter>};
}

} // namespace millrace
