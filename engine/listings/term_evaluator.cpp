#include "engine/listings/term_evaluator.h"

#include "engine/function/control_flow.h"
#include "engine/function/term_code.h"
#include "engine/listings/listing_facts.h"
#include "engine/script/containers.h"

namespace millrace {

TermEvaluator::TermEvaluator() { interpreter_.globals().variables["tf"] = importModule("tensorflow"); }

void TermEvaluator::bindElement(const Listing& listing, const Value& element) {
  callWithElement(Value::function([&](const Arguments& arguments) {
                    for (std::size_t i = 0; i < listing.parameters.size(); ++i) {
                      bind(listing.parameters[i], arguments.positional.at(i));
                    }
                    return Value();
                  }),
                  element);
}

Value TermEvaluator::valueOf(const TermPtr& term) {
  if (const auto found = values_.find(term); found != values_.end()) {
    return found->second;
  }
  Value value = compute(*term);
  if (!term->isInBranch) {
    bind(term, value);
  }
  return value;
}

Value TermEvaluator::choose(const Term& select) {
  const auto side = [&](std::size_t index) {
    return [this, &select, index] { return std::vector{valueOf(select.operands[index])}; };
  };
  return traceBranches(toOperand(valueOf(select.operands[0])), side(1), side(2)).front();
}

Value TermEvaluator::compute(const Term& term) {
  using Kind = Term::Kind;
  if (!term.varies) {
    return deepCopy(term.value);
  }
  if (term.is(Kind::Select)) {
    return choose(term);
  }
  std::vector<Value> values;
  for (const TermPtr& operand : term.operands) {
    values.push_back(valueOf(operand));
  }
  const ScopedValue position(Trace::current().position, term.position);
  switch (term.kind) {
  case Kind::List:
    return Value::list(values);
  case Kind::Tuple: {
    Value tuple = Value::tuple(values);
    tuple.as<Sequence>()->fields = term.keywords;
    return tuple;
  }
  case Kind::Dict: {
    const auto dict = std::make_shared<Dict>();
    for (std::size_t i = 0; i < values.size(); i += 2) {
      dict->set(values[i], values[i + 1]);
    }
    return dict;
  }
  case Kind::Slice:
    return Value::record("slice", {{"start", values[0]}, {"stop", values[1]}, {"step", values[2]}});
  case Kind::Item:
    return getItem(values[0], values[1]);
  case Kind::Call: {
    if (term.function == &layerCall()) {
      // The layer's code is gone with its trace. Only the type of its result for a batch is asked for.
      const Operand rows = toOperand(values[1]);
      return emit({rows}, {term.spec->dtype, term.spec->shape.withInserted(0, rows.shape()[0])},
                  [](KernelCall&) -> Tensor { fail(ErrorCode::Internal, "a listed layer was run"); });
    }
    Arguments arguments{{values.begin(), values.end() - std::ssize(term.keywords)}};
    for (const std::string& keyword : term.keywords) {
      arguments.named.emplace_back(keyword, values[arguments.positional.size() + arguments.named.size()]);
    }
    return callFunction(*term.function, arguments);
  }
  case Kind::Code: {
    Variables holes;
    for (std::size_t i = 0; i < values.size(); ++i) {
      holes[holeFor(i)] = values[i];
    }
    return interpreter_.evaluateSnippet(interpreter_.parse("batched", term.code), std::move(holes));
  }
  default:
    fail(ErrorCode::Internal, "a parameter of a listing has no value");
  }
}

std::shared_ptr<const Function> functionOf(const Listing& listing, const ElementSpec& input) {
  requireSingleDraws(listing);
  if (std::ranges::count(termsOf(listing), &layerCall(), &Term::function) > 0) {
    unsupported("it calls a Keras layer");
  }
  TermEvaluator evaluator;
  return traceClosure({input},
                      [&](const std::vector<Value>& element) {
                        evaluator.bindElement(listing, element[0]);
                        for (const TermPtr& term : termsOf(listing)) {
                          if (!term->isInBranch) {
                            evaluator.valueOf(term);
                          }
                        }
                        return flattenElement(evaluator.valueOf(listing.result), ListsAre::Tuples);
                      })
      .function;
}

} // namespace millrace
