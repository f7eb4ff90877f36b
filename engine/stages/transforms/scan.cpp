#include "engine/runtime/spec_check.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

class ScanIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    if (!input().next(out)) {
      return false;
    }
    out.components.insert(out.components.begin(), state_.begin(), state_.end());
    function_.transform(out, index_++);
    const auto stateEnd = out.components.begin() + std::ssize(state_);
    std::move(out.components.begin(), stateEnd, state_.begin());
    out.components.erase(out.components.begin(), stateEnd);
    return true;
  }
  void transferFields(StateArchive& archive) override {
    archive(state_, index_);
    if (archive.isRestoring() && !isElementOf(dataset().function("scan_func").resultSpec.child(0), state_)) {
      // No call has succeeded yet, and the initial state may have other shapes than any later one.
      const std::vector<Tensor>& initial = dataset().tensors("initial_state");
      archive.require(std::ranges::equal(state_, initial, {}, &Tensor::describe, &Tensor::describe));
      state_ = initial;
    }
  }

  FunctionCaller function_{context(), "scan_func"};
  std::vector<Tensor> state_ = dataset().tensors("initial_state");
  std::int64_t index_ = 0;
};

ElementSpec defineScan(StageCall& stage) {
  FlatElement state = flattenElement(stage.call()["initial_state"], ListsAre::Tensors);
  stage.bindElement("initial_state", state);
  Closure step;
  for (std::string before; before != state.spec.toString();) {
    before = state.spec.toString();
    step = traceClosure({state.spec, stage.input()}, [&](const std::vector<Value>& values) {
      const Value result = stage.call()["scan_func"].call({values});
      if (result.as<Sequence>() == nullptr || result.items().size() != 2) {
        result.failOnType("a pair of the new state and the output from scan_func");
      }
      return flattenElement(Value::tuple(result.items()), ListsAre::Tensors);
    });
    const ElementSpec after = step.function->resultSpec.child(0);
    const auto relaxed = state.spec.relaxedWith(after);
    if (!relaxed) {
      invalid("the state must keep its types, but {} becomes {}", before, after.toString());
    }
    state.spec = *relaxed;
  }
  return stage.bindClosure("scan_func", step).child(1);
}

} // namespace

StageDescriptor scanStage() {
  return {.op = "scan",
          .title = "Scan",
          .category = StageCategory::Transform,
          .help = "A map that carries a state from one element to the next.",
          .parameters = {inputParameter(),
                         {.name = "initial_state",
                          .type = ParameterType::Expression,
                          .help = "The state before the first element.",
                          .initialText = "0"},
                         functionParameter("scan_func",
                                           "Takes the state and an element, and returns the new state and the output.",
                                           "lambda count, element: (count + 1, element)")},
          .flow = {.count = Count::Keeps, .handling = Handling::Changes, .dependsOnPosition = true, .canFail = true},
          .rawOps = "ScanDataset",
          .traits = {.version1Transformation = "scan"},
          .define = defineScan,
          .cardinality = inputCardinality,
          .iterate = iterateWith<ScanIterator>};
}

} // namespace millrace
