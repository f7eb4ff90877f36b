#pragma once

#include "engine/script/objects.h"

namespace millrace {

class VariableWatcher;

/// The call that is being made, as it is written.
struct CallSite {
  /// Each argument's value and expression; for a named one, its Keyword node.
  std::vector<std::pair<Value, const Syntax*>> arguments;
  Scope* scope = nullptr;
  const Syntax* statement = nullptr;
};

/// Runs a subset of Python. Plain values are computed at once, and tensor operations go to the current Trace.
/// It can list and read files, and has no way to write one or to start a program.
///
/// Outside the pipeline's functions, what it cannot run becomes an Unsupported value or is skipped with a note, so
/// that a script which also builds a model or draws plots still gives its dataset.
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
  const CallSite* callSite() const { return callSite_; }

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
  };

  // statements.cpp
  Flow executeBlock(const Syntax& block, std::size_t first = 0);
  Flow executeOrSkip(const Syntax& statement);
  Flow execute(const Syntax& statement);
  Flow executeLoop(const Syntax& loop);
  Flow executeTry(const Syntax& statement);
  void executeAssignment(const Syntax& statement);
  void executeImport(const Syntax& statement);
  void executeDeclaration(const Syntax& statement);
  [[noreturn]] void raise(const Syntax& message, std::string_view fallback);
  void assign(const Syntax& target, const Value& value);
  void unpack(const Syntax& target, const Value& value);
  void setVariable(const std::string& name, const Value& value);
  void erase(const Syntax& target);
  void skip(const Syntax& statement, const Error& reason);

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
  void generate(const Syntax& comprehension, std::size_t clause, std::vector<Value>& items);
  Value quoted(const Syntax& expression, const Error& reason);

  // interpreter.cpp
  std::shared_ptr<Scope> newScope(std::shared_ptr<Scope> parent, Variables variables = {});
  Value define(const Syntax& definition);
  Value defineClass(const Syntax& definition);
  Value superObject();
  static bool isOutsideStages();
  /// Something that is missing is missing in Python too, so a `try` around it gets to handle it.
  bool isSkippable(const Error& error) const {
    return error.code == ErrorCode::Unimplemented || (error.code == ErrorCode::NotFound && !isInsideTry_);
  }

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
  bool isInsideTry_ = false;
  int callDepth_ = 0;
  int evaluationDepth_ = 0;
};

} // namespace millrace
