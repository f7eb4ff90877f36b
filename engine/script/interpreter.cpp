#include "engine/script/interpreter.h"

#include "engine/function/listing_recorder.h"
#include "engine/script/variable_watcher.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

/// What `super()` gives.
struct SuperView final : Object {
  SuperView(std::shared_ptr<UserClass> parent, Value receiver) : base(std::move(parent)), self(std::move(receiver)) {}
  std::string typeName() const override { return "super"; }
  std::optional<Value> attribute(std::string_view name) override {
    auto found = base ? base->member(name, self) : std::nullopt;
    return found || name != "__init__" ? found : Value::function([](const Arguments&) { return Value(); });
  }

  std::shared_ptr<UserClass> base;
  Value self;
};

} // namespace

Interpreter::Interpreter(const std::string& fileName)
    : globals_(newScope(nullptr, {{"__name__", "__main__"}, {"__file__", fileName}})) {}

Interpreter::~Interpreter() {
  // Counting references cannot free a cycle, such as a function and its scope, so everything reachable is emptied.
  std::vector<Value> reachable;
  for (const auto& weak : replaced_) {
    if (const auto object = weak.lock()) {
      reachable.emplace_back(std::exchange(object->standIn, nullptr));
      reachable.emplace_back(object);
    }
  }
  const auto drain = [&](Variables& variables) {
    for (const auto& [name, value] : std::exchange(variables, {})) {
      reachable.push_back(value);
    }
  };
  for (const auto& weak : scopes_) {
    if (const auto scope = weak.lock()) {
      drain(scope->variables);
    }
  }
  while (!reachable.empty()) {
    const Value value = std::move(reachable.back());
    reachable.pop_back();
    if (auto* instance = value.as<Instance>()) {
      drain(instance->attributes);
    } else if (auto* type = value.as<UserClass>()) {
      drain(type->members);
    } else if (auto* missing = value.as<Unsupported>()) {
      std::ranges::move(std::exchange(missing->reaches, {}), std::back_inserter(reachable));
    } else if (auto* stream = value.as<ItemStream>()) {
      stream->next = nullptr;
    } else if (auto* sequence = value.as<Sequence>()) {
      for (const Value& item : std::exchange(sequence->items, {})) {
        reachable.push_back(item);
      }
    } else if (auto* dict = value.as<Dict>()) {
      const Dict contents = std::exchange(*dict, {});
      for (const auto& [key, item] : contents.items()) {
        reachable.push_back(item);
      }
    }
  }
}

std::shared_ptr<Scope> Interpreter::newScope(std::shared_ptr<Scope> parent, Variables variables) {
  if (scopes_.size() == scopes_.capacity()) {
    std::erase_if(scopes_, [](const auto& scope) { return scope.expired(); });
    scopes_.reserve(2 * scopes_.size() + 64);
  }
  auto scope = std::make_shared<Scope>(Scope{std::move(variables), std::move(parent)});
  scopes_.push_back(scope);
  return scope;
}

bool Interpreter::isOutsideStages() { return Trace::current().graph == nullptr && !PipelineTrace::current().owner; }

void Interpreter::runStatement(const ParsedSource& source, const Syntax& statement) {
  Frame frame{&source, globals_};
  const ScopedValue current(frame_, &frame);
  executeOrSkip(statement);
}

Value Interpreter::evaluateSnippet(const ParsedSource& source, Variables locals) {
  Frame frame{&source, newScope(globals_, std::move(locals))};
  const ScopedValue current(frame_, &frame);
  const auto& statements = source.root.children;
  if (statements.empty()) {
    return {};
  }
  const Syntax& last = statements.back();
  for (const Syntax& statement : statements) {
    if (&statement != &last || !last.is(Kind::Expression)) {
      executeOrSkip(statement);
    }
  }
  if (last.is(Kind::Function)) {
    return lookUp(last.text);
  }
  if (!last.is(Kind::Expression)) {
    source.source.failAt(source.source.textOf(last.span).data(), "this must end with an expression or a def");
  }
  return evaluate(last[0]);
}

Value Interpreter::callFunction(const UserFunction& function, const Arguments& arguments) {
  const Syntax& body = (*function.syntax)[1];
  if (callDepth_ >= limits::callDepth) {
    fail(ErrorCode::ResourceExhausted, "functions call each other more than {} deep; is there an endless recursion?",
         limits::callDepth);
  }
  Frame frame{function.source, newScope(function.scope, function.bindArguments(arguments)), &function};
  const ScopedValue current(frame_, &frame);
  const ScopedValue depth(callDepth_, callDepth_ + 1);
  const ScopedValue name(Trace::current().functionName, "");
  const ScopedValue position(Trace::current().position, function.syntax->position);
  if (VariableWatcher* watcher = VariableWatcher::current();
      watcher != nullptr && watcher->wantsCall(function, arguments)) {
    frame.watcher = watcher;
    for (const Syntax& parameter : (*function.syntax)[0].children) {
      if (const auto bound = frame.scope->variables.find(parameter.text); bound != frame.scope->variables.end()) {
        watcher->see(parameter.text, bound->second, function.syntax->position);
      }
    }
  }
  if (ListingRecorder* recorder = ListingRecorder::current()) {
    for (const auto& [parameter, value] : frame.scope->variables) {
      recorder->noteVariable(parameter, value);
    }
  }
  if (body.is(Kind::Block) && containsSyntax(body, Kind::Yield)) {
    unsupported("the generator {} cannot be run", function.syntax->text);
  }
  try {
    if (body.is(Kind::Block)) {
      executeBlock(body);
    } else {
      frame.result = evaluate(body);
    }
  } catch (Error& error) {
    pointToCapture(error);
    throw;
  }
  if (frame.gap) {
    noteSkipped(body, *frame.gap);
  }
  if (frame.watcher != nullptr) {
    frame.watcher->see("return", frame.result, frame.statement != nullptr ? frame.statement->position : body.position);
  }
  return frame.result;
}

Value Interpreter::define(const Syntax& definition) {
  Value value;
  if (definition.is(Kind::Class)) {
    value = defineClass(definition);
  } else {
    const auto function = std::make_shared<UserFunction>();
    function->interpreter = this;
    for (const Syntax& parameter : definition[0].children) {
      if (!parameter[0].is(Kind::Empty)) {
        function->defaults[parameter.text] = evaluate(parameter[0]);
      }
    }
    value = function;
  }
  if (auto* defined = value.as<Definition>()) {
    defined->source = frame_->source;
    defined->syntax = &definition;
    defined->scope = frame_->scope->isClassBody ? frame_->scope->parent : frame_->scope;
  }
  for (auto decorator = definition[2].children.rbegin(); decorator != definition[2].children.rend(); ++decorator) {
    const Value function = evaluate(*decorator);
    value = function.as<Unsupported>() != nullptr ? quoted(definition, *function.as<Unsupported>())
                                                  : function.call({{value}});
  }
  return value;
}

Value Interpreter::defineClass(const Syntax& definition) {
  const auto type = std::make_shared<UserClass>();
  for (const Syntax& expression : definition[0].children) {
    const Value base = evaluate(expression.is(Kind::Keyword) ? expression[0] : expression);
    if (const auto* missing = base.as<Unsupported>()) {
      return quoted(definition, *missing);
    }
    if (base.as<UserClass>() != nullptr && !type->base) {
      type->base = base.share<UserClass>();
      type->fields = type->base->fields;
      type->isDataclass = type->base->isDataclass;
      int depth = 0;
      for (const UserClass* ancestor = type->base.get(); ancestor != nullptr; ancestor = ancestor->base.get()) {
        if (++depth > limits::scriptNesting) {
          fail(ErrorCode::ResourceExhausted, "classes derive from each other more than {} deep", limits::scriptNesting);
        }
      }
    } else if (base.repr() != "object") {
      unsupported("a class may derive only from one class of the script");
    }
  }
  for (const char* hook : {"__getattr__", "__getattribute__", "__setattr__", "__new__", "__init_subclass__"}) {
    if (boundNames(definition[1]).contains(hook)) {
      return quoted(definition,
                    *unsupportedValue(fmt::format("a class with {} is not supported", hook)).as<Unsupported>());
    }
  }
  const ScopedValue body(frame_->scope, newScope(frame_->scope));
  frame_->scope->isClassBody = true;
  executeBlock(definition[1]);
  type->members = frame_->scope->variables;
  for (const auto& [name, member] : type->members) {
    if (auto* method = member.as<UserFunction>()) {
      method->owner = type;
    }
  }
  for (const Syntax& statement : definition[1].children) {
    if (statement.is(Kind::Annotated) && std::ranges::count(type->fields, statement[1].text) == 0) {
      type->fields.push_back(statement[1].text);
    }
  }
  return type;
}

Value Interpreter::superObject() {
  const auto owner = frame_->function != nullptr ? frame_->function->owner.lock() : nullptr;
  if (!owner || (*frame_->function->syntax)[0].children.empty()) {
    invalid("super() works only inside a method");
  }
  return std::make_shared<SuperView>(owner->base, lookUp((*frame_->function->syntax)[0][0].text));
}

} // namespace millrace
