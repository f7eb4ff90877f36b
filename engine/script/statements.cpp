#include "engine/function/listing_recorder.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/interpreter.h"
#include "engine/script/operators.h"
#include "engine/script/variable_watcher.h"

namespace millrace {

Interpreter::Flow Interpreter::executeBlock(const Syntax& block, std::size_t first) {
  const std::size_t level = frame_->pending.size();
  for (std::size_t i = first; i < block.children.size(); ++i) {
    frame_->pending.resize(level);
    frame_->pending.emplace_back(&block, i + 1);
    const Flow flow = executeOrSkip(block[i]);
    frame_->pending.resize(level);
    if (flow != Flow::Normal) {
      return flow;
    }
  }
  return Flow::Normal;
}

Interpreter::Flow Interpreter::executeOrSkip(const Syntax& statement) {
  Trace& trace = Trace::current();
  trace.position = statement.position;
  frame_->statement = &statement;
  try {
    trace.spend();
    return execute(statement);
  } catch (Error& error) {
    error.locate(trace.position);
    if (!isSkippable(error) || !isOutsideStages() || containsSyntax(statement, Kind::Return)) {
      throw;
    }
    skip(statement, error);
    return Flow::Normal;
  }
}

void Interpreter::skip(const Syntax& statement, const Error& reason) {
  Trace::current().environment().warn({.kind = "skipped",
                                       .text = "skipped: " + reason.message,
                                       .position = {statement.position.file, statement.position.line}});
  // Whatever the statement would have changed is now unknown.
  const std::set<std::string> bound = boundNames(statement);
  for (const std::string& name : changedNames(statement)) {
    Scope* holder = frame_->scope->find(name);
    const Value current = holder != nullptr ? holder->variables[name] : Value();
    if (bound.contains(name)) {
      if (current.as<Unsupported>() == nullptr) {
        setVariable(name, std::make_shared<Unsupported>(reason));
      }
    } else if (current.as<Dict>() != nullptr || current.as<Sequence>() != nullptr || isNumpy(current) ||
               current.typeName() == "Options") {
      if (!statement.is(Kind::Assign) || current.typeName() == "Options" || isNumpy(current)) {
        holder->variables[name] = std::make_shared<Unsupported>(reason);
      }
    }
  }
}

Interpreter::Flow Interpreter::execute(const Syntax& statement) {
  switch (statement.kind) {
  case Kind::Expression:
    // A call that cannot be made, and whose result is not wanted, is logging or plotting.
    if (statement[0].is(Kind::Call) && !isOutsideStages() && !containsSyntax(statement[0][0], Kind::Call)) {
      if (const Value callee = readPlace(statement[0][0]); callee.as<Unsupported>() != nullptr) {
        skip(statement, callee.as<Unsupported>()->reason);
        break;
      }
    }
    evaluate(statement[0]).requireSupported();
    break;
  case Kind::Assign:
  case Kind::Annotated:
  case Kind::AugAssign:
    executeAssignment(statement);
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
    for (std::size_t i = 1; i < statement.children.size(); ++i) {
      if (statement[i].is(Kind::Assign)) {
        executeAssignment(statement[i]);
      }
    }
    return executeBlock(statement[0]);
  case Kind::Try:
    return executeTry(statement);
  case Kind::Raise:
    raise(statement[0].is(Kind::Call) && statement[0].children.size() > 1 ? statement[0][1] : Syntax(),
          "the script raises an exception");
  case Kind::Assert:
    if (const Value condition = evaluate(statement[0]); isSymbolic(condition)) {
      invoke("tf.Assert", {condition, Value::list({evaluate(statement[1])})});
    } else if (!isTruthy(condition)) {
      raise(statement[1], "an assertion fails");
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

void Interpreter::raise(const Syntax& message, std::string_view fallback) {
  const Value text = evaluate(message);
  invalid("{}{}", fallback, text.isNone() || text.as<Unsupported>() != nullptr ? "" : ": " + displayText(text));
}

Interpreter::Flow Interpreter::executeLoop(const Syntax& loop) {
  constexpr std::int64_t mostUnrolled = 64;
  const bool isFor = loop.is(Kind::For);
  const Syntax& body = loop[isFor ? 2 : 1];
  std::vector<Value> items;
  if (isFor) {
    const Value source = evaluate(loop[1]);
    const auto* tensor = source.as<Symbol>();
    if (tensor != nullptr && !tensor->isNumpy && Trace::current().graph != nullptr &&
        (tensor->shape.dim(0) == unknownDim || tensor->shape.dim(0) > mostUnrolled)) {
      executeTensorLoop(loop, source);
      return executeBlock(loop.children.back());
    }
    items = iterateValue(source);
  }
  frame_->pending.emplace_back(nullptr, 0);
  for (std::size_t round = 0; !isFor || round < items.size(); ++round) {
    if (isFor) {
      assign(loop[0], items[round]);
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

Interpreter::Flow Interpreter::executeTry(const Syntax& statement) {
  Flow flow = Flow::Normal;
  try {
    const ScopedValue handled(isInsideTry_, isInsideTry_ || statement.children.size() > 3);
    flow = executeBlock(statement[0]);
    flow = flow == Flow::Normal ? executeBlock(statement[1]) : flow;
  } catch (const Error& error) {
    // Python would not have failed where only Millrace does, so the handler must not run for that.
    if (statement.children.size() == 3 ||
        (error.code != ErrorCode::InvalidArgument && error.code != ErrorCode::NotFound)) {
      throw;
    }
    if (!statement[3][0].is(Kind::Empty)) {
      assign(statement[3][0], error.message);
    }
    flow = executeBlock(statement[3][1]);
  }
  const Flow last = executeBlock(statement[2]);
  return last == Flow::Normal ? flow : last;
}

void Interpreter::executeAssignment(const Syntax& statement) {
  if (statement[0].is(Kind::Empty)) {
    return;
  }
  Value value = evaluate(statement[0]);
  if (statement.is(Kind::AugAssign)) {
    const Value current = evaluate(statement[1]);
    if (statement.text == "+" && current.typeName() == "list") {
      invoke("list.extend", {current, value});
      return;
    }
    value = binaryOperator(statement.text, current, value);
  }
  for (std::size_t i = 1; i < (statement.is(Kind::Assign) ? statement.children.size() : 2); ++i) {
    assign(statement[i], value);
  }
  if (const auto* missing = value.as<Unsupported>(); missing != nullptr && isOutsideStages()) {
    skip(statement, missing->reason);
  }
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
  Scope& scope = outer != frame_->scope->outerNames.end() ? *outer->second : *frame_->scope;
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
    if (alias.text != "*") {
      const Value module = importModule(path);
      setVariable(alias.text,
                  module.as<Unsupported>() != nullptr ? quoted(statement, module.as<Unsupported>()->reason) : module);
    } else if (const Value package = importModule(path.substr(0, path.size() - 2)); package.as<Module>() != nullptr) {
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
