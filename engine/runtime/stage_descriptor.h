#pragma once

#include "engine/core/element.h"
#include "engine/function/value.h"
#include "engine/runtime/stage_flow.h"
#include <limits>

namespace millrace {

class Call;
class Dataset;
class DatasetState;
class Iterator;
class StageCall;
struct IteratorContext;

constexpr std::int64_t autotune = -1;
constexpr std::int64_t infiniteCardinality = -1;
constexpr std::int64_t unknownCardinality = -2;

/// Changes an element in place, or gives false to drop it. `index` is its position in the pass.
using Transform = std::function<bool(Element& element, std::int64_t index)>;
/// Makes a transform for one thread. The context outlives it.
using TransformMaker = Transform (*)(const IteratorContext& context);

enum class StageCategory : std::uint8_t { Source, Transform, GroupAndOrder, Combine, Performance };

/// Decides how an argument is converted, which editor the inspector shows, and how export writes it.
enum class ParameterType : std::uint8_t {
  /// One wired input.
  Input,
  /// Any number of wired inputs. The argument, if there is one, arranges `inputs[0]`, `inputs[1]`... in a structure.
  Inputs,
  Integer,
  /// An integer or AUTOTUNE.
  Tunable,
  /// True, False, or None where that is the default.
  Flag,
  Text,
  Seed,
  /// Paths or patterns. A reader can take them from a wired input instead.
  Files,
  Function,
  /// Any Python expression.
  Expression,
};

struct StageParameter {
  std::string name;
  ParameterType type;
  /// Python source; empty when the argument is required.
  std::string defaultText;
  std::string help;
  std::int64_t minimum = std::numeric_limits<std::int64_t>::min();
  /// Python source that a newly placed stage starts with.
  std::string initialText;
  /// For Text, the only values allowed; empty allows any.
  std::vector<std::string> choices;
  /// TensorFlow does not take it by name.
  bool isPositionalOnly = false;
};

struct StageTraits {
  /// Reads records from files, so auto-shard can split its input.
  bool isReader = false;
  /// Auto-shard may look through it for a reader.
  bool passesShardSearch = false;
  /// The option `slack` may look through it for a prefetch.
  bool passesSlackSearch = false;
  /// Whether TensorFlow's function has a `name` argument.
  bool takesName = true;
  /// TensorFlow has no method for it, only `tf.data.experimental.OP`, whose result goes to `Dataset.apply`.
  bool isOnlyTransformation = false;
  /// TensorFlow 2 dropped it. It leaves the elements as they are, so an export can leave it out.
  bool isOnlyInVersion1 = false;
  bool isAfterVersion1 = false;
  /// Its name in `tf.data.experimental`, if TensorFlow 1.15 has it only there.
  std::string_view version1Transformation;
};

/// Everything about one stage. The palette, forms, checks, import, export and the reference page derive from it.
struct StageDescriptor {
  /// The name in documents and profiles, and of the Dataset method if there is one.
  std::string op;
  std::string title;
  StageCategory category;
  std::string help;
  /// How scripts call a stage that is not a method of its input, in the notation of Library::add. Export writes the
  /// first.
  std::string functionNames;
  /// In TensorFlow's order. Every stage also takes `name`.
  std::vector<StageParameter> parameters;
  StageFlow flow;
  /// The ops that stand for it in TensorFlow's graphs, separated by spaces. Empty if it is only made of other stages.
  std::string_view rawOps;
  StageTraits traits;

  /// A stage that is made of others builds them here. Giving None goes on to `define`.
  Value (*expand)(Call& call) = nullptr;
  /// Binds the arguments that have no standard conversion, and infers the elements' spec.
  ElementSpec (*define)(StageCall& call) = nullptr;
  /// Also checks the arguments' values. Absent means unknown.
  std::int64_t (*cardinality)(const Dataset& dataset) = nullptr;
  std::unique_ptr<Iterator> (*iterate)(const IteratorContext& context) = nullptr;
  /// For what outlives one pass, such as a cache.
  std::shared_ptr<DatasetState> (*makeState)() = nullptr;

  /// For a stage that handles each element by itself, so that it can run on workers and be fused with others.
  TransformMaker makeTransform = nullptr;

  bool isMethod() const { return functionNames.empty(); }
  const StageParameter* findParameter(std::string_view name) const {
    const auto found = std::find_if(parameters.begin(), parameters.end(),
                                    [&](const StageParameter& parameter) { return parameter.name == name; });
    return found == parameters.end() ? nullptr : &*found;
  }
};

} // namespace millrace
