#include "engine/core/text.h"
#include "engine/function/control_flow.h"
#include "engine/function/listing_recorder.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/interpreter.h"
#include "engine/script/operators.h"
#include "engine/script/outside_code.h"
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
  // An iterator that was given has been used up, and np.float32 cannot be written as a dtype.
  return (method != nullptr ? method->function : callee).as<UserFunction>() == nullptr && callee.object() != nullptr &&
         std::ranges::none_of(arguments.positional, isResult) && std::ranges::none_of(arguments.positional, isUsedUp);
}

/// With the arguments as they are now.
std::shared_ptr<Recipe> recipeOf(const Value& callee, Arguments arguments) {
  const auto keep = [](Value& value) { value = value.as<Instance>() != nullptr ? value : snapshotOf(value); };
  std::ranges::for_each(arguments.positional, keep);
  std::ranges::for_each(arguments.named, keep, &std::pair<std::string, Value>::second);
  const auto* method = callee.as<BoundMethod>();
  return std::make_shared<Recipe>(
      Recipe{method != nullptr && isNumpy(method->self) ? snapshotOf(callee) : callee, std::move(arguments)});
}

/// Marks the seed of a stage that would draw it from a state that is not known, so that import cannot lose the fault.
void markUnknownSeed(const Value& callee, Arguments& arguments) {
  const Trace& trace = Trace::current();
  if (trace.unknownStates.empty() || trace.graph != nullptr || callee.as<Unsupported>() != nullptr) {
    return;
  }
  const std::string name = outsideNameOf(callee);
  const StageDescriptor* stage =
      name.find("Dataset.") != std::string::npos ? findStage(name.substr(name.rfind('.') + 1)) : nullptr;
  const StageParameter* seed = stage != nullptr ? stage->findParameter("seed") : nullptr;
  const auto named = [&](std::string_view wanted) {
    return std::ranges::find(arguments.named, wanted, &std::pair<std::string, Value>::first);
  };
  if (seed == nullptr || (named("shuffle") != arguments.named.end() && named("shuffle")->second.isSameAs(false))) {
    return;
  }
  const std::size_t position = seed - stage->parameters.data() - (callee.as<BoundMethod>() != nullptr ? 1 : 0);
  Value* given = position < arguments.positional.size()   ? &arguments.positional[position]
                 : named("seed") != arguments.named.end() ? &named("seed")->second
                                                          : nullptr;
  auto unknown = trace.unknownStates.find({Ambient::GlobalSeed, ""});
  if (unknown == trace.unknownStates.end() && (given == nullptr || given->isNone())) {
    unknown = trace.unknownStates.find({Ambient::DerivedSeeds, ""});
  }
  if (unknown != trace.unknownStates.end()) {
    (given != nullptr ? *given : arguments.named.emplace_back("seed", Value()).second) =
        std::make_shared<Unsupported>(unknown->second);
  }
}

/// Whether a failure can leave parts of it unevaluated.
bool evaluatesLazily(const Syntax& expression) {
  const auto isSpread = [](const Syntax& part) { return part.is(Syntax::Kind::Starred); };
  return expression.is(Syntax::Kind::Conditional) || expression.is(Syntax::Kind::Comprehension) ||
         (expression.is(Syntax::Kind::Binary) && (expression.text == "and" || expression.text == "or")) ||
         (expression.is(Syntax::Kind::Comparison) && expression.children.size() > 2) ||
         expression.is(Syntax::Kind::Format) || std::ranges::any_of(expression.children, isSpread);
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
    return missing != nullptr && !missing->recipe && !expression.is(Kind::Name) ? quoted(expression, *missing) : value;
  } catch (Error& error) {
    error.locate(trace.position);
    // Inside a function, only calling what is unsupported is a fault: its name may merely be passed around.
    const bool isName = expression.is(Kind::Attribute) && error.code == ErrorCode::Unimplemented;
    if (!isSkippable(error) || !(isOutsideStages() || isName)) {
      throw;
    }
    Unsupported result(error);
    Effects::describeResult(result, expression, expression, *frame_->scope);
    Value value = quoted(expression, result);
    if (evaluatesLazily(expression)) {
      forget(expression, error);
    }
    return value;
  }
}

Value Interpreter::quoted(const Syntax& expression, const Unsupported& value) {
  if (!frame_->gap && isOutsideStages()) {
    frame_->gap = value.reason;
  }
  auto quote = std::make_shared<QuotedExpression>();
  quote->source = frame_->source;
  quote->syntax = &expression;
  quote->scope = newScope(globals_);
  for (const Syntax* name : freeNames(expression)) {
    Scope* holder = frame_->scope->find(name->text);
    // A global that is unsupported itself may be about to be reassigned, as in `x = x / 255`.
    if (holder != nullptr && (holder != globals_.get() || expression.kind < Kind::Function)) {
      const Value& held = quote->scope->variables[name->text] = holder->variables[name->text];
      if (isChangeable(held)) {
        quotedIn_.emplace(held.object(), std::pair(quote->scope, name->text));
      }
    }
  }
  auto result = std::make_shared<Unsupported>(value);
  result->recipe = std::make_shared<Recipe>(Recipe{quote});
  return result;
}

Value Interpreter::compute(const Syntax& expression) {
  switch (expression.kind) {
  case Kind::Empty:
    return {};
  case Kind::Constant:
    if (!expression.text.empty()) {
      unsupported("{} is not a float or an integer that fits in 64 bits", expression.text);
    }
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
    return evaluateCollection(expression);
  case Kind::Comprehension:
    return evaluateComprehension(expression);
  case Kind::Format:
    return evaluateFormat(expression);
  case Kind::NamedValue: {
    Value value = evaluate(expression[1]);
    std::shared_ptr<Scope> holder = frame_->scope;
    while (holder->isComprehension) {
      holder = holder->parent;
    }
    const ScopedValue outer(frame_->scope, holder);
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
  if (isPythonBuiltin(name)) {
    Value builtin = unsupportedValue(name + " is not supported");
    builtin.as<Unsupported>()->origin = name;
    return builtin;
  }
  std::vector<std::string> known;
  for (const Scope* scope = frame_->scope.get(); scope != nullptr; scope = scope->parent.get()) {
    for (const auto& [other, value] : scope->variables) {
      known.push_back(other);
    }
  }
  const std::string message = fmt::format("the name {} is not defined{}", name, suggestion(name, known));
  if (isOutsideStages() && !Trace::current().unknownStates.contains({Ambient::GlobalNames, ""}) &&
      isHandled(PythonError({ErrorCode::NotFound, message}, "NameError"))) {
    raisePython("NameError", message, ErrorCode::NotFound);
  }
  return unsupportedValue(message, ErrorCode::NotFound);
}

Value Interpreter::evaluateAttribute(const Syntax& expression) {
  Value object = evaluate(expression[0]);
  if (const auto* missing = object.as<Unsupported>()) {
    const auto* quote = missing->recipe ? missing->recipe->callee.as<QuotedExpression>() : nullptr;
    const bool isResult = quote == nullptr || quote->syntax->is(Kind::Call) || quote->syntax->is(Kind::Subscript);
    // Other things have `shuffle` and `map` too. So it must come from such as tfds.load, or the method must be telling.
    const bool isDataset = OutsideName(missing->origin).mayGiveDataset() || expression.text == "prefetch" ||
                           expression.text == "padded_batch" || expression.text == "interleave" ||
                           (expression.text == "batch" && missing->origin.ends_with("shuffle"));
    if (!isResult || !isDataset || !isOutsideStages() || findStage(expression.text) == nullptr ||
        library().findFunction("Dataset." + expression.text) == nullptr) {
      return unknownMember(object, expression.text, missing->reason);
    }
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
  markUnknownSeed(callee, arguments);
  // TensorFlow 1's `app.run()` looks for the script's `main`.
  if (callee.as<LibraryFunction>() != nullptr && callee.repr() == "absl.app.run" && call.children.size() == 1) {
    arguments.positional.push_back(lookUp("main"));
  }
  if (callee.as<Unsupported>() != nullptr && isOutsideStages()) {
    noteConsumer(call[0], arguments);
  }
  Value result = callOrSkip(call, callee, arguments);
  // What was drawn from the global seed would differ if it were drawn again on its own.
  const bool repeats = Trace::current().derivedSeeds.size() == seedsBefore || result.as<DatasetValue>() != nullptr;
  if (repeats && isOutsideStages() && needsRecipe(result) && isMadeBy(callee, arguments, result)) {
    result.object()->recipe = result.as<DatasetValue>() != nullptr
                                  ? std::make_shared<Recipe>(Recipe{callee, std::move(arguments)})
                                  : recipeOf(callee, std::move(arguments));
  }
  return result;
}

void Interpreter::noteConsumer(const Syntax& callee, const Arguments& arguments) {
  const auto given = [&](std::size_t position, std::string_view name) {
    const auto named = std::ranges::find(arguments.named, name, &std::pair<std::string, Value>::first);
    return named != arguments.named.end()           ? named->second
           : position < arguments.positional.size() ? arguments.positional[position]
                                                    : Value();
  };
  if (callee.is(Kind::Attribute) && callee.text == "adapt") {
    adapted_.push_back(given(0, "data"));
  }
  const FitCall call{given(0, "x"), given(7, "validation_data"), given(3, "epochs"), given(12, "steps_per_epoch")};
  // Other libraries have a `fit` too, so a value that is not known counts only among Keras's other arguments.
  const bool mayBeDataset = call.train.as<Unsupported>() != nullptr && given(1, "y").isNone() &&
                            !(call.epochs.isNone() && call.validation.isNone());
  if (callee.is(Kind::Attribute) && callee.text == "fit" && fit_.train.isNone() &&
      (call.train.as<DatasetValue>() != nullptr || mayBeDataset)) {
    fit_ = call;
  }
}

Value Interpreter::callOrSkip(const Syntax& call, const Value& callee, const Arguments& arguments) {
  try {
    // NumPy's dtypes make scalars.
    return callee.get<DType>() != nullptr && arguments.positional.size() == 1
               ? invoke("np.array", {arguments.positional[0], callee})
               : callee.call(arguments);
  } catch (Error& error) {
    error.locate(Trace::current().position);
    if (!isOutsideStages() || !isSkippable(error)) {
      throw;
    }
    // A function of the script that has started has seen to its own rest.
    const auto* method = callee.as<BoundMethod>();
    const auto* function = (method != nullptr ? method->function : callee).as<UserFunction>();
    if (function == nullptr || containsSyntax((*function->syntax)[1], Kind::Yield)) {
      effectsOf(error).addCall(callee, arguments);
    }
    auto result = std::make_shared<Unsupported>(error);
    result->origin = outsideNameOf(callee);
    Effects::describeResult(*result, call, call, *frame_->scope);
    return result;
  }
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
    result->text += formatValue(part.text == "r"   ? Value(reprText(value))
                                : part.text == "s" ? Value(displayText(value))
                                                   : value,
                                evaluateFormat(part[1]).toText());
    requireItemCount(std::ssize(result->text));
  }
  return result;
}

Value Interpreter::evaluateCollection(const Syntax& expression) {
  std::vector<Value> items;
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

Value Interpreter::evaluateComprehension(const Syntax& comprehension) {
  std::vector<std::pair<std::size_t, NextItem>> loops = {{1, stepThrough(evaluate(comprehension[1][1]))}};
  const auto scope = newScope(frame_->scope->isClassBody ? frame_->scope->parent : frame_->scope);
  scope->isComprehension = true;
  if (comprehension.text != "(") {
    const ScopedValue inner(frame_->scope, scope);
    std::vector<Value> items = remainingItems([&] { return generate(comprehension, loops); });
    return comprehension.text != "{"      ? Value::list(std::move(items))
           : comprehension[0].text == ":" ? dictOf(items)
                                          : makeSet(items);
  }
  Frame own{frame_->source, scope, frame_->function, frame_->statement};
  return std::make_shared<ItemStream>([this, &comprehension, loops, own, isRunning = false]() mutable {
    if (isRunning) {
      invalid("a generator takes items from itself");
    }
    const ScopedValue running(isRunning, true);
    const ScopedValue current(frame_, &own);
    try {
      std::optional<Value> item = generate(comprehension, loops);
      if (const auto gap = std::exchange(own.gap, std::nullopt)) {
        noteSkipped(own.statement != nullptr ? *own.statement : comprehension, *gap);
      }
      return item;
    } catch (const Error& error) {
      if (isOutsideStages() && isSkippable(error)) {
        effectsOf(error).addCode(comprehension, *own.scope);
      }
      throw;
    }
  });
}

std::optional<Value> Interpreter::generate(const Syntax& comprehension,
                                           std::vector<std::pair<std::size_t, NextItem>>& loops) {
  const std::size_t end = comprehension.children.size();
  while (!loops.empty()) {
    const std::optional<Value> item = loops.back().second();
    if (!item) {
      loops.pop_back();
      continue;
    }
    std::size_t clause = loops.back().first;
    assign(comprehension[clause++][0], *item);
    while (clause < end && comprehension[clause].is(Kind::If) && isTruthy(evaluate(comprehension[clause][0]))) {
      ++clause;
    }
    if (clause == end) {
      return evaluate(comprehension[0]);
    }
    if (comprehension[clause].is(Kind::For)) {
      loops.emplace_back(clause, stepThrough(evaluate(comprehension[clause][1])));
    }
  }
  return std::nullopt;
}

} // namespace millrace
