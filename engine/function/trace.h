#pragma once

#include "engine/function/operand.h"
#include <map>
#include <set>

namespace millrace {

class PythonRandom;

/// A function with the outer operands that it uses, which its caller must pass at run time.
struct Closure {
  std::shared_ptr<const Function> function;
  std::vector<Operand> captures;
};

/// Collects the nodes of one function. It may use operands of the functions around it, and captures them.
class GraphBuilder {
public:
  GraphBuilder();

  /// Sends emitted nodes to a builder for as long as it lives.
  class Scope {
  public:
    explicit Scope(GraphBuilder& builder);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

  private:
    GraphBuilder* previous_;
  };

  /// Add all parameters before any node.
  Operand addParameter(const TensorSpec& spec);
  std::vector<Operand> addNode(Node node, const std::vector<Operand>& inputs, const std::vector<TensorSpec>& outputs);
  /// Numbers the random calls in a stage's function, nested functions included.
  std::int64_t nextRandomCall() { return outer_ != nullptr ? outer_->nextRandomCall() : randomCalls_++; }
  /// Drops unused nodes and marks last uses.
  Closure finish(const std::vector<Operand>& results, ElementSpec resultSpec);

private:
  Operand addSlot(const TensorSpec& spec);
  int slotOf(const Operand& operand);
  bool canSee(std::uint64_t graph) const { return graph == id_ || (outer_ != nullptr && outer_->canSee(graph)); }

  GraphBuilder* outer_;
  std::uint64_t id_;
  Function function_;
  std::vector<Operand> captures_;
  std::int64_t randomCalls_ = 0;
};

/// TensorFlow's two seed words. (0, 0) means unseeded.
using SeedPair = std::pair<std::int64_t, std::int64_t>;
SeedPair makeSeedPair(std::optional<std::int64_t> globalSeed, std::int64_t opSeed);

/// What a script can change besides its variables and objects.
enum class Ambient : std::uint8_t { PythonRandom, DerivedSeeds, GlobalSeed, WorkingFolder, Environment, GlobalNames };

/// The state of one trace. Like TensorFlow's default graph it is ambient: it serves its thread while it lives.
class Trace {
public:
  Trace(Environment& environment, std::stop_token stop);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  virtual ~Trace();
  static Trace& current();

  Environment& environment() const { return environment_; }
  const std::stop_token& stop() const { return stop_; }
  /// Counts work against the limit on steps, and sees the stop signal.
  void spend(std::int64_t steps = 1);

  std::optional<std::int64_t> globalSeed() const { return globalSeed_; }
  void setGlobalSeed(std::optional<std::int64_t> seed);
  SeedPair seedPair(std::optional<std::int64_t> opSeed);

  /// Fails with the reason if code that could not be run may have changed that state, or its part `key`.
  void requireKnown(Ambient state, const std::string& key = "") const;

  /// Records the literals behind a path or a list of paths.
  void notePath(const Value& path);
  /// The same for text that becomes a tensor, if it names something on disk.
  void notePossiblePath(const Text& text);

  GraphBuilder* graph = nullptr;
  SourcePosition position;
  /// The library function that the user's code is calling.
  std::string_view functionName;
  std::set<SourceSpan> pathLiterals;
  /// The seeds drawn from the global seed, in order.
  std::vector<std::int64_t> derivedSeeds;
  /// absl's FLAGS, once the script has used it.
  Value flags;
  /// The state of Python's `random` module.
  std::shared_ptr<PythonRandom> pythonRandom;
  /// Why each state is unknown. The key names a part of it, or is empty for the whole.
  std::map<std::pair<Ambient, std::string>, Error> unknownStates;

private:
  Environment& environment_;
  std::stop_token stop_;
  Trace* previous_;
  std::int64_t steps_ = 0;
  std::optional<std::int64_t> globalSeed_;
  std::unique_ptr<PythonRandom> seedSource_;
  std::map<SourceSpan, int> pathProbes_;
};

/// Sets a variable, and puts its value back on leaving the scope.
template <class T> class ScopedValue {
public:
  ScopedValue(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(previous_); }

private:
  T& variable_;
  T previous_;
};

/// Refuses a list or string past the limit, and counts it towards the steps of the current trace, if there is one.
void requireItemCount(std::int64_t count);

} // namespace millrace
