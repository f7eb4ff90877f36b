#pragma once

#include "engine/script/interpreter.h"
#include "engine/script/pipeline_value.h"
#include <limits>

namespace millrace {

/// How a variable's value can change while the variable keeps it. Later kinds include earlier ones.
enum class Mutability : std::uint8_t {
  Fixed,
  /// A container or an array, which only certain methods change.
  Data,
  /// Any of its methods may change it.
  Opaque
};

struct LoggedCall;

/// A statement as one call ran it.
struct ScriptPlace {
  const LoggedCall* call = nullptr;
  /// Null if it is not known.
  const Syntax* statement = nullptr;

  auto operator<=>(const ScriptPlace&) const = default;
};

/// A call of a script's function outside any stage, or the script's top level.
struct LoggedCall {
  /// Null for the top level.
  const Syntax* function = nullptr;
  ScriptPlace origin;
  /// The call whose variables the function sees.
  const LoggedCall* enclosing = nullptr;
  /// As the caller wrote it; null if it has none.
  const Syntax* firstArgument = nullptr;
  /// It got one argument more than was written, as a method does.
  bool hasReceiver = false;
  /// How many calls of the function came before.
  int ordinal = 0;
  int returnLine = std::numeric_limits<int>::max();
  std::map<std::string, Mutability> mutability;
  /// By variable or attribute as it is written, and under "return": the stages whose datasets it ever held.
  std::map<std::string, std::set<std::string>> heldStages;
  /// The stage whose dataset each variable was left with.
  std::map<std::string, std::string> finalStages;
};

inline bool encloses(const Syntax& outer, const Syntax& inner) {
  return outer.span.begin <= inner.span.begin && inner.span.end <= outer.span.end;
}

/// Takes down the calls through which a script builds its datasets.
class CallLog {
public:
  CallLog(Interpreter& interpreter, const ParsedSource& script) : interpreter_(interpreter), script_(script) {}

  /// Runs the script, and gives its datasets.
  std::vector<ScriptOutput> run(const std::string& variable, const std::string& fileName);
  /// The statement that is building a stage.
  ScriptPlace placeOfStage();
  /// The one that is running; null once all have run.
  const Syntax* topLevelStatement() const { return topLevelStatement_; }

  /// The top level, then the calls that had to do with datasets or functions, in the order in which they began.
  const std::deque<LoggedCall>& calls() const { return calls_; }
  /// The functions that ran outside any stage.
  bool hasRun(const Syntax& function) const { return callCounts_.contains(&function); }

private:
  class Watcher;

  ScriptPlace placeOfCall();
  /// The innermost statement at the trace's position.
  ScriptPlace placeByPosition() const;
  void enter(const UserFunction& function, const Arguments& arguments);
  void see(std::string_view name, const Value& value, int line);

  Interpreter& interpreter_;
  const ParsedSource& script_;
  std::deque<LoggedCall> calls_ = std::deque<LoggedCall>(1);
  std::vector<LoggedCall*> stack_ = {&calls_.front()};
  const LoggedCall* lastWithStage_ = nullptr;
  std::map<const Syntax*, int> callCounts_;
  const Syntax* topLevelStatement_ = nullptr;
};

} // namespace millrace
