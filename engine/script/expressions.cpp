#include "engine/core/text.h"
#include "engine/function/control_flow.h"
#include "engine/function/listing_recorder.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/interpreter.h"
#include "engine/script/operators.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

constexpr int deepestEvaluation = 2500;

Value dictOf(const std::vector<Value>& entries) {
  auto dict = std::make_shared<Dict>();
  for (const Value& entry : entries) {
    dict->set(entry.items()[0], entry.items()[1]);
  }
  return dict;
}

/// Import can write out the others from their contents or their source.
bool needsRecipe(const Value& value) {
  if (const auto* sequence = value.as<Sequence>(); sequence != nullptr && sequence->recordType.empty()) {
    return false;
  }
  if (const auto* instance = value.as<Instance>(); instance != nullptr && !instance->type) {
    return false;
  }
  return value.object() != nullptr && !value.object()->recipe && value.as<Text>() == nullptr &&
         value.as<Dict>() == nullptr && value.as<Definition>() == nullptr && value.as<Unsupported>() == nullptr;
}

/// False for a call that only hands on what it was given or holds.
bool isMadeBy(const Value& callee, const Arguments& arguments, const Value& result) {
  const auto isResult = [&](const Value& value) { return value.isSameAs(result); };
  const auto* method = callee.as<BoundMethod>();
  if (method != nullptr &&
      (method->self.as<Dict>() != nullptr || method->self.typeName() == "list" || isResult(method->self))) {
    return false;
  }
  return (method != nullptr ? method->function : callee).as<UserFunction>() == nullptr &&
         std::none_of(arguments.positional.begin(), arguments.positional.end(), isResult);
}

Value chooseBetween(const Value& condition, const std::function<Value()>& whenTrue,
                    const std::function<Value()>& whenFalse) {
  if (!isSymbolic(condition)) {
    return isTruthy(condition) ? whenTrue() : whenFalse();
  }
  Value result =
      traceBranches(
          toOperand(condition), [&] { return std::vector{whenTrue()}; }, [&] { return std::vector{whenFalse()}; })
          .front();
  result.requireSupported();
  return result;
}

} // namespace

Value Interpreter::evaluate(const Syntax& expression) {
  Trace& trace = Trace::current();
  const ScopedValue position(trace.position,
                             expression.position.file != nullptr ? expression.position : trace.position);
  const ScopedValue depth(evaluationDepth_, evaluationDepth_ + 1);
  try {
    trace.spend();
    if (evaluationDepth_ > deepestEvaluation) {
      fail(ErrorCode::ResourceExhausted, "expressions are nested more than {} deep", deepestEvaluation);
    }
    Value value = compute(expression);
    if (ListingRecorder* recorder = ListingRecorder::current()) {
      recorder->noteExpression(expression.span, value);
    }
    const auto* missing = value.as<Unsupported>();
    return missing != nullptr && !missing->recipe && !expression.is(Kind::Name) ? quoted(expression, missing->reason)
                                                                                : value;
  } catch (Error& error) {
    error.locate(trace.position);
    // Inside a function, only calling what is unsupported is a fault: its name may merely be passed around.
    if (isSkippable(error) && (isOutsideStages() || expression.is(Kind::Attribute))) {
      return quoted(expression, error);
    }
    throw;
  }
}

Value Interpreter::quoted(const Syntax& expression, const Error& reason) {
  auto quote = std::make_shared<QuotedExpression>();
  quote->source = frame_->source;
  quote->syntax = &expression;
  quote->scope = newScope(globals_);
  for (const Syntax* name : freeNames(expression)) {
    Scope* holder = frame_->scope->find(name->text);
    // A global that is unsupported itself may be about to be reassigned, as in `x = x / 255`.
    if (holder != nullptr && (holder != globals_.get() || expression.kind < Kind::Function)) {
      quote->scope->variables[name->text] = holder->variables[name->text];
    }
  }
  auto value = std::make_shared<Unsupported>(reason);
  value->recipe = std::make_shared<Recipe>(Recipe{quote});
  return value;
}

Value Interpreter::compute(const Syntax& expression) {
  switch (expression.kind) {
  case Kind::Empty:
  case Kind::Constant:
    return expression.constant;
  case Kind::Name:
    return lookUp(expression.text);
  case Kind::Attribute:
    return evaluateAttribute(expression);
  case Kind::Subscript: {
    const Value container = evaluate(expression[0]);
    return getItem(container, evaluate(expression[1]));
  }
  case Kind::Slice:
    return Value::record(
        "slice",
        {{"start", evaluate(expression[0])}, {"stop", evaluate(expression[1])}, {"step", evaluate(expression[2])}});
  case Kind::Call:
    return evaluateCall(expression);
  case Kind::Unary:
    return unaryOperator(expression.text, evaluate(expression[0]));
  case Kind::Binary: {
    if (expression.text == "and" || expression.text == "or") {
      return evaluateLogical(expression);
    }
    const Value left = evaluate(expression[0]);
    return binaryOperator(expression.text, left, evaluate(expression[1]));
  }
  case Kind::Comparison:
    return evaluateComparison(expression);
  case Kind::Conditional:
    return chooseBetween(
        evaluate(expression[0]), [&] { return evaluate(expression[1]); }, [&] { return evaluate(expression[2]); });
  case Kind::List:
  case Kind::Tuple:
  case Kind::Set:
  case Kind::Dict:
  case Kind::Comprehension:
    return evaluateCollection(expression);
  case Kind::Format:
    return evaluateFormat(expression);
  case Kind::NamedValue: {
    Value value = evaluate(expression[1]);
    assign(expression[0], value);
    return value;
  }
  case Kind::Function:
    return define(expression);
  default:
    invalid("this expression is not allowed here");
  }
}

Value Interpreter::lookUp(const std::string& name) {
  if (Scope* holder = frame_->scope->find(name)) {
    const Value& value = holder->variables.find(name)->second;
    if (ListingRecorder* recorder = ListingRecorder::current(); recorder != nullptr && holder == globals_.get()) {
      recorder->noteGlobal(name, value);
    }
    return value;
  }
  if (name == "super") {
    return Value::function([this](const Arguments&) { return superObject(); });
  }
  if (library().findFunction(name) != nullptr) {
    return resolveLibraryName(name);
  }
  std::vector<std::string> known;
  for (const Scope* scope = frame_->scope.get(); scope != nullptr; scope = scope->parent.get()) {
    for (const auto& [other, value] : scope->variables) {
      known.push_back(other);
    }
  }
  return unsupportedValue(fmt::format("the name {} is not defined{}", name, suggestion(name, known)),
                          ErrorCode::NotFound);
}

Value Interpreter::evaluateAttribute(const Syntax& expression) {
  Value object = evaluate(expression[0]);
  // A stage's method on the result of an unsupported call, such as tfds.load, shows that the result is a dataset.
  const auto* missing = object.as<Unsupported>();
  const auto* quote = missing != nullptr && missing->recipe ? missing->recipe->callee.as<QuotedExpression>() : nullptr;
  const bool isResult =
      missing != nullptr && (quote == nullptr || quote->syntax->is(Kind::Call) || quote->syntax->is(Kind::Subscript));
  if (isResult && isOutsideStages() && findStage(expression.text) != nullptr &&
      library().findFunction("Dataset." + expression.text) != nullptr) {
    object = invoke("__dataset__", {object});
  }
  Value attribute = getAttribute(object, expression.text);
  if (ListingRecorder* recorder = ListingRecorder::current()) {
    recorder->noteAttribute(object, expression.text, attribute);
  }
  return attribute;
}

Value Interpreter::evaluateCall(const Syntax& call) {
  const Value callee = evaluate(call[0]);
  Arguments arguments;
  CallSite site{.scope = frame_->scope.get(), .statement = frame_->statement};
  for (const Syntax& argument : std::span(call.children).subspan(1)) {
    const bool isWrapped = argument.is(Kind::Keyword) || argument.is(Kind::Starred);
    const Value value = evaluate(isWrapped ? argument[0] : argument);
    if (!argument.is(Kind::Starred)) {
      if (isWrapped) {
        arguments.named.emplace_back(argument.text, value);
      } else {
        arguments.positional.push_back(value);
      }
      site.arguments.emplace_back(value, &argument);
      continue;
    }
    for (const Value& item : iterateValue(value)) {
      if (argument.text == "*") {
        arguments.positional.push_back(item);
      } else {
        arguments.named.emplace_back(item.toText(), getItem(value, item));
      }
    }
  }

  const ScopedValue current(callSite_, &site);
  const std::size_t seedsBefore = Trace::current().derivedSeeds.size();
  Value result = callee.call(arguments);
  // What was drawn from the global seed would differ if it were drawn again on its own.
  const bool repeats = Trace::current().derivedSeeds.size() == seedsBefore || result.as<DatasetValue>() != nullptr;
  if (repeats && isOutsideStages() && needsRecipe(result) && isMadeBy(callee, arguments, result)) {
    result.object()->recipe = std::make_shared<Recipe>(Recipe{callee, std::move(arguments)});
  }
  return result;
}

Value Interpreter::evaluateLogical(const Syntax& expression) {
  const Value left = evaluate(expression[0]);
  const auto first = [&] { return Value(left); };
  const auto second = [&] { return evaluate(expression[1]); };
  return expression.text == "and" ? chooseBetween(left, second, first) : chooseBetween(left, first, second);
}

Value Interpreter::evaluateComparison(const Syntax& expression) {
  Value left = evaluate(expression[0]);
  Value result = true;
  for (std::size_t i = 1; i < expression.children.size() && (isSymbolic(result) || isTruthy(result)); ++i) {
    const Value right = evaluate(expression[i][0]);
    const Value holds = compareValues(expression[i].text, std::exchange(left, right), right);
    result = isSymbolic(result) ? invoke("tf.logical_and", {result, holds}) : holds;
  }
  return result;
}

Value Interpreter::evaluateFormat(const Syntax& format) {
  auto result = std::make_shared<Text>("", Text::Kind::Str, format.span);
  for (const Syntax& part : format.children) {
    if (part.is(Kind::Constant)) {
      result->text += part.constant.toText();
      continue;
    }
    const Value value = evaluate(part[0]);
    if (result->text.empty()) {
      result->literal = value.as<Text>() != nullptr ? value.as<Text>()->literal : format.span;
    }
    result->text += formatValue(part.text == "r" ? Value(value.repr()) : value, evaluateFormat(part[1]).toText());
    requireItemCount(std::ssize(result->text));
  }
  return result;
}

Value Interpreter::evaluateCollection(const Syntax& expression) {
  std::vector<Value> items;
  if (expression.is(Kind::Comprehension)) {
    const ScopedValue inner(frame_->scope, newScope(frame_->scope));
    generate(expression, 1, items);
    return expression.text != "{"      ? Value::list(std::move(items))
           : expression[0].text == ":" ? dictOf(items)
                                       : makeSet(items);
  }
  for (const Syntax& item : expression.children) {
    if (!item.is(Kind::Starred)) {
      items.push_back(evaluate(item));
      continue;
    }
    const Value spread = evaluate(item[0]);
    for (const Value& part : iterateValue(spread)) {
      items.push_back(item.text == "*" ? part : Value::tuple({part, getItem(spread, part)}));
    }
  }
  if (expression.is(Kind::Dict) || expression.is(Kind::Set)) {
    return expression.is(Kind::Dict) ? dictOf(items) : makeSet(items);
  }
  return expression.is(Kind::List) ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

void Interpreter::generate(const Syntax& comprehension, std::size_t clause, std::vector<Value>& items) {
  if (clause == comprehension.children.size()) {
    items.push_back(evaluate(comprehension[0]));
  } else if (comprehension[clause].is(Kind::If)) {
    if (isTruthy(evaluate(comprehension[clause][0]))) {
      generate(comprehension, clause + 1, items);
    }
  } else {
    for (const Value& item : iterateValue(evaluate(comprehension[clause][1]))) {
      assign(comprehension[clause][0], item);
      generate(comprehension, clause + 1, items);
    }
  }
}

} // namespace millrace
