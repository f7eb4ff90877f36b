#include "engine/function/listing_recorder.h"
#include "engine/script/containers.h"
#include "engine/script/interpreter.h"
#include "engine/script/numpy_arrays.h"
#include "engine/script/operators.h"
#include "engine/script/variable_watcher.h"

namespace millrace {

namespace {

bool appendsToList(const Syntax& node) {
  return (node.is(Syntax::Kind::Call) && node[0].is(Syntax::Kind::Attribute) && node[0].text == "append") ||
         std::ranges::any_of(node.children, appendsToList);
}

/// `current op= value`: the same object, changed, where Python changes it.
Value updatedValue(const std::string& operation, const Value& current, const Value& value) {
  if (isNumpy(current) && isChangeable(current)) {
    updateArray(operation, current, value);
    return current;
  }
  if (current.typeName() == "list" && operation == "+") {
    invoke("list.extend", {current, value});
    return current;
  }
  if (current.as<Dict>() != nullptr && operation == "|") {
    invoke("dict.update", {current, value});
    return current;
  }
  Value result = binaryOperator(operation, current, value);
  if (current.as<Sequence>() == nullptr || !isChangeable(current) || result.as<Sequence>() == nullptr) {
    return result;
  }
  current.as<Sequence>()->items = result.items();
  return current;
}

} // namespace

Interpreter::Flow Interpreter::executeBlock(const Syntax& block, std::size_t first) {
  const std::size_t level = frame_->pending.size();
  for (std::size_t i = first; i < block.children.size(); ++i) {
    frame_->pending.resize(level);
    frame_->pending.emplace_back(&block, i + 1);
    Flow flow = Flow::Normal;
    try {
      flow = executeOrSkip(block[i]);
    } catch (const Error& error) {
      // It is not known whether the statement would have left the block, and so whether the rest would have run.
      if (isOutsideStages() && isSkippable(error)) {
        abandon(block, i, error);
      }
      throw;
    }
    frame_->pending.resize(level);
    if (flow != Flow::Normal) {
      return flow;
    }
  }
  return Flow::Normal;
}

Interpreter::Flow Interpreter::execute(const Syntax& statement) {
  switch (statement.kind) {
  case Kind::Expression:
    // A call that cannot be made, and whose result is not wanted, is logging or plotting.
    if (statement[0].is(Kind::Call) && !isOutsideStages() && !containsSyntax(statement[0][0], Kind::Call)) {
      if (const Value callee = readPlace(statement[0][0]); callee.as<Unsupported>() != nullptr) {
        forget(statement, frame_->gap.emplace(callee.as<Unsupported>()->reason));
        break;
      }
    }
    if (const Value value = evaluate(statement[0]); !isOutsideStages()) {
      value.requireSupported();
    }
    break;
  case Kind::Assign:
  case Kind::Annotated:
    executeAssignment(statement);
    break;
  case Kind::AugAssign:
    executeUpdate(statement);
    break;
  case Kind::If: {
    const Value condition = evaluate(statement[0]);
    return isSymbolic(condition) ? executeTensorIf(statement, toOperand(condition))
                                 : executeBlock(statement[isTruthy(condition) ? 1 : 2]);
  }
  case Kind::For:
  case Kind::While:
    return executeLoop(statement);
  case Kind::Return:
    frame_->result = evaluate(statement[0]);
    return Flow::Return;
  case Kind::Break:
    return Flow::Break;
  case Kind::Continue:
    return Flow::Continue;
  case Kind::Function:
  case Kind::Class:
    setVariable(statement.text, define(statement));
    break;
  case Kind::Import:
    executeImport(statement);
    break;
  case Kind::With:
    return executeWith(statement);
  case Kind::Try:
    return executeTry(statement);
  case Kind::Raise:
    executeRaise(statement);
  case Kind::Assert:
    if (const Value condition = evaluate(statement[0]); isSymbolic(condition)) {
      invoke("tf.Assert", {condition, Value::list({evaluate(statement[1])})});
    } else if (!isTruthy(condition)) {
      raise("AssertionError", statement[1], "an assertion fails");
    }
    break;
  case Kind::Global:
    executeDeclaration(statement);
    break;
  case Kind::Delete:
    erase(statement[0]);
    break;
  default:
    break;
  }
  return Flow::Normal;
}

Interpreter::Flow Interpreter::executeLoop(const Syntax& loop) {
  constexpr std::int64_t mostUnrolled = 64;
  const bool isFor = loop.is(Kind::For);
  const Syntax& body = loop[isFor ? 2 : 1];
  NextItem next;
  if (isFor) {
    const Value source = evaluate(loop[1]);
    const auto* tensor = source.as<Symbol>();
    if (tensor != nullptr && !tensor->isNumpy && Trace::current().graph != nullptr &&
        (tensor->shape.dim(0) == unknownDim || tensor->shape.dim(0) > mostUnrolled)) {
      executeTensorLoop(loop, source);
      return executeBlock(loop.children.back());
    }
    // AutoGraph traces the body once, however many rounds there are.
    if (tensor != nullptr && !tensor->isNumpy && Trace::current().graph != nullptr && appendsToList(body)) {
      unsupported("a loop over a tensor cannot append to a Python list");
    }
    next = stepThrough(source);
  }
  frame_->pending.emplace_back(nullptr, 0);
  // A training loop may be endless without the calls that are skipped in it, or too long to be worth following.
  const std::size_t mostRoundsWithSkips = isFor ? 50'000 : 1000;
  const std::size_t skippedBefore = skipped_.size();
  const auto liesInLoop = [&](const Syntax* skipped) {
    return skipped->span.file == loop.span.file && skipped->span.begin > loop.span.begin &&
           skipped->span.end <= loop.span.end;
  };
  for (std::size_t round = 0;; ++round) {
    if (round == mostRoundsWithSkips && isOutsideStages() &&
        (skipped_.size() > skippedBefore || std::ranges::any_of(skippedSyntax_, liesInLoop))) {
      unsupported("this loop is too long to be followed, as parts of it cannot be run");
    }
    if (isFor) {
      const std::optional<Value> item = next();
      if (!item) {
        break;
      }
      assign(loop[0], *item);
    } else if (const Value condition = evaluate(loop[0]); isSymbolic(condition)) {
      executeTensorLoop(loop, {});
      break;
    } else if (!isTruthy(condition)) {
      break;
    }
    const Flow flow = executeBlock(body);
    if (flow == Flow::Break || flow == Flow::Return) {
      return flow == Flow::Break ? Flow::Normal : flow;
    }
  }
  return executeBlock(loop.children.back());
}

void Interpreter::executeAssignment(const Syntax& statement) {
  if (statement[0].is(Kind::Empty)) {
    return;
  }
  const Value value = evaluate(statement[0]);
  for (std::size_t i = 1; i < (statement.is(Kind::Assign) ? statement.children.size() : 2); ++i) {
    assign(statement[i], value);
  }
}

void Interpreter::executeUpdate(const Syntax& statement) {
  const Syntax& target = statement[1];
  const auto updated = [&](const Value& current) {
    return updatedValue(statement.text, current, evaluate(statement[0]));
  };
  if (!target.is(Kind::Subscript)) {
    assign(target, updated(evaluate(target)));
    return;
  }
  const Value container = evaluate(target[0]);
  const Value index = evaluate(target[1]);
  const Value value = updated(getItem(container, index));
  if (frame_->watcher != nullptr) {
    frame_->watcher->see(frame_->source->source.textOf(target.span), value, target.position);
  }
  setItem(container, index, value);
}

void Interpreter::assign(const Syntax& target, const Value& value) {
  if (frame_->watcher != nullptr && !target.is(Kind::Tuple) && !target.is(Kind::List)) {
    frame_->watcher->see(frame_->source->source.textOf(target.span), value, target.position);
  }
  if (target.is(Kind::Name)) {
    setVariable(target.text, value);
  } else if (target.is(Kind::Tuple) || target.is(Kind::List)) {
    unpack(target, value);
  } else if (target.is(Kind::Subscript)) {
    const Value container = evaluate(target[0]);
    setItem(container, evaluate(target[1]), value);
  } else if (target.is(Kind::Attribute)) {
    const Value object = evaluate(target[0]);
    if (object.object() == nullptr || object.as<Unsupported>() != nullptr) {
      object.failOnType("an object");
    }
    object.object()->setAttribute(target.text, value);
  } else {
    invalid("this cannot be assigned to");
  }
}

void Interpreter::unpack(const Syntax& target, const Value& value) {
  const auto& targets = target.children;
  const auto starred = std::ranges::count(targets, Kind::Starred, &Syntax::kind);
  if (starred > 1) {
    invalid("only one of the names that are assigned to may have a star");
  }
  const bool hasRest = starred == 1;
  // A tensor of unknown length is unpacked by position, as AutoGraph would have it.
  const auto* tensor = value.as<Symbol>();
  const std::vector<Value> items = tensor != nullptr && !tensor->shape.isScalar() && tensor->shape.dim(0) == unknownDim
                                       ? invoke("tf.unstack", {value, std::ssize(targets)}).items()
                                       : iterateValue(value);
  if (hasRest ? items.size() + 1 < targets.size() : items.size() != targets.size()) {
    invalid("cannot unpack {} values into {} names", items.size(), targets.size());
  }
  auto next = items.begin();
  for (const Syntax& item : targets) {
    if (!item.is(Kind::Starred)) {
      assign(item, *next++);
      continue;
    }
    const auto end = next + (std::ssize(items) - std::ssize(targets) + 1);
    assign(item[0], Value::list({std::exchange(next, end), end}));
  }
}

void Interpreter::setVariable(const std::string& name, const Value& value) {
  if (ListingRecorder* recorder = ListingRecorder::current()) {
    recorder->noteVariable(name, value);
  }
  const auto outer = frame_->scope->outerNames.find(name);
  setVariableIn(outer != frame_->scope->outerNames.end() ? *outer->second : *frame_->scope, name, value);
}

void Interpreter::setVariableIn(Scope& scope, const std::string& name, const Value& value) {
  const Value previous = std::exchange(scope.variables[name], value);
  Value& last = &scope == globals_.get() ? lastGlobalDataset_ : lastLocalDataset_;
  // If a step of the pipeline is skipped, the step before it must not pass for the whole.
  const bool spoilsLast = value.as<Unsupported>() != nullptr && !last.isNone() && previous.isSameAs(last);
  if ((value.as<DatasetValue>() != nullptr || spoilsLast) && isOutsideStages()) {
    last = value;
  }
}

void Interpreter::erase(const Syntax& target) {
  if (target.is(Kind::Name)) {
    frame_->scope->variables.erase(target.text);
  } else if (target.is(Kind::Subscript)) {
    const Value container = evaluate(target[0]);
    deleteItem(container, evaluate(target[1]));
  } else if (target.is(Kind::Tuple)) {
    for (const Syntax& item : target.children) {
      erase(item);
    }
  } else {
    unsupported("only names and items can be deleted");
  }
}

void Interpreter::executeImport(const Syntax& statement) {
  for (const Syntax& alias : statement.children) {
    const std::string path = alias.constant.toText();
    // `import a.b` binds only a.
    const std::string_view written = frame_->source->source.textOf(alias.span);
    const std::string full(written.starts_with(path + ".") ? written : path);
    const Value package = importModule(alias.text != "*" ? path : path.substr(0, path.size() - 2));
    if (package.as<Unsupported>() != nullptr) {
      raiseIfAbsent(full);
    }
    if (alias.text != "*") {
      setVariable(alias.text,
                  package.as<Unsupported>() != nullptr ? quoted(statement, *package.as<Unsupported>()) : package);
    } else if (package.as<Module>() == nullptr) {
      package.failOnType("a module");
    } else {
      for (const std::string& name : library().membersOf(package.as<Module>()->path)) {
        setVariable(name, getAttribute(package, name));
      }
    }
  }
}

void Interpreter::executeDeclaration(const Syntax& statement) {
  for (const Syntax& name : statement.children) {
    Scope* holder =
        statement.text == "global" || !frame_->scope->parent ? globals_.get() : frame_->scope->parent->find(name.text);
    if (holder == nullptr) {
      invalid("no enclosing function has the variable {}", name.text);
    }
    frame_->scope->outerNames[name.text] = holder;
  }
}

} // namespace millrace
