#include "engine/script/containers.h"
#include "engine/script/interpreter.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

/// Whether a handler's type catches the error; nothing if that is not known.
std::optional<bool> catchesError(const Syntax& type, const PythonError& error) {
  if (!type.is(Syntax::Kind::Tuple)) {
    // TensorFlow's errors derive from Exception alone, and no built-in one derives from them.
    const bool isTensorFlows = type.is(Syntax::Kind::Attribute) && type[0].text == "errors";
    return type.is(Syntax::Kind::Empty)                                      ? true
           : isTensorFlows && isBuiltinException(error.type)                 ? false
           : type.is(Syntax::Kind::Name) || type.is(Syntax::Kind::Attribute) ? error.isCaughtAs(type.text)
                                                                             : std::nullopt;
  }
  std::optional<bool> catches = false;
  for (const Syntax& choice : type.children) {
    const std::optional<bool> one = catchesError(choice, error);
    catches = one == true || catches == false ? one : catches;
  }
  return catches;
}

std::span<const Syntax> handlersOf(const Syntax& statement) { return std::span(statement.children).subspan(3); }

/// The handler that runs, which is null if none does; nothing if that is not known.
std::optional<const Syntax*> handlerFor(const Syntax& statement, const PythonError& error) {
  for (const Syntax& handler : handlersOf(statement)) {
    if (const std::optional<bool> catches = catchesError(handler[2], error); catches != false) {
      return catches ? std::optional(&handler) : std::nullopt;
    }
  }
  return nullptr;
}

/// Whether the script can go on after this handler in a run that nobody interrupts.
bool goesOn(const Syntax& handler) {
  const Syntax& last = handler[1].children.back();
  const bool exits = last.is(Syntax::Kind::Expression) && last[0].is(Syntax::Kind::Call) &&
                     (last[0][0].text == "exit" || last[0][0].text == "quit");
  return handler[2].text != "KeyboardInterrupt" && !exits && !last.is(Syntax::Kind::Raise);
}

} // namespace

bool Interpreter::isHandled(const PythonError& error) const {
  for (auto active = tries_.rbegin(); active != tries_.rend(); ++active) {
    if (const auto handler = handlerFor(*active->statement, error); handler != nullptr) {
      return handler.has_value();
    }
  }
  return false;
}

void Interpreter::raise(std::string type, const Syntax& message, std::string_view fallback) {
  const Value text = evaluate(message);
  PythonError error(
      {ErrorCode::InvalidArgument, std::string(fallback) + (text.as<Text>() != nullptr ? ": " + text.toText() : "")},
      std::move(type));
  error.isDeliberate = true;
  throw PythonError(error);
}

void Interpreter::executeRaise(const Syntax& statement) {
  const Syntax& raised = statement[0];
  const bool isAgain = raised.is(Kind::Empty) || (raised.is(Kind::Name) && raised.text == handledName_);
  if (isAgain && handled_ != nullptr) {
    PythonError error = *handled_;
    error.isDeliberate = true;
    throw PythonError(error);
  }
  const bool isCall = raised.is(Kind::Call);
  raise((isCall ? raised[0] : raised).text,
        isCall && raised.children.size() > 1 && !raised[1].is(Kind::Keyword) && !raised[1].is(Kind::Starred) ? raised[1]
                                                                                                             : Syntax(),
        "the script raises an exception");
}

Interpreter::Flow Interpreter::executeTry(const Syntax& statement) {
  Flow flow = Flow::Normal;
  try {
    flow = executeHandled(statement);
  } catch (const PythonError&) {
    if (const Flow last = executeBlock(statement[2]); last != Flow::Normal) {
      return last;
    }
    throw;
  }
  const Flow last = executeBlock(statement[2]);
  return last == Flow::Normal ? flow : last;
}

Interpreter::Flow Interpreter::executeHandled(const Syntax& statement) {
  // A name that only the body would bind is of no use if the body fails, so it is needed only if the body did not.
  std::set<std::string> newNames = boundNames(statement[0]);
  newNames.merge(boundNames(statement[1]));
  std::erase_if(newNames, [&](const std::string& name) {
    return frame_->scope->find(name) != nullptr ||
           std::ranges::any_of(handlersOf(statement),
                               [&](const Syntax& handler) { return boundNames(handler).contains(name); });
  });

  Flow flow = Flow::Normal;
  std::optional<PythonError> raised;
  const std::size_t level = frame_->pending.size();
  tries_.push_back({&statement, frame_});
  try {
    flow = executeBlock(statement[0]);
  } catch (const PythonError& error) {
    raised = error;
  } catch (...) {
    tries_.pop_back();
    throw;
  }
  const ActiveTry body = std::move(tries_.back());
  tries_.pop_back();
  frame_->pending.resize(level);

  const bool isUncertain = body.gap && isOutsideStages() && std::ranges::any_of(handlersOf(statement), goesOn);
  if (isUncertain && (raised || flow != Flow::Normal || std::ranges::any_of(handlersOf(statement), mayJump))) {
    throw Error(*body.gap);
  }
  if (raised) {
    const std::optional<const Syntax*> handler = handlerFor(statement, *raised);
    if (!handler) {
      unsupported("it is not known which except clause catches {}", raised->type);
    }
    if (*handler == nullptr) {
      throw PythonError(*raised);
    }
    const Syntax& name = (**handler)[0];
    if (!name.is(Kind::Empty)) {
      assign(name, unsupportedValue("the text of an exception is not known"));
    }
    const ScopedValue error(handled_, &*raised);
    const ScopedValue errorName(handledName_, name.text);
    return executeBlock((**handler)[1]);
  }
  flow = flow == Flow::Normal ? executeBlock(statement[1]) : flow;
  if (isUncertain) {
    // What was skipped may have raised an exception, so that a handler ran in place of the rest.
    if (flow != Flow::Normal) {
      throw Error(*body.gap);
    }
    for (const Syntax& part : statement[0].children) {
      if (part.span.end > body.firstUncertain) {
        forget(part, *body.gap, newNames);
      }
    }
    forget(statement[1], *body.gap, newNames);
    for (const Syntax& handler : handlersOf(statement)) {
      forget(handler, *body.gap);
    }
  }
  return flow;
}

Interpreter::Flow Interpreter::executeWith(const Syntax& statement) {
  std::vector<Value> exits;
  for (const Syntax& item : std::span(statement.children).subspan(1)) {
    Value entered = item.is(Kind::Assign) || isOutsideStages() ? evaluate(item[0]) : readPlace(item[0]);
    if (entered.as<Unsupported>() != nullptr && entered.as<Unsupported>()->origin == "contextlib.suppress") {
      entered.requireSupported();
    }
    if (entered.as<Instance>() != nullptr) {
      exits.insert(exits.begin(), getAttribute(entered, "__exit__"));
      entered = getAttribute(entered, "__enter__").call({});
    }
    if (item.is(Kind::Assign)) {
      assign(item[1], entered);
    }
  }
  Flow flow = Flow::Normal;
  try {
    flow = executeBlock(statement[0]);
  } catch (const PythonError& error) {
    if (!exits.empty()) {
      unsupported("an exception inside this `with` is not supported: {}", error.message);
    }
    throw;
  }
  for (const Value& exit : exits) {
    exit.call({{Value(), Value(), Value()}});
  }
  return flow;
}

void Interpreter::raiseIfAbsent(const std::string& module) {
  const std::string package = module.substr(0, module.find('.'));
  const PythonError absent({ErrorCode::NotFound, "there is no module " + package}, "ModuleNotFoundError");
  if (tries_.empty() || tries_.back().frame != frame_ || isUsualModule(module)) {
    return;
  }
  const Syntax* handler = handlerFor(*tries_.back().statement, absent).value_or(nullptr);
  Environment& environment = Trace::current().environment();
  const auto liesIn = [&](const std::filesystem::path& folder) {
    std::error_code ignored;
    return std::filesystem::exists(folder / package, ignored) ||
           std::filesystem::exists(folder / (package + ".py"), ignored);
  };
  // A handler that catches everything says nothing about an import, unless the body starts with it.
  const bool testsImport =
      handler != nullptr && (frame_->statement == &(*tries_.back().statement)[0][0] ||
                             (*handler)[2].text == "ImportError" || (*handler)[2].text == "ModuleNotFoundError");
  if (!testsImport || !goesOn(*handler) || liesIn(environment.resolve(".")) ||
      liesIn(std::filesystem::path(*frame_->source->source.name()).parent_path())) {
    return;
  }
  environment.warn({.kind = "optional_module",
                    .text = fmt::format("the optional module {} is taken to be missing", module),
                    .position = Trace::current().position});
  throw PythonError(absent);
}

} // namespace millrace
