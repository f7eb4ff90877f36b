#include "engine/stages/pass_stream.h"
#include "engine/stages/stages.h"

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
      holding_.add(1, spare_.byteSize());
      buffer_.push_back(std::move(spare_));
    }
    if (buffer_.empty()) {
      return false;
    }
    std::swap(buffer_[random_.next() % buffer_.size()], buffer_.front());
    spare_ = std::exchange(out, std::move(buffer_.front()));
    buffer_.pop_front();
    holding_.add(-1, -out.byteSize());
    return true;
  }
  void transferFields(StateArchive& archive) override {
    archive(buffer_);
    for (std::size_t i = 0; archive.isRestoring() && i < buffer_.size(); ++i) {
      holding_.add(1, buffer_[i].byteSize());
    }
    random_.transfer(archive);
  }

  // -2, the whole input, wraps round to a size that is never reached.
  const std::size_t capacity_ = dataset().integer("buffer_size");
  PassStream random_{dataset(), state<PassCounter>(), dataset().flag("reshuffle_each_iteration", true)};
  std::deque<Element> buffer_;
  Element spare_;
  Holding holding_{meter().counters()};
};

std::int64_t shuffleCardinality(const Dataset& dataset) {
  const std::int64_t size = dataset.integer("buffer_size");
  if (size < 1 && size != unknownCardinality) {
    invalid("buffer_size must be at least 1, not {}", size);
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
          .traits = {.passesShardSearch = true, .isRandom = true},
          .define = sameAsInput,
          .cardinality = shuffleCardinality,
          .iterate = iterateWith<ShuffleIterator>,
          .makeState = stateWith<PassCounter>};
}

} // namespace millrace
