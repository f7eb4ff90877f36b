#pragma once

#include "engine/script/effects.h"
#include "engine/script/iterators.h"
#include "engine/script/python_error.h"

namespace millrace {

class VariableWatcher;

/// The call that is being made, as it is written.
struct CallSite {
  /// Each argument's value and expression; for a named one, its Keyword node.
  std::vector<std::pair<Value, const Syntax*>> arguments;
  Scope* scope = nullptr;
  const Syntax* statement = nullptr;
};

/// A statement that was not run, or only in part.
struct SkippedStatement {
  SourcePosition position;
  std::string text;
  std::string reason;
};

/// The arguments of the first call of a model's `fit`. Each is None if it was not given.
struct FitCall {
  Value train;
  Value validation;
  Value epochs;
  Value stepsPerEpoch;
};

/// Runs a subset of Python. Plain values are computed at once, and tensor operations go to the current Trace.
/// It can list and read files, and has no way to write one or to start a program.
///
/// Outside the pipeline's functions, what it cannot run is skipped, and all that this could have changed becomes an
/// Unsupported value. So a script which also builds a model or draws plots still gives its dataset, and never another.
class Interpreter {
public:
  explicit Interpreter(const std::string& fileName);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  /// The result lives as long as the interpreter.
  const ParsedSource& parse(std::string_view name, std::string_view text) { return sources_.emplace_back(name, text); }
  void runStatement(const ParsedSource& source, const Syntax& statement);
  void run(const ParsedSource& source) {
    for (const Syntax& statement : source.root.children) {
      runStatement(source, statement);
    }
  }
  /// The value of the last expression or `def` of `source`, which runs in a scope of its own.
  Value evaluateSnippet(const ParsedSource& source, Variables locals = {});
  Value callFunction(const UserFunction& function, const Arguments& arguments);

  Scope& globals() const { return *globals_; }
  /// The dataset assigned to a global last or, failing that, to any variable.
  Value lastDataset() const { return lastGlobalDataset_.isNone() ? lastLocalDataset_ : lastGlobalDataset_; }
  const FitCall& fitCall() const { return fit_; }
  /// The datasets that a layer's `adapt` has read, which are no outputs.
  const std::vector<Value>& adapted() const { return adapted_; }
  const CallSite* callSite() const { return callSite_; }
  /// Each once, in the order in which they were reached.
  const std::vector<SkippedStatement>& skipped() const { return skipped_; }
  /// Sums them up in one warning of the kind "skipped", if there are any.
  void reportSkipped() const;

private:
  using Kind = Syntax::Kind;
  enum class Flow : std::uint8_t { Normal, Break, Continue, Return };

  /// The statements that remain of a block; null stands for a loop.
  using Continuation = std::pair<const Syntax*, std::size_t>;

  struct Frame {
    const ParsedSource* source = nullptr;
    std::shared_ptr<Scope> scope;
    const UserFunction* function = nullptr;
    const Syntax* statement = nullptr;
    std::vector<Continuation> pending;
    Value result;
    VariableWatcher* watcher = nullptr;
    /// Why a part of the current statement could not be run.
    std::optional<Error> gap;
  };

  /// A `try` whose body is running.
  struct ActiveTry {
    const Syntax* statement = nullptr;
    const Frame* frame = nullptr;
    /// Why something in the body was skipped, and the offset of the first statement that this concerns.
    std::optional<Error> gap;
    std::size_t firstUncertain = 0;
  };

  // statements.cpp
  Flow executeBlock(const Syntax& block, std::size_t first = 0);
  Flow execute(const Syntax& statement);
  Flow executeLoop(const Syntax& loop);
  void executeUpdate(const Syntax& statement);
  void executeAssignment(const Syntax& statement);
  void executeImport(const Syntax& statement);
  void executeDeclaration(const Syntax& statement);
  void assign(const Syntax& target, const Value& value);
  void unpack(const Syntax& target, const Value& value);
  void setVariable(const std::string& name, const Value& value);
  void setVariableIn(Scope& scope, const std::string& name, const Value& value);
  void erase(const Syntax& target);

  // skipping.cpp
  Flow executeOrSkip(const Syntax& statement);
  /// Whether the script goes on without the code that failed so.
  bool isSkippable(const Error& error) const;
  /// Whether it may leave the loop or function that it is in.
  static bool mayJump(const Syntax& code);
  void noteSkipped(const Syntax& statement, const Error& reason);
  /// Makes unknown what `code` could have changed, except the names `kept`.
  void forget(const Syntax& code, const Error& reason, const std::set<std::string>& kept = {});
  /// The same for the rest of a block.
  void abandon(const Syntax& block, std::size_t first, const Error& reason);
  /// What is added to these is applied between statements.
  Effects& effectsOf(const Error& reason);
  void applyEffects();

  // exceptions.cpp
  Flow executeTry(const Syntax& statement);
  Flow executeHandled(const Syntax& statement);
  Flow executeWith(const Syntax& statement);
  [[noreturn]] void executeRaise(const Syntax& statement);
  [[noreturn]] void raise(std::string type, const Syntax& message, std::string_view fallback);
  /// Whether an `except` clause is certain to catch it.
  bool isHandled(const PythonError& error) const;
  /// For a module that the script does without if it is missing.
  void raiseIfAbsent(const std::string& module);

  // expressions.cpp
  Value evaluate(const Syntax& expression);
  Value compute(const Syntax& expression);
  Value lookUp(const std::string& name);
  Value evaluateAttribute(const Syntax& expression);
  Value evaluateCall(const Syntax& call);
  Value evaluateLogical(const Syntax& expression);
  Value evaluateComparison(const Syntax& expression);
  Value evaluateFormat(const Syntax& format);
  Value evaluateCollection(const Syntax& expression);
  Value evaluateComprehension(const Syntax& comprehension);
  /// `loops` holds the index and the source of each `for` clause that is under way.
  std::optional<Value> generate(const Syntax& comprehension, std::vector<std::pair<std::size_t, NextItem>>& loops);
  void noteConsumer(const Syntax& callee, const Arguments& arguments);
  Value callOrSkip(const Syntax& call, const Value& callee, const Arguments& arguments);
  /// The same unknown value, with the source that would give it.
  Value quoted(const Syntax& expression, const Unsupported& value);

  // interpreter.cpp
  std::shared_ptr<Scope> newScope(std::shared_ptr<Scope> parent, Variables variables = {});
  Value define(const Syntax& definition);
  Value defineClass(const Syntax& definition);
  Value superObject();
  static bool isOutsideStages();

  // autograph.cpp
  Flow executeTensorIf(const Syntax& statement, const Operand& condition);
  Flow executeReturningIf(const Syntax& statement, const Operand& condition);
  void executeTensorLoop(const Syntax& loop, const Value& rows);
  void executeWithoutJumps(const Syntax& block);
  Value readPlace(const Syntax& place);

  std::deque<ParsedSource> sources_;
  std::vector<std::weak_ptr<Scope>> scopes_;
  std::shared_ptr<Scope> globals_;
  Frame* frame_ = nullptr;
  const CallSite* callSite_ = nullptr;
  Value lastGlobalDataset_;
  Value lastLocalDataset_;
  FitCall fit_;
  std::vector<Value> adapted_;
  std::vector<ActiveTry> tries_;
  /// The exception whose handler is running, and the name that it has there.
  const PythonError* handled_ = nullptr;
  std::string handledName_;
  std::vector<SkippedStatement> skipped_;
  std::set<const Syntax*> skippedSyntax_;
  Effects effects_;
  std::optional<Error> effectsReason_;
  /// For a changeable object, the variables of quoted expressions that hold it.
  std::unordered_multimap<const Object*, std::pair<std::weak_ptr<Scope>, std::string>> quotedIn_;
  /// The objects that have a stand-in.
  std::vector<std::weak_ptr<Object>> replaced_;
  int callDepth_ = 0;
  int evaluationDepth_ = 0;
};

} // namespace millrace
