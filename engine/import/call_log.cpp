#include "engine/import/call_log.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/script/operators.h"
#include "engine/script/variable_watcher.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

Mutability mutabilityOf(const Value& value) {
  const auto* sequence = value.as<Sequence>();
  if ((sequence != nullptr && sequence->recordType.empty()) || value.as<Dict>() != nullptr || isNumpy(value)) {
    return Mutability::Data;
  }
  const bool isFixed = value.object() == nullptr || value.as<Text>() != nullptr || value.as<Symbol>() != nullptr ||
                       value.as<DatasetValue>() != nullptr || value.as<UserFunction>() != nullptr;
  return isFixed ? Mutability::Fixed : Mutability::Opaque;
}

void addHeldStages(const Value& value, int depth, std::set<std::string>& stages) {
  // Enough for the datasets that a script keeps side by side; a longer list holds data.
  constexpr std::size_t mostItems = 64;
  if (const auto* dataset = value.as<DatasetValue>()) {
    stages.insert(dataset->stageId);
  } else if (const auto* sequence = value.as<Sequence>(); sequence != nullptr && depth > 0) {
    for (std::size_t i = 0; i < std::min(sequence->items.size(), mostItems); ++i) {
      addHeldStages(sequence->items[i], depth - 1, stages);
    }
  } else if (const auto* dict = value.as<Dict>(); dict != nullptr && depth > 0) {
    for (std::size_t i = 0; i < std::min(dict->items().size(), mostItems); ++i) {
      addHeldStages(dict->items()[i].second, depth - 1, stages);
    }
  }
}

void noteHeldStages(LoggedCall& call, const std::string& place, const Value& value) {
  std::set<std::string> stages;
  addHeldStages(value, 2, stages);
  if (!stages.empty()) {
    call.heldStages[place].merge(stages);
  }
}

void noteVariable(LoggedCall& call, const std::string& name, const Value& value) {
  call.mutability[name] = std::max(call.mutability[name], mutabilityOf(value));
  noteHeldStages(call, name, value);
  if (const auto* dataset = value.as<DatasetValue>()) {
    call.finalStages[name] = dataset->stageId;
  } else {
    call.finalStages.erase(name);
  }
}

} // namespace

class CallLog::Watcher final : public VariableWatcher {
public:
  explicit Watcher(CallLog& log) : log_(log) {}

  bool wantsCall(const UserFunction& function, const Arguments& arguments) override {
    if (Trace::current().graph != nullptr || PipelineTrace::current().owner) {
      return false;
    }
    log_.enter(function, arguments);
    return true;
  }
  void see(std::string_view name, const Value& value, const SourcePosition& position) override {
    log_.see(name, value, position.line);
  }

private:
  CallLog& log_;
};

std::vector<ScriptOutput> CallLog::run(const std::string& variable, const std::string& fileName) {
  Watcher watcher(*this);
  const Variables& globals = interpreter_.globals().variables;
  for (const Syntax& statement : script_.root.children) {
    topLevelStatement_ = &statement;
    interpreter_.runStatement(script_, statement);
    stack_.resize(1);
    for (const std::string& name : changedNames(statement)) {
      if (const auto found = globals.find(name); found != globals.end()) {
        noteVariable(calls_.front(), name, found->second);
      }
    }
  }
  for (const auto& [name, value] : globals) {
    noteVariable(calls_.front(), name, value);
  }
  topLevelStatement_ = nullptr;
  return outputsOfScript(interpreter_, variable, fileName);
}

ScriptPlace CallLog::placeOfCall() {
  const CallSite* site = interpreter_.callSite();
  // The site is still that of the running call when an operator or a property is at work.
  if (site == nullptr || (site->statement != nullptr && site->statement == stack_.back()->origin.statement &&
                          !encloses(*stack_.back()->function, *site->statement))) {
    return placeByPosition();
  }
  if (site->statement == nullptr) {
    return {stack_.back(), stack_.back()->function != nullptr ? &(*stack_.back()->function)[1] : nullptr};
  }
  // A call that failed has not been seen to return.
  while (stack_.size() > 1 && !encloses(*stack_.back()->function, *site->statement)) {
    stack_.pop_back();
  }
  return {stack_.back(), site->statement};
}

ScriptPlace CallLog::placeByPosition() const {
  const LoggedCall& call = *stack_.back();
  ScriptPlace place{&call};
  if (topLevelStatement_ == nullptr && call.function == nullptr) {
    return place;
  }
  const SourcePosition& position = Trace::current().position;
  visitSyntax(call.function != nullptr ? (*call.function)[1] : script_.root, [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Block)) {
      for (const Syntax& statement : node.children) {
        if (statement.position.file == position.file && statement.position.line <= position.line &&
            (place.statement == nullptr || place.statement->span.begin < statement.span.begin)) {
          place.statement = &statement;
        }
      }
    }
    return !node.is(Syntax::Kind::Function);
  });
  return place;
}

ScriptPlace CallLog::placeOfStage() {
  const ScriptPlace place = placeOfCall();
  lastWithStage_ = &calls_.back();
  const CallSite* site = interpreter_.callSite();
  if (site != nullptr && place.statement != nullptr && site->statement == place.statement) {
    for (const Syntax* name : freeNames(*place.statement)) {
      if (Scope* holder = site->scope->find(name->text)) {
        noteHeldStages(*stack_.back(), name->text, holder->variables[name->text]);
      }
    }
  }
  return place;
}

void CallLog::enter(const UserFunction& function, const Arguments& arguments) {
  LoggedCall call{.function = function.syntax,
                  .origin = placeOfCall(),
                  .enclosing = &calls_.front(),
                  .ordinal = callCounts_[function.syntax]++};
  if (const CallSite* site = interpreter_.callSite()) {
    call.firstArgument = site->arguments.empty() ? nullptr : site->arguments.front().second;
    call.hasReceiver = arguments.positional.size() + arguments.named.size() == site->arguments.size() + 1;
  }
  for (auto outer = calls_.rbegin(); function.scope.get() != &interpreter_.globals() && outer->function != nullptr;
       ++outer) {
    if (outer->function != function.syntax && encloses(*outer->function, *function.syntax)) {
      call.enclosing = &*outer;
      break;
    }
  }
  stack_.push_back(&calls_.emplace_back(std::move(call)));
}

void CallLog::see(std::string_view name, const Value& value, int line) {
  LoggedCall& call = *stack_.back();
  if (name != "return") {
    if (isIdentifier(name)) {
      noteVariable(call, std::string(name), value);
    } else {
      noteHeldStages(call, std::string(name.substr(0, name.find('['))), value);
    }
    return;
  }
  if (call.function == nullptr) {
    return;
  }
  noteHeldStages(call, "return", value);
  call.returnLine = line;
  stack_.pop_back();
  if (&call == &calls_.back() && &call != lastWithStage_ && call.heldStages.empty() &&
      !containsSyntax((*call.function)[1], Syntax::Kind::Function)) {
    calls_.pop_back();
  }
}

} // namespace millrace
