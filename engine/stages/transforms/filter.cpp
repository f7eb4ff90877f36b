#include "engine/runtime/op_names.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/drought.h"
#include "engine/stages/transforms/element_wise.h"
#include "engine/stages/transforms/scalar_shortcut.h"

namespace millrace {

namespace {

class Predicate {
public:
  explicit Predicate(const IteratorContext& context)
      : function_(context, "predicate"), shortcut_(context, "predicate"),
        statistics_(isOp(*context.dataset, ops::filter) ? context.run->statistics() : nullptr),
        stage_(context.dataset->identity().name) {}

  bool operator()(const Element& element, std::int64_t index) {
    const ScalarProgram* program = shortcut_.run(element, index);
    return program != nullptr ? program->firstResultHolds() : call(element, index);
  }
  ScalarShortcut& shortcut() { return shortcut_; }

private:
  bool call(const Element& element, std::int64_t index) {
    const Tensor& verdict = function_.inspect(element, index);
    if (verdict.size() != 1) {
      invalid("predicate must return one bool, but it returned {}", verdict.describe());
    }
    const bool keeps = *verdict.data<bool>();
    if (statistics_ != nullptr) {
      statistics_->addToTotal(stage_ + (keeps ? "::filtered_elements" : "::dropped_elements"), 1);
    }
    return keeps;
  }

  FunctionCaller function_;
  ScalarShortcut shortcut_;
  StatsAggregator* statistics_;
  const std::string& stage_;
};

template <bool StopsAtFirstFailure> class PredicateIterator final : public UnaryIterator, public NumberRuns {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    while (!drought_.hasFailed() && input().next(out)) {
      if (predicate_(out, index_++)) {
        drought_.noteElement();
        return true;
      }
      if (StopsAtFirstFailure) {
        break;
      }
      drought_.noteDrop(context(), Drought::Kind::Rejected);
    }
    return false;
  }
  bool canGiveRuns() override { return !StopsAtFirstFailure && predicate_.shortcut().joinRunsOf(input()); }
  std::span<std::uint64_t> nextRun(std::span<std::uint64_t> words) override {
    return predicate_.shortcut().nextRun(*this, words, [&](auto run, auto verdicts) {
      index_ += std::ssize(run);
      std::int64_t kept = 0;
      for (std::size_t i = 0; i < run.size(); ++i) {
        run[kept] = run[i];
        kept += fromWord<bool>(verdicts[i]) ? 1 : 0;
      }
      return kept;
    });
  }
  void transferFields(StateArchive& archive) override { archive(index_); }

  Predicate predicate_{context()};
  std::int64_t index_ = 0;
  Drought drought_;
};

Transform filterTransform(const IteratorContext& context) {
  return [&context, predicate = Predicate(context),
          drought = &static_cast<Drought&>(context.run->stateOf(*context.dataset))](Element& element,
                                                                                    std::int64_t index) mutable {
    if (predicate(element, index)) {
      drought->noteElement();
      return true;
    }
    drought->noteDrop(context, Drought::Kind::Rejected);
    return false;
  };
}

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
          .flow = {.count = Count::Drops, .handling = Handling::Inspects},
          .rawOps = "FilterDataset ParallelFilterDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = definePredicate,
          .iterate = iterateElementWise<PredicateIterator<false>>,
          .makeState = stateWith<Drought>,
          .makeTransform = filterTransform};
}

StageDescriptor takeWhileStage() {
  return {.op = "take_while",
          .title = "Take while",
          .category = StageCategory::GroupAndOrder,
          .help = "Ends at the first element for which a function is false.",
          .parameters = {inputParameter(), predicateParameter()},
          .flow = {.count = Count::Cuts, .handling = Handling::Inspects, .dependsOnPosition = true},
          .rawOps = "TakeWhileDataset",
          .traits = {.version1Transformation = "take_while"},
          .define = definePredicate,
          .iterate = iterateWith<PredicateIterator<true>>};
}

} // namespace millrace
