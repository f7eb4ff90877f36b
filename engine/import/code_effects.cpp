#include "engine/import/code_effects.h"

namespace millrace {

namespace {

using CodeKind = Syntax::Kind;

bool isMutator(const std::string& method) {
  static const std::set<std::string_view> names = {"append",  "extend",  "insert", "pop",        "popitem",  "remove",
                                                   "sort",    "reverse", "update", "setdefault", "clear",    "add",
                                                   "discard", "fill",    "resize", "put",        "partition"};
  return names.contains(method);
}

bool givesView(const std::string& function) {
  static const std::set<std::string_view> names = {"reshape",   "ravel",       "view",       "transpose", "squeeze",
                                                   "swapaxes",  "expand_dims", "asarray",    "split",     "array_split",
                                                   "values",    "items",       "setdefault", "get",       "zip",
                                                   "enumerate", "reversed",    "iter",       "next",      "vars"};
  return names.contains(function);
}

/// Methods that learn from their arguments, and leave them alone.
bool onlyReadsArguments(const std::string& method) {
  return method.starts_with("fit") || method.starts_with("predict") || method == "evaluate" || method == "adapt" ||
         method == "write" || isMutator(method);
}

void addReading(CodeEffects& effects, const CodeEffects& inner) {
  effects.readsOutside = effects.readsOutside || inner.readsOutside;
  effects.readsEnvironment = effects.readsEnvironment || inner.readsEnvironment;
  effects.draws.add(inner.draws);
}

} // namespace

std::string parameterName(const Syntax& parameter) {
  return parameter.text.substr(std::min(parameter.text.find_first_not_of('*'), parameter.text.size()));
}

std::set<std::string> localVariablesOf(const Syntax& function) {
  std::set<std::string> names = boundNames(function[1]);
  for (const Syntax& parameter : function[0].children) {
    names.insert(parameterName(parameter));
  }
  visitSyntax(function[1], [&](const Syntax& node) {
    if (node.is(CodeKind::Global) || node.is(CodeKind::Import)) {
      for (const Syntax& name : node.children) {
        names.erase(name.text);
      }
    }
    return !node.is(CodeKind::Function);
  });
  return names;
}

std::set<std::string> EffectFinder::sharedVariables(const Syntax& expression) const {
  std::set<std::string> names;
  if (const std::string path = index_.pathOf(expression); !path.empty()) {
    return path.starts_with("os.environ") ? std::set<std::string>{environmentVariable} : names;
  }
  switch (expression.kind) {
  case CodeKind::Name:
    return {expression.text};
  case CodeKind::Attribute:
  case CodeKind::Subscript:
    return sharedVariables(expression[0]);
  case CodeKind::Call:
    if (!givesView(expression[0].text) && index_.functionsCalledBy(expression[0]).empty()) {
      return names;
    }
    break;
  case CodeKind::List:
  case CodeKind::Tuple:
  case CodeKind::Dict:
  case CodeKind::Starred:
  case CodeKind::Keyword:
  case CodeKind::Conditional:
    break;
  default:
    return names;
  }
  for (const Syntax& part : expression.children) {
    names.merge(sharedVariables(part));
  }
  return names;
}

bool EffectFinder::onlyShows(const Syntax& call) const {
  static const std::set<std::string_view> packages = {"matplotlib", "seaborn", "logging", "IPython",   "warnings",
                                                      "pprint",     "shutil",  "json",    "pickle",    "subprocess",
                                                      "sys",        "os",      "time",    "tensorflow"};
  const std::string path = index_.pathOf(call[0]);
  return (call[0].is(CodeKind::Name) && call[0].text == "print") || path.starts_with("numpy.save") ||
         (packages.contains(path.substr(0, path.find('.'))) && !path.starts_with("os.environ"));
}

void EffectFinder::addAssignment(const Syntax& node, CodeEffects& effects) const {
  const bool isLoop = node.is(CodeKind::For);
  const std::set<std::string> sources = sharedVariables(node[isLoop ? 1 : 0]);
  for (std::size_t i = isLoop ? 0 : 1; i < (node.is(CodeKind::Assign) ? node.children.size() : isLoop ? 1 : 2); ++i) {
    for (const std::string& target : sharedVariables(node[i])) {
      for (const std::string& source : node.is(CodeKind::AugAssign) ? std::set<std::string>() : sources) {
        effects.aliases.emplace_back(target, source);
      }
    }
  }
  if (node.is(CodeKind::AugAssign)) {
    effects.changes.merge(sharedVariables(node[1]));
  }
}

void EffectFinder::addCall(const Syntax& call, bool isStatement, const MutabilityOf& mutabilityOf,
                           CodeEffects& effects) {
  const Syntax& callee = call[0];
  const std::vector<const Syntax*> functions = index_.functionsCalledBy(callee);
  // A call whose result is dropped is made for what it changes.
  bool changesArguments = isStatement && functions.empty() && !onlyShows(call) && !onlyReadsArguments(callee.text);
  for (const Syntax* function : functions) {
    const FunctionEffects& inner = effectsOfCalling(*function);
    addReading(effects, inner.outside);
    effects.outerChanges.insert(inner.outside.outerChanges.begin(), inner.outside.outerChanges.end());
    changesArguments = changesArguments || inner.changesArguments;
  }
  const std::set<std::string> receivers =
      callee.is(CodeKind::Attribute) ? sharedVariables(callee[0]) : std::set<std::string>();
  for (const std::string& receiver : receivers) {
    const bool isOpaque = receiver != environmentVariable && mutabilityOf(receiver) == Mutability::Opaque;
    if (isMutator(callee.text) || changesArguments || (isOpaque && functions.empty())) {
      effects.changes.insert(receiver);
    }
  }
  for (const Syntax& argument : std::span(call.children).subspan(1)) {
    for (const std::string& name : sharedVariables(argument)) {
      if (changesArguments ||
          (argument.is(CodeKind::Keyword) && (argument.text == "out" || argument.text == "random_state"))) {
        effects.changes.insert(name);
      }
      for (const std::string& receiver : isMutator(callee.text) ? receivers : std::set<std::string>()) {
        effects.aliases.emplace_back(receiver, name);
      }
    }
  }
}

CodeEffects EffectFinder::effectsOf(const Syntax& code, const MutabilityOf& mutabilityOf,
                                    const std::set<const Syntax*>& unfollowed) {
  CodeEffects effects;
  const Syntax* dropped = nullptr;
  const std::vector<const Syntax*> targets = assignmentTargets(code);
  visitSyntax(code, [&](const Syntax& node) {
    if (node.is(CodeKind::Subscript) && index_.pathOf(node[0]) == "os.environ" &&
        std::ranges::count(targets, &node) > 0) {
      return false;
    }
    effects.readsOutside = effects.readsOutside || index_.readsOutside(node);
    const std::string path = index_.pathOf(node);
    effects.readsEnvironment = effects.readsEnvironment || path == "os.environ" || path == "os.getenv";
    effects.draws.add(index_.drawsOf(node));
    if (node.is(CodeKind::Function)) {
      if (log_.hasRun(node)) {
        addReading(effects, effectsOfCalling(node).outside);
      }
      return false;
    }
    if (node.is(CodeKind::Expression)) {
      dropped = &node[0];
    } else if (node.is(CodeKind::Call) && !unfollowed.contains(&node)) {
      addCall(node, &node == dropped, mutabilityOf, effects);
    } else if (node.is(CodeKind::Assign) || node.is(CodeKind::Annotated) || node.is(CodeKind::AugAssign) ||
               node.is(CodeKind::For)) {
      addAssignment(node, effects);
    }
    return true;
  });
  for (const Syntax* target : targets) {
    if (!target->is(CodeKind::Name)) {
      effects.changes.merge(sharedVariables(*target));
    }
  }
  if (code.is(CodeKind::Expression) && code[0].is(CodeKind::Call) && onlyShows(code[0])) {
    effects.changes.clear();
  }
  return effects;
}

const EffectFinder::FunctionEffects& EffectFinder::effectsOfCalling(const Syntax& function) {
  // A recursive call finds the entry empty.
  const auto [entry, isNew] = functions_.try_emplace(&function);
  if (!isNew) {
    return entry->second;
  }
  const NestingGuard guard;
  const std::set<std::string> locals = localVariablesOf(function);
  const auto& globals = log_.calls().front().mutability;
  CodeEffects effects = effectsOf(function[1], [&](const std::string& name) {
    return !locals.contains(name) && globals.contains(name) ? globals.at(name) : Mutability::Data;
  });
  for (std::size_t known = 0; std::exchange(known, effects.changes.size()) != effects.changes.size();) {
    for (const auto& [holder, held] : effects.aliases) {
      if (effects.changes.contains(holder)) {
        effects.changes.insert(held);
      }
    }
  }
  entry->second.changesArguments = std::ranges::any_of(function[0].children, [&](const Syntax& parameter) {
    return effects.changes.contains(parameterName(parameter));
  });
  effects.changes.merge(boundNames(function[1]));
  std::ranges::set_difference(effects.changes, locals, std::inserter(effects.outerChanges, effects.outerChanges.end()));
  entry->second.outside = std::move(effects);
  return entry->second;
}

} // namespace millrace
