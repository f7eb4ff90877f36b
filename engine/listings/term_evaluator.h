#pragma once

#include "engine/function/listing.h"
#include "engine/script/interpreter.h"

namespace millrace {

/// Traces terms again, each once, into the function that is being built.
class TermEvaluator {
public:
  TermEvaluator();

  void bind(const TermPtr& term, const Value& value) { values_[term] = value; }
  /// Binds a listing's parameters to the parts of an element.
  void bindElement(const Listing& listing, const Value& element);
  Value valueOf(const TermPtr& term);
  /// Traces a term that is not kept.
  Value compute(const Term& term);

private:
  Value choose(const Term& select);

  Interpreter interpreter_{"batched"};
  std::map<TermPtr, Value> values_;
};

/// The function that a listing stands for, given elements of `input`. There must be a PipelineTrace.
std::shared_ptr<const Function> functionOf(const Listing& listing, const ElementSpec& input);

} // namespace millrace
