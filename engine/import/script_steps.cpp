#include "engine/import/script_steps.h"

#include "engine/core/text.h"
#include "engine/script/source_slicer.h"

namespace millrace {

namespace {

using StepKind = Syntax::Kind;

std::string stateOf(Generator generator) { return fmt::format("<generator {}>", static_cast<int>(generator)); }

bool isCompound(const Syntax& statement) {
  return statement.is(StepKind::If) || statement.is(StepKind::With) || statement.is(StepKind::Try) ||
         statement.is(StepKind::For) || statement.is(StepKind::While);
}

bool needsItsFunction(const Syntax& code) {
  bool isNonlocal = false;
  visitSyntax(code, [&](const Syntax& node) {
    isNonlocal = isNonlocal || (node.is(StepKind::Global) && node.text == "nonlocal");
    return true;
  });
  return isNonlocal || containsSyntax(code, StepKind::Return) || containsSyntax(code, StepKind::Yield);
}

/// Null unless the call was written with the function's name and with plain arguments.
const Syntax* callExpressionOf(const LoggedCall& call, const ScriptIndex& index) {
  const auto namesIt = [&](const Syntax& callee) {
    return call.function->text.empty() ? std::ranges::count(index.functionsCalledBy(callee), call.function) > 0
                                       : callee.text == call.function->text;
  };
  const Syntax* found = nullptr;
  if (call.origin.statement != nullptr) {
    visitSyntax(*call.origin.statement, [&](const Syntax& node) {
      if (node.is(StepKind::Call) && namesIt(node[0]) &&
          (node.children.size() > 1 ? &node[1] : nullptr) == call.firstArgument &&
          std::ranges::count(node.children, StepKind::Starred, &Syntax::kind) == 0) {
        found = &node;
      }
      return !node.is(StepKind::Block);
    });
  }
  return found;
}

/// An export reads no command line, so each of absl's flags becomes a variable that holds its default.
std::string variableOfFlag(const std::string& flag) { return "FLAGS_" + flag; }

bool isFlagUse(const Syntax& node) { return node.is(StepKind::Attribute) && node[0].text == "FLAGS"; }

bool isFlagDefinition(const Syntax& statement, const ScriptIndex& index) {
  return statement.is(StepKind::Expression) && statement[0].is(StepKind::Call) && statement[0].children.size() > 2 &&
         index.pathOf(statement[0][0]).find("flags.DEFINE_") != std::string::npos &&
         statement[0][1].constant.as<Text>() != nullptr && isIdentifier(statement[0][1].constant.toText()) &&
         (!statement[0][2].is(StepKind::Keyword) || statement[0][2].text == "default");
}

} // namespace

ScriptSteps::ScriptSteps(const ParsedSource& script, const CallLog& log, Request request)
    : script_(script), log_(log), request_(std::move(request)), takenNames_(boundNames(script.root)) {
  index_.add(script.root);
  for (const Syntax* name : freeNames(script.root)) {
    takenNames_.insert(name->text);
  }
  for (const Syntax& statement : script.root.children) {
    if (isFlagDefinition(statement, index_)) {
      flags_.insert(statement[0][1].constant.toText());
    }
  }
  const LoggedCall& top = log.calls().front();
  names_[&top];
  std::set<const LoggedCall*> wanted;
  for (const ScriptPlace& place : request_.places) {
    wanted.insert(place.call);
  }
  // A call is logged after those that it is made in.
  for (auto call = log.calls().rbegin(); call->function != nullptr; ++call) {
    if (wanted.contains(&*call)) {
      wanted.insert({call->origin.call, call->enclosing});
    }
  }
  for (const LoggedCall& call : log.calls()) {
    if (call.function != nullptr && wanted.contains(&call)) {
      open(call);
    }
  }
  for (; topLevel_ < script.root.children.size(); ++topLevel_) {
    addStatement(top, script.root[topLevel_]);
  }
  addCallsOf({&top, nullptr});
}

void ScriptSteps::open(const LoggedCall& call) {
  auto& names = names_[&call];
  for (const std::string& name : localVariablesOf(*call.function)) {
    std::string& fresh = names[name] = name;
    for (int number = 2;
         takenNames_.contains(fresh) || (fresh != name && script_.source.text().find(fresh) != std::string::npos);
         ++number) {
      fresh = fmt::format("{}_{}", name, number);
    }
    takenNames_.insert(fresh);
  }
  request_.places.insert(call.origin);
  openedCalls_.emplace(call.origin, &call);
  openedExpressions_.insert(expressions_[&call] = callExpressionOf(call, index_));
}

std::string ScriptSteps::variableName(const LoggedCall& call, const std::string& name) const {
  for (const LoggedCall* holder = &call; holder != nullptr; holder = holder->enclosing) {
    if (const auto& names = names_.at(holder); names.contains(name)) {
      return names.at(name);
    }
  }
  return name;
}

Mutability ScriptSteps::mutabilityOf(const LoggedCall& call, const std::string& name) const {
  const LoggedCall* holder = &call;
  while (holder->enclosing != nullptr && !names_.at(holder).contains(name)) {
    holder = holder->enclosing;
  }
  return holder->mutability.contains(name) ? holder->mutability.at(name) : Mutability::Opaque;
}

std::string ScriptSteps::renamedText(const LoggedCall& call, const Syntax& code) const {
  std::vector<SourceSlicer::Edit> edits;
  for (const Syntax* name : freeNames(code)) {
    // A document has no file of its own.
    const std::string text =
        name->text == "__file__" ? pythonQuoted(*script_.source.name()) : variableName(call, name->text);
    if (text != name->text) {
      edits.push_back({name->span.begin, name->span.end, text});
    }
  }
  visitSyntax(code, [&](const Syntax& node) {
    const bool isDefinition = node.is(StepKind::Function) || node.is(StepKind::Class);
    if (const auto* offset = node.constant.get<std::int64_t>(); offset != nullptr && isDefinition) {
      edits.push_back({static_cast<std::size_t>(*offset), *offset + node.text.size(), variableName(call, node.text)});
    }
    return !isDefinition;
  });
  visitSyntax(code, [&](const Syntax& node) {
    if (isFlagUse(node) && flags_.contains(node.text)) {
      std::erase_if(edits, [&](const SourceSlicer::Edit& edit) { return edit.begin == node.span.begin; });
      edits.push_back({node.span.begin, node.span.end, variableOfFlag(node.text)});
    }
    return true;
  });
  return SourceSlicer(script_, code).edited(edits);
}

ScriptStep ScriptSteps::describe(const LoggedCall& call, const Syntax& code) {
  const auto mutability = [&](const std::string& name) { return mutabilityOf(call, name); };
  const CodeEffects effects = effects_.effectsOf(code, mutability, openedExpressions_);
  ScriptStep step{.text = renamedText(call, code),
                  .position = code.position,
                  .canStandAlone = !needsItsFunction(code),
                  .isFunction = code.is(StepKind::Function),
                  .readsOutside = effects.readsOutside,
                  .draws = effects.draws};
  for (const Syntax* name : freeNames(code)) {
    step.reads.insert(variableName(call, name->text));
  }
  const std::vector<const Syntax*> targets = assignmentTargets(code);
  visitSyntax(code, [&](const Syntax& node) {
    if (isFlagUse(node) && flags_.contains(node.text)) {
      step.reads.insert(variableOfFlag(node.text));
      if (std::ranges::count(targets, &node) > 0) {
        step.binds.insert(variableOfFlag(node.text));
      }
    }
    return true;
  });
  for (const std::string& name : boundNames(code)) {
    step.binds.insert(variableName(call, name));
  }
  for (const std::string& name : effects.changes) {
    if (mutability(name) != Mutability::Fixed) {
      step.changes.insert(variableName(call, name));
    }
  }
  for (const std::string& name : effects.outerChanges) {
    step.changes.insert({name, variableName(call, name)});
  }
  for (const auto& [one, other] : effects.aliases) {
    if (mutability(one) != Mutability::Fixed && mutability(other) != Mutability::Fixed) {
      aliases_[variableName(call, one)].insert(variableName(call, other));
      aliases_[variableName(call, other)].insert(variableName(call, one));
    }
  }
  if (effects.readsEnvironment) {
    step.reads.insert(environmentVariable);
  }
  const bool runsNow = !code.is(StepKind::Function) && !code.is(StepKind::Class);
  for (const Generator generator : effects.draws.drawn) {
    step.reads.insert(stateOf(generator));
  }
  for (const auto& generators : {effects.draws.drawn, effects.draws.seeded}) {
    for (const Generator generator : runsNow ? generators : std::set<Generator>()) {
      step.changes.insert(stateOf(generator));
    }
  }
  visitSyntax(code, [&](const Syntax& node) {
    step.holdsOpenedCall = step.holdsOpenedCall || isOpenedCall(node);
    if (const auto seeded = request_.seeded.find({&call, &node}); seeded != request_.seeded.end()) {
      step.reads.insert(stateOf(Generator::TensorFlow));
      if (seeded->second) {
        step.changes.insert(stateOf(Generator::TensorFlow));
      }
    }
    return runsNow;
  });
  const bool isBracketed = code.is(StepKind::List) || code.is(StepKind::Dict) || code.is(StepKind::Tuple);
  const bool isExpression = code.kind < StepKind::Function || (code.is(StepKind::Function) && code.text.empty());
  if (isExpression && ((step.text.find('\n') != std::string::npos && !isBracketed) ||
                       (code.is(StepKind::Comprehension) && code.text == "("))) {
    step.text = "(" + step.text + ")";
  }
  return step;
}

bool ScriptSteps::holds(const std::set<ScriptPlace>& places, const LoggedCall& call, const Syntax& statement) const {
  for (auto place = places.lower_bound({&call, nullptr}); place != places.end() && place->call == &call; ++place) {
    if (place->statement != nullptr && encloses(statement, *place->statement)) {
      return true;
    }
  }
  return false;
}

void ScriptSteps::addBlock(const LoggedCall& call, const Syntax& block) {
  for (const Syntax& statement : block.children) {
    if (statement.position.line <= call.returnLine || isRepeatedOrGuarded_) {
      addStatement(call, statement);
    }
  }
}

void ScriptSteps::addStatement(const LoggedCall& call, const Syntax& statement) {
  const NestingGuard guard;
  addCallsOf({&call, &statement});
  reached_[{&call, &statement}] = {steps_.size(), isRepeatedOrGuarded_};
  if (call.function == nullptr && isFlagDefinition(statement, index_)) {
    addFlag(call, statement[0]);
    return;
  }
  const auto isSameEachRun = [&] {
    return statement.is(StepKind::With) ||
           (statement.is(StepKind::If) && !sliceFor(describe(call, statement[0]), steps_.size()).varies());
  };
  if (isCompound(statement) && (holds(request_.places, call, statement) ||
                                (holds(request_.optionalPlaces, call, statement) && isSameEachRun()))) {
    addCompound(call, statement);
    return;
  }
  ScriptStep step = describe(call, statement);
  step.text = commentsAbove(script_, statement) + step.text + commentAfter(script_, statement);
  step.isTopLevel = topLevel_ < script_.root.children.size() && &statement == &script_.root[topLevel_];
  step.holdsOpenedCall = step.holdsOpenedCall || openedCalls_.contains({&call, &statement});
  addStep(std::move(step));
}

void ScriptSteps::addCompound(const LoggedCall& call, const Syntax& statement) {
  if (statement.is(StepKind::If)) {
    const auto ran = [&](const Syntax& inner) {
      return holds(request_.places, call, inner) || holds(request_.optionalPlaces, call, inner);
    };
    for (const Syntax& block : std::span(statement.children).subspan(1)) {
      if (std::ranges::any_of(block.children, ran)) {
        addBlock(call, block);
      }
    }
    return;
  }
  if (statement.is(StepKind::With)) {
    for (const Syntax& item : std::span(statement.children).subspan(1)) {
      if (item.is(StepKind::Assign)) {
        addBinding(renamedText(call, item[1]), call, item[0]);
      }
    }
    addBlock(call, statement[0]);
    return;
  }
  const bool isLoop = !statement.is(StepKind::Try);
  const std::size_t first = steps_.size();
  const ScopedValue flag(isRepeatedOrGuarded_, isRepeatedOrGuarded_ || isLoop || statement.children.size() > 3);
  for (const std::string& name :
       statement.is(StepKind::For) ? effects_.sharedVariables(statement[0]) : std::set<std::string>()) {
    addBinding(variableName(call, name), call, statement[1]);
  }
  for (const Syntax& part : statement.children) {
    if (part.is(StepKind::Block) || part.is(StepKind::Handler)) {
      addBlock(call, part.is(StepKind::Block) ? part : part[1]);
    }
  }
  // Each round sees what the one before did.
  for (auto& [place, reached] : reached_) {
    if (isLoop && reached.isRepeatedOrGuarded && reached.stepsBefore >= first) {
      reached.stepsBefore = steps_.size();
    }
  }
}

void ScriptSteps::addCallsOf(const ScriptPlace& place) {
  for (auto [entry, end] = openedCalls_.equal_range(place); entry != end; ++entry) {
    const LoggedCall& call = *entry->second;
    // The same expression was called again, as in a comprehension.
    const bool isRepeated = std::count_if(openedCalls_.lower_bound(place), end, [&](const auto& other) {
                              return expressions_.at(other.second) == expressions_.at(&call);
                            }) > 1;
    const ScopedValue flag(isRepeatedOrGuarded_, isRepeatedOrGuarded_ || isRepeated);
    addParameters(call);
    const Syntax& body = (*call.function)[1];
    if (body.is(StepKind::Block)) {
      addBlock(call, body);
    } else {
      addCallsOf({&call, &body});
      reached_[{&call, &body}] = {steps_.size(), isRepeatedOrGuarded_};
    }
  }
}

void ScriptSteps::addParameters(const LoggedCall& call) {
  const Syntax* expression = expressions_.at(&call);
  std::vector<const Syntax*> positional;
  std::map<std::string, const Syntax*> named;
  if (expression != nullptr) {
    if (call.hasReceiver && (*expression)[0].is(StepKind::Attribute)) {
      positional.push_back(&(*expression)[0][0]);
    }
    for (const Syntax& argument : std::span(expression->children).subspan(1)) {
      if (argument.is(StepKind::Keyword)) {
        named[argument.text] = &argument[0];
      } else {
        positional.push_back(&argument);
      }
    }
  }
  // A decorator may give the function other arguments than were written.
  const bool isPlain =
      (expression != nullptr && (*call.function)[2].children.empty()) || call.origin.statement == nullptr;
  std::size_t next = 0;
  for (const Syntax& parameter : (*call.function)[0].children) {
    const std::string name = parameterName(parameter);
    if (!isIdentifier(name)) {
      continue;
    }
    const Syntax* given = next < positional.size() ? positional[next++] : named[name];
    if (isPlain && name == parameter.text && (given != nullptr || !parameter[0].is(StepKind::Empty))) {
      addBinding(variableName(call, name), given != nullptr ? *call.origin.call : *call.enclosing,
                 given != nullptr ? *given : parameter[0]);
    } else if (call.origin.statement != nullptr) {
      ScriptStep step = describe(*call.origin.call, isPlain ? *expression : *call.origin.statement);
      step.binds = {variableName(call, name)};
      step.canStandAlone = false;
      if (isPlain && (*expression)[0].is(StepKind::Name)) {
        // Only the arguments reach it.
        step.reads.erase(variableName(*call.origin.call, (*expression)[0].text));
      }
      addStep(std::move(step));
      next = positional.size();
    }
  }
}

void ScriptSteps::addFlag(const LoggedCall& call, const Syntax& definition) {
  const Syntax& value = definition[2].is(StepKind::Keyword) ? definition[2][0] : definition[2];
  const std::string& kind = definition[0].text;
  const std::string name = variableOfFlag(definition[1].constant.toText());
  ScriptStep step = describe(call, value);
  const bool converts = (kind == "DEFINE_integer" || kind == "DEFINE_float") && !value.is(StepKind::Constant);
  step.text = converts ? fmt::format("{} = {}({})", name, kind == "DEFINE_float" ? "float" : "int", step.text)
                       : name + " = " + step.text;
  step.binds.insert(name);
  addStep(std::move(step));
}

void ScriptSteps::addBinding(const std::string& name, const LoggedCall& call, const Syntax& value) {
  ScriptStep step = describe(call, value);
  step.text = name + " = " + step.text;
  step.isFunction = false;
  step.binds.insert(name);
  for (const std::string& shared : effects_.sharedVariables(value)) {
    if (mutabilityOf(call, shared) != Mutability::Fixed) {
      aliases_[name].insert(variableName(call, shared));
      aliases_[variableName(call, shared)].insert(name);
    }
  }
  addStep(std::move(step));
}

void ScriptSteps::addStep(ScriptStep step) {
  step.topLevel = topLevel_;
  step.canStandAlone = step.canStandAlone && !isRepeatedOrGuarded_;
  for (const std::string& name : step.binds) {
    binders_[name].push_back(steps_.size());
  }
  for (const std::string& name : step.changes) {
    changers_[name].push_back(steps_.size());
  }
  steps_.push_back(std::move(step));
}

std::optional<std::size_t> ScriptSteps::stepsBefore(const ScriptPlace& place) const {
  return reached_.contains(place) ? std::optional(reached_.at(place).stepsBefore) : std::nullopt;
}

bool ScriptSteps::isRepeatedOrGuarded(const ScriptPlace& place) const { return reached_.at(place).isRepeatedOrGuarded; }

std::set<std::string> ScriptSteps::aliasesOf(const std::string& variable) const {
  std::set<std::string> found = {variable};
  for (std::vector<std::string> open = {variable}; !open.empty();) {
    const auto others = aliases_.find(open.back());
    open.pop_back();
    if (others != aliases_.end()) {
      std::ranges::copy_if(others->second, std::back_inserter(open),
                           [&](const std::string& other) { return found.insert(other).second; });
    }
  }
  return found;
}

ScriptSlice ScriptSteps::sliceFor(const ScriptStep& code, std::size_t count) const {
  ScriptSlice slice;
  std::vector<std::string> open;
  const auto take = [&](const ScriptStep& step) {
    slice.readsOutside = slice.readsOutside || step.readsOutside;
    slice.draws.add(step.draws);
    std::ranges::copy_if(step.reads, std::back_inserter(open),
                         [&](const std::string& name) { return slice.variables.insert(name).second; });
  };
  const auto takeAll = [&](const std::map<std::string, std::vector<std::size_t>>& writers, const std::string& name) {
    if (const auto found = writers.find(name); found != writers.end()) {
      for (const std::size_t step : found->second) {
        if (step < count && slice.steps.insert(step).second) {
          take(steps_[step]);
        }
      }
    }
  };
  take(code);
  open.emplace_back("*");
  while (!open.empty()) {
    checkStop(Trace::current().stop());
    const std::string name = open.back();
    open.pop_back();
    takeAll(binders_, name);
    for (const std::string& alias : aliasesOf(name)) {
      takeAll(changers_, alias);
    }
  }
  return slice;
}

bool ScriptSteps::disturbs(const ScriptStep& step, const std::set<std::string>& variables) const {
  const auto isVariable = [&](const std::string& name) { return variables.contains(name); };
  return std::ranges::any_of(step.binds, isVariable) || std::ranges::any_of(step.changes, [&](const std::string& name) {
           return std::ranges::any_of(aliasesOf(name), isVariable);
         });
}

} // namespace millrace
