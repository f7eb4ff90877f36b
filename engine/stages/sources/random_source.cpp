#include "engine/stages/stages.h"
#include "engine/stages/transforms/pass_stream.h"

namespace millrace {

namespace {

class RandomIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    out.resetToSingle().setScalar<std::int64_t>(random_.next());
    return true;
  }
  void transferState(StateArchive& archive) override { random_.transfer(archive); }

  PassStream random_{dataset(), state<PassCounter>(), dataset().flag("rerandomize_each_iteration")};
};

} // namespace

StageParameter rerandomizeParameter() {
  return {"rerandomize_each_iteration", ParameterType::Flag, "None",
          "Draw new numbers on each pass. None means False."};
}

StageDescriptor randomStage() {
  return {.op = "random",
          .title = "Random numbers",
          .category = StageCategory::Source,
          .help = "An endless stream of random integers.",
          .functionNames = "tf.data.Dataset.random tf.data.experimental.RandomDataset",
          .parameters = {seedParameter(), rerandomizeParameter()},
          .flow = {.count = Count::Makes, .handling = Handling::Changes, .draws = true},
          .rawOps = "RandomDataset RandomDatasetV2",
          .define = [](StageCall&) { return ElementSpec::single(DType::Int64); },
          .cardinality = [](const Dataset&) { return infiniteCardinality; },
          .iterate = iterateWith<RandomIterator>,
          .makeState = stateWith<PassCounter>};
}

} // namespace millrace
