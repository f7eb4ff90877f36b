#include "engine/stages/stages.h"

namespace millrace {

namespace {

template <bool StopsAtFirstFailure> class PredicateIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    while (input().next(out)) {
      const Tensor& verdict = predicate_.inspect(out, index_++);
      if (verdict.size() != 1) {
        invalid("predicate must return one bool, but it returned {}", verdict.describe());
      }
      if (*verdict.data<bool>()) {
        return true;
      }
      if (StopsAtFirstFailure) {
        break;
      }
    }
    return false;
  }
  void transferFields(StateArchive& archive) override { archive(index_); }

  FunctionCaller predicate_{context(), "predicate"};
  std::int64_t index_ = 0;
};

ElementSpec definePredicate(StageCall& call) {
  call.bindScalarFunction("predicate", DType::Bool);
  return call.input();
}

StageParameter predicateParameter() {
  return functionParameter("predicate", "Takes the parts of an element and returns one bool.",
                           "def keep(*element):\n    return True");
}

} // namespace

StageDescriptor filterStage() {
  return {.op = "filter",
          .title = "Filter",
          .category = StageCategory::Transform,
          .help = "Keeps the elements for which a function is true.",
          .parameters = {inputParameter(), predicateParameter()},
          .traits = {.passesShardSearch = true},
          .define = definePredicate,
          .iterate = iterateWith<PredicateIterator<false>>};
}

StageDescriptor takeWhileStage() {
  return {.op = "take_while",
          .title = "Take while",
          .category = StageCategory::GroupAndOrder,
          .help = "Ends at the first element for which a function is false.",
          .parameters = {inputParameter(), predicateParameter()},
          .define = definePredicate,
          .iterate = iterateWith<PredicateIterator<true>>};
}

} // namespace millrace
