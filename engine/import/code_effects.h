#pragma once

#include "engine/import/call_log.h"
#include "engine/pipeline/script_index.h"

namespace millrace {

/// Stands among the variables for the process's environment.
constexpr const char* environmentVariable = "<environment>";

/// What running some code may do, by the names of its variables. It errs towards more.
struct CodeEffects {
  /// The variables whose values it may change in place.
  std::set<std::string> changes;
  /// The same, and assignments, by the functions that it calls.
  std::set<std::string> outerChanges;
  /// Variables that may share a value, or a part of one, afterwards.
  std::vector<std::pair<std::string, std::string>> aliases;
  bool readsOutside = false;
  bool readsEnvironment = false;
  Draws draws;
};

class EffectFinder {
public:
  using MutabilityOf = std::function<Mutability(const std::string&)>;

  EffectFinder(const ScriptIndex& index, const CallLog& log) : index_(index), log_(log) {}

  /// Leaves out what the calls in `unfollowed` do themselves. A definition only reads and draws what its calls did.
  CodeEffects effectsOf(const Syntax& code, const MutabilityOf& mutabilityOf,
                        const std::set<const Syntax*>& unfollowed = {});
  /// The variables that the expression's value may be, or be a part of, or hold.
  std::set<std::string> sharedVariables(const Syntax& expression) const;

private:
  struct FunctionEffects {
    CodeEffects outside;
    bool changesArguments = false;
  };

  const FunctionEffects& effectsOfCalling(const Syntax& function);
  void addAssignment(const Syntax& node, CodeEffects& effects) const;
  void addCall(const Syntax& call, bool isStatement, const MutabilityOf& mutabilityOf, CodeEffects& effects);
  bool onlyShows(const Syntax& call) const;

  const ScriptIndex& index_;
  const CallLog& log_;
  std::map<const Syntax*, FunctionEffects> functions_;
};

std::string parameterName(const Syntax& parameter);
/// Its parameters and what it assigns, less its imports and what it declares `global` or `nonlocal`.
std::set<std::string> localVariablesOf(const Syntax& function);

} // namespace millrace
