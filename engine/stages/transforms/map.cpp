#include "engine/stages/stages.h"
#include "engine/stages/transforms/element_wise.h"
#include "engine/stages/transforms/scalar_shortcut.h"

namespace millrace {

namespace {

class Mapper {
public:
  explicit Mapper(const IteratorContext& context) : function_(context, "map_func"), shortcut_(context, "map_func") {}

  bool operator()(Element& element, std::int64_t index) {
    if (const ScalarProgram* program = shortcut_.run(element, index)) {
      program->storeResults(element.components);
    } else {
      function_.transform(element, index);
    }
    return true;
  }
  ScalarShortcut& shortcut() { return shortcut_; }

private:
  FunctionCaller function_;
  ScalarShortcut shortcut_;
};

class MapIterator final : public UnaryIterator, public NumberRuns {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    // A failed input element takes its number too, as it does in a parallel map.
    const std::int64_t index = index_++;
    return input().next(out) && mapper_(out, index);
  }
  bool canGiveRuns() override { return mapper_.shortcut().joinRunsOf(input()); }
  std::span<std::uint64_t> nextRun(std::span<std::uint64_t> words) override {
    return mapper_.shortcut().nextRun(*this, words, [&](auto run, auto results) {
      index_ += std::ssize(run);
      return std::ranges::copy(results, run.begin()).out - run.begin();
    });
  }
  void transferFields(StateArchive& archive) override { archive(index_); }

  Mapper mapper_{context()};
  std::int64_t index_ = 0;
};

ElementSpec defineMap(StageCall& stage) {
  if (stage.known("synchronous") == 1 && stage.call().has("num_parallel_calls")) {
    invalid("a synchronous map cannot have num_parallel_calls");
  }
  return stage.bindFunction("map_func");
}

} // namespace

StageDescriptor mapStage() {
  return {.op = "map",
          .title = "Map",
          .category = StageCategory::Transform,
          .help = "Applies a function to each element.",
          .parameters = {inputParameter(),
                         functionParameter(
                             "map_func", "Takes the parts of an element and returns the new element.",
                             "def transform(*element):\n    return element if len(element) > 1 else element[0]"),
                         parallelCallsParameter(),
                         deterministicParameter(),
                         {"synchronous", ParameterType::Flag, "None",
                          "True keeps TensorFlow from making this map parallel."}},
          .flow = {.count = Count::Keeps, .handling = Handling::Changes},
          .rawOps = "MapDataset ParallelMapDataset ParallelMapDatasetV2",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = defineMap,
          .cardinality = inputCardinality,
          .iterate = iterateElementWise<MapIterator>,
          .makeTransform = [](const IteratorContext& context) -> Transform { return Mapper(context); }};
}

} // namespace millrace
