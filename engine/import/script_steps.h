#pragma once

#include "engine/import/code_effects.h"

namespace millrace {

/// A statement, or a parameter that gets its value, as top-level Python.
struct ScriptStep {
  std::string text;
  /// The script's top-level statement that it is, or that it ran within.
  std::size_t topLevel = 0;
  bool isTopLevel = false;
  /// The line that it comes from.
  SourcePosition position;
  /// False if its text would not do the same on its own, as for a `return` or one round of a loop.
  bool canStandAlone = true;
  bool isFunction = false;
  /// It makes a call whose statements are steps too.
  bool holdsOpenedCall = false;
  std::set<std::string> reads;
  std::set<std::string> binds;
  std::set<std::string> changes;
  bool readsOutside = false;
  Draws draws;
};

/// The steps on which some code depends.
struct ScriptSlice {
  /// Its value can differ from one run of the script to the next.
  bool varies() const { return readsOutside || !draws.drawn.empty(); }

  std::set<std::size_t> steps;
  std::set<std::string> variables;
  bool readsOutside = false;
  Draws draws;
};

/// A script as a row of top-level statements, in the order in which they ran. The statements of chosen calls stand in
/// the row too, their variables under names of their own.
class ScriptSteps {
public:
  struct Request {
    /// The blocks around these are opened, and so are the calls that they lie in.
    std::set<ScriptPlace> places;
    /// The blocks around these are opened only where every run takes the same way through them.
    std::set<ScriptPlace> optionalPlaces;
    /// Statements that built stages under a global seed, and whether one of those drew its own seed from that.
    std::map<ScriptPlace, bool> seeded;
  };

  ScriptSteps(const ParsedSource& script, const CallLog& log, Request request);

  const std::vector<ScriptStep>& steps() const { return steps_; }
  const ScriptIndex& index() const { return index_; }
  bool isOpened(const LoggedCall& call) const { return names_.contains(&call); }
  bool isOpenedCall(const Syntax& expression) const { return openedExpressions_.contains(&expression); }
  /// The number of steps that may have run before the statement; nothing if it was not reached.
  std::optional<std::size_t> stepsBefore(const ScriptPlace& place) const;
  /// Whether the statement is in a loop, or may be cut short by an exception that is handled.
  bool isRepeatedOrGuarded(const ScriptPlace& place) const;
  std::string variableName(const LoggedCall& call, const std::string& name) const;
  /// An expression or statement of the call, described as a step would be.
  ScriptStep describe(const LoggedCall& call, const Syntax& code);
  /// Every one of the first `count` steps that may bear on `code`.
  ScriptSlice sliceFor(const ScriptStep& code, std::size_t count) const;
  /// Whether the step may change one of the variables.
  bool disturbs(const ScriptStep& step, const std::set<std::string>& variables) const;

private:
  struct Reached {
    std::size_t stepsBefore = 0;
    bool isRepeatedOrGuarded = false;
  };

  void open(const LoggedCall& call);
  bool holds(const std::set<ScriptPlace>& places, const LoggedCall& call, const Syntax& statement) const;
  Mutability mutabilityOf(const LoggedCall& call, const std::string& name) const;
  std::string renamedText(const LoggedCall& call, const Syntax& code) const;
  void addBlock(const LoggedCall& call, const Syntax& block);
  void addStatement(const LoggedCall& call, const Syntax& statement);
  void addCompound(const LoggedCall& call, const Syntax& statement);
  void addCallsOf(const ScriptPlace& place);
  void addParameters(const LoggedCall& call);
  void addFlag(const LoggedCall& call, const Syntax& definition);
  void addBinding(const std::string& name, const LoggedCall& call, const Syntax& value);
  void addStep(ScriptStep step);
  std::set<std::string> aliasesOf(const std::string& variable) const;

  const ParsedSource& script_;
  const CallLog& log_;
  Request request_;
  ScriptIndex index_;
  EffectFinder effects_{index_, log_};
  std::set<std::string> takenNames_;
  std::set<std::string> flags_;
  std::map<const LoggedCall*, std::map<std::string, std::string>> names_;
  std::multimap<ScriptPlace, const LoggedCall*> openedCalls_;
  std::map<const LoggedCall*, const Syntax*> expressions_;
  std::set<const Syntax*> openedExpressions_;
  std::vector<ScriptStep> steps_;
  std::map<std::string, std::vector<std::size_t>> binders_;
  std::map<std::string, std::vector<std::size_t>> changers_;
  std::map<std::string, std::set<std::string>> aliases_;
  std::map<ScriptPlace, Reached> reached_;
  std::size_t topLevel_ = 0;
  bool isRepeatedOrGuarded_ = false;
};

} // namespace millrace
