#pragma once

#include "engine/function/library.h"
#include "engine/runtime/iterator.h"

namespace millrace {

/// Sees the stages that a script builds outside any function. Import is one.
class StageObserver {
public:
  virtual ~StageObserver() = default;
  /// Called before the stage's functions are traced, which may change the values that they use.
  virtual void beforeStage(const StageDescriptor& stage, const StageIdentity& identity, const Arguments& arguments) = 0;
  /// `derivedSeeds` are those that the stage drew from the global seed.
  virtual void afterStage(const DatasetValue& result, const std::vector<std::int64_t>& derivedSeeds) = 0;
};

class PipelineTrace final : public Trace {
public:
  using Trace::Trace;
  static PipelineTrace& current() { return static_cast<PipelineTrace&>(Trace::current()); }

  /// Gives the stage a name that no other has, and an id if it has none.
  std::shared_ptr<const StageIdentity> addIdentity(StageIdentity identity);
  std::shared_ptr<StageSite> addSite(const StageDescriptor& stage, ElementSpec spec);

  std::shared_ptr<SiteTable> sites = std::make_shared<SiteTable>();
  /// In the order in which they were built.
  std::vector<std::shared_ptr<const StageIdentity>> identities;
  /// The user's stage that is being built. All stages built meanwhile are its parts.
  std::shared_ptr<const StageIdentity> owner;
  StageObserver* observer = nullptr;

private:
  /// The names in use, each with the last number that was put after it.
  std::map<std::string, int> names_;
};

/// What a descriptor's `define` works with. Inputs, numbers, flags, texts and seeds are already bound.
class StageCall {
public:
  StageCall(const StageDescriptor& stage, Call& call);

  Call& call() const { return call_; }
  const std::vector<ElementSpec>& inputSpecs() const { return inputSpecs_; }
  const ElementSpec& input() const { return inputSpecs_.front(); }
  /// How the inputs were nested in an Inputs argument.
  const Structure& inputStructure() const { return inputStructure_; }
  /// The value of a bound number or flag if it is known while tracing, else unknownDim.
  std::int64_t known(std::string_view name) const;

  void bind(std::string name, std::vector<Operand> values, std::shared_ptr<const Function> function = nullptr);
  void bindElement(std::string name, const FlatElement& element);
  const ElementSpec& bindClosure(std::string name, const Closure& closure);
  /// Traces the user's function on an element of the input, and gives the spec of its result.
  const ElementSpec& bindFunction(const std::string& name);
  /// The same for a function that must give one value of `dtype`.
  void bindScalarFunction(const std::string& name, DType dtype);

  std::shared_ptr<DatasetValue> finish(ElementSpec spec);

private:
  struct Binding {
    StageArgument argument;
    std::vector<Operand> operands;
    std::optional<ElementSpec> elementSpec;
  };

  /// What a dataset from a checkpoint must pass to count as made by this call.
  decltype(StageSite::couldMake) restoreCheck() const;
  void bindStandard(const StageParameter& parameter);
  void addInput(std::string_view parameter, const Value& value);

  const StageDescriptor& stage_;
  Call& call_;
  std::vector<Operand> inputs_;
  std::vector<ElementSpec> inputSpecs_;
  Structure inputStructure_;
  std::vector<Binding> bindings_;
  std::size_t firstInnerSite_ = PipelineTrace::current().sites->sites.size();
};

/// Builds a stage. One of the user's own never throws: its dataset carries the problem instead.
Value callStage(const StageDescriptor& stage, const Arguments& arguments);
/// For stages that are made of others.
Value addStage(std::string_view op, std::vector<Value> positional,
               std::vector<std::pair<std::string, Value>> named = {});

/// The spec of the dataset that a function gives.
ElementSpec requireDatasetResult(const ElementSpec& result, std::string_view function);
ElementSpec sameAsInput(StageCall& call);

/// Parameters that many stages have.
StageParameter inputParameter();
StageParameter parallelCallsParameter();
StageParameter deterministicParameter();
StageParameter dropRemainderParameter();
StageParameter seedParameter();
StageParameter batchSizeParameter();
StageParameter functionParameter(std::string name, std::string help, std::string initialText);

} // namespace millrace
