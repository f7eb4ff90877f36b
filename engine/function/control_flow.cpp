#include "engine/function/control_flow.h"

#include "engine/core/draw_key.h"
#include "engine/core/philox.h"
#include "engine/function/listing_recorder.h"

namespace millrace {

namespace {

Purity purityOf(const Closure& first, const Closure& second) {
  const auto asserts = [](const Closure& closure) {
    return std::any_of(closure.function->nodes.begin(), closure.function->nodes.end(),
                       [](const Node& node) { return node.purity == Purity::Asserts; });
  };
  return asserts(first) || asserts(second) ? Purity::Asserts : Purity::Fresh;
}

std::vector<Operand> withCaptures(std::vector<Operand> operands, const Closure& first, const Closure& second) {
  operands.insert(operands.end(), first.captures.begin(), first.captures.end());
  operands.insert(operands.end(), second.captures.begin(), second.captures.end());
  return operands;
}

bool isSameConstant(const Value& a, const Value& b) {
  return a.isSameAs(b) || (a.as<Text>() != nullptr && b.as<Text>() != nullptr && a.toText() == b.toText());
}

FlatElement flattenIn(GraphBuilder& builder, const Value& value, const ElementSpec* hint) {
  const GraphBuilder::Scope scope(builder);
  return flattenElement(value, ListsAre::Tuples, hint);
}

} // namespace

std::vector<Value> traceBranches(const Operand& condition, const Branch& whenTrue, const Branch& whenFalse) {
  if (condition.dtype() >= DType::String || (condition.shape().isFullyKnown() && condition.shape().count() != 1)) {
    invalid("a condition must be one bool, not {} {}; use tf.where, tf.reduce_any or tf.reduce_all", condition.dtype(),
            condition.shape());
  }
  if (const Tensor* known = condition.constant()) {
    return known->number() != 0 ? whenTrue() : whenFalse();
  }
  std::array<GraphBuilder, 2> builders;
  const auto traceIn = [](GraphBuilder& builder, const Branch& branch) {
    const GraphBuilder::Scope scope(builder);
    ListingRecorder* recorder = ListingRecorder::current();
    return recorder != nullptr ? recorder->inBranch(branch) : branch();
  };
  std::vector<Value> merged = traceIn(builders[0], whenTrue);
  const std::vector<Value> others = traceIn(builders[1], whenFalse);

  std::array<std::vector<Operand>, 2> results;
  std::vector<ElementSpec> specs;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < merged.size(); ++i) {
    if (isSameConstant(merged[i], others[i])) {
      continue;
    }
    try {
      FlatElement first = flattenIn(builders[0], merged[i], nullptr);
      const FlatElement second = flattenIn(builders[1], others[i], &first.spec);
      if (!first.spec.relaxedWith(second.spec)) {
        first = flattenIn(builders[0], merged[i], &second.spec);
      }
      const auto spec = first.spec.relaxedWith(second.spec);
      if (!spec) {
        invalid("both branches must give the same types, but one gives {} and the other {}", first.spec.toString(),
                second.spec.toString());
      }
      results[0].insert(results[0].end(), first.operands.begin(), first.operands.end());
      results[1].insert(results[1].end(), second.operands.begin(), second.operands.end());
      specs.push_back(*spec);
      positions.push_back(i);
    } catch (Error& error) {
      error.locate(Trace::current().position);
      merged[i] = std::make_shared<Unsupported>(error);
    }
  }

  const ElementSpec spec = ElementSpec::tupleOf(specs);
  const Closure first = builders[0].finish(results[0], spec);
  const Closure second = builders[1].finish(results[1], spec);
  const Kernel kernel = [yes = first.function, no = second.function](KernelCall& in) {
    const bool holds = in[0].number() != 0;
    const Function& chosen = holds ? *yes : *no;
    const std::vector<Tensor> captured =
        in.takeRange(holds ? 1 : 1 + yes->captureSlots.size(), chosen.captureSlots.size());
    std::vector<Tensor> values;
    Evaluator(chosen, captured).transform(values, in.evaluation());
    std::move(values.begin(), values.end(), &in.output());
  };
  const Value outputs = packElement(
      spec, emitMany(withCaptures({condition}, first, second), carrierSpecs(spec), kernel, purityOf(first, second)));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (ListingRecorder* recorder = ListingRecorder::current()) {
      recorder->noteChoice(condition, merged[positions[i]], others[positions[i]], outputs.items()[i]);
    }
    merged[positions[i]] = outputs.items()[i];
  }
  return merged;
}

Value traceLoop(const Value& initial, const LoopStep& condition, const LoopStep& body) {
  FlatElement state = flattenElement(initial, ListsAre::Tuples);
  Closure step;
  for (std::string before; before != state.spec.toString();) {
    before = state.spec.toString();
    step = traceClosure({state.spec}, [&](const std::vector<Value>& values) {
      return flattenElement(body(values[0]), ListsAre::Tuples, &state.spec);
    });
    const auto relaxed = state.spec.relaxedWith(step.function->resultSpec);
    if (!relaxed) {
      invalid("a loop must keep the types of its variables, but {} becomes {}", before,
              step.function->resultSpec.toString());
    }
    state.spec = *relaxed;
  }
  const Closure test = traceClosure({state.spec}, [&](const std::vector<Value>& values) {
    return flattenElement(toOperand(condition(values[0])), ListsAre::Tuples);
  });

  const Kernel kernel = [test = test.function, step = step.function](KernelCall& in) {
    std::vector<Tensor> values = in.takeRange(0, step->parameterCount);
    const std::vector<Tensor> testCaptures = in.takeRange(values.size(), test->captureSlots.size());
    const std::vector<Tensor> stepCaptures =
        in.takeRange(values.size() + testCaptures.size(), step->captureSlots.size());
    Evaluator tester(*test, testCaptures);
    Evaluator stepper(*step, stepCaptures);
    for (Evaluation round = in.evaluation(); tester.inspect(values, round).number() != 0;
         round.randomKey = keyOfOtherPass(round.randomKey, 1)) {
      checkStop(*round.stop);
      stepper.transform(values, round);
    }
    std::move(values.begin(), values.end(), &in.output());
  };
  return packElement(state.spec, emitMany(withCaptures(state.operands, test, step), carrierSpecs(state.spec), kernel,
                                          purityOf(test, step)));
}

} // namespace millrace
