#include "engine/stages/stage_call.h"

#include "engine/core/text.h"
#include "engine/function/listing_recorder.h"
#include "engine/kernels/pinned_draws.h"
#include "engine/runtime/spec_check.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

std::vector<Parameter> signatureOf(const StageDescriptor& stage) {
  std::vector<Parameter> parameters;
  parameters.reserve(stage.parameters.size() + 1);
  for (const StageParameter& parameter : stage.parameters) {
    parameters.push_back({parameter.name, parameter.defaultText});
  }
  parameters.push_back({"name", "None"});
  return parameters;
}

std::vector<Value> allValues(const Arguments& arguments) {
  std::vector<Value> values = arguments.positional;
  for (const auto& [name, value] : arguments.named) {
    values.push_back(value);
  }
  return values;
}

std::string givenName(const StageDescriptor& stage, const Arguments& arguments) {
  Value name =
      arguments.positional.size() > stage.parameters.size() ? arguments.positional[stage.parameters.size()] : Value();
  for (const auto& [key, value] : arguments.named) {
    if (key == "name") {
      name = value;
    }
  }
  return name.as<Text>() != nullptr ? name.toText() : "";
}

/// A map is best known by its function.
std::string defaultName(const StageDescriptor& stage, const Arguments& arguments) {
  for (const Value& value : stage.makeTransform != nullptr ? allValues(arguments) : std::vector<Value>()) {
    const auto name = value.object() != nullptr ? value.object()->attribute("__name__") : std::nullopt;
    if (name && isIdentifier(name->toText())) {
      return name->toText();
    }
  }
  return stage.op;
}

void rethrowInputProblem(const Value& value, int depth = 0) {
  if (const auto* dataset = value.as<DatasetValue>()) {
    dataset->requireHandle();
  }
  constexpr int deepest = 8;
  if (depth == deepest) {
    return;
  }
  if (const auto* sequence = value.as<Sequence>()) {
    for (const Value& item : sequence->items) {
      rethrowInputProblem(item, depth + 1);
    }
  }
  if (const auto* dict = value.as<Dict>()) {
    for (const auto& [key, item] : dict->items()) {
      rethrowInputProblem(item, depth + 1);
    }
  }
}

std::shared_ptr<DatasetValue> buildStage(const StageDescriptor& stage, const Arguments& arguments) {
  const std::vector<Parameter> parameters = signatureOf(stage);
  Call call(stage.op, parameters, arguments);
  if (stage.expand != nullptr) {
    if (const Value expanded = stage.expand(call); !expanded.isNone()) {
      call.refuseUnread();
      if (expanded.as<DatasetValue>() == nullptr) {
        expanded.failOnType("a dataset");
      }
      expanded.as<DatasetValue>()->requireHandle();
      return std::make_shared<DatasetValue>(*expanded.as<DatasetValue>());
    }
  }
  StageCall stageCall(stage, call);
  ElementSpec spec = stage.define(stageCall);
  call.refuseUnread();
  return stageCall.finish(std::move(spec));
}

Value buildUsersStage(const StageDescriptor& stage, const Arguments& arguments, const std::string& name) {
  PipelineTrace& trace = PipelineTrace::current();
  const ScopedValue owner(
      trace.owner, trace.addIdentity({.name = name.empty() ? defaultName(stage, arguments) : name, .op = stage.op}));
  if (trace.observer != nullptr) {
    trace.observer->beforeStage(stage, *trace.owner, arguments);
  }
  trace.derivedSeeds.clear();
  auto result = std::make_shared<DatasetValue>();
  try {
    rethrowInputProblem(Value::list(allValues(arguments)));
    result = buildStage(stage, arguments);
  } catch (Error& error) {
    checkStop(trace.stop());
    if (error.stageId.empty()) {
      error.stageId = trace.owner->id;
      error.stageName = trace.owner->name;
    }
    error.locate(trace.position);
    result->problem = error;
  }
  result->recipe = nullptr;
  result->stageId = trace.owner->id;
  if (trace.observer != nullptr) {
    trace.observer->afterStage(*result, trace.derivedSeeds);
  }
  return result;
}

Operand seedOperand(const Value& seed) {
  Trace& trace = Trace::current();
  const auto pack = [](const SeedPair& pair) { return Tensor::vector<std::int64_t>({pair.first, pair.second}); };
  if (seed.as<Symbol>() == nullptr) {
    const SeedPair pair = trace.seedPair(seed.isNone() ? std::nullopt : std::optional(seed.toInteger()));
    return pack(pair == SeedPair(0, 0) && trace.graph != nullptr ? SeedPair(PinnedDraws::seed().value_or(0), 0) : pair);
  }
  return emit({toOperand(seed)}, {DType::Int64, {2}}, [pack, global = trace.globalSeed()](KernelCall& in) {
    return pack(makeSeedPair(global, in[0].integer()));
  });
}

/// Outside any other function, the result also has its listing.
Closure traceOnElement(const Value& function, const ElementSpec& input, const ElementSpec* wanted) {
  const bool isListed = Trace::current().graph == nullptr;
  std::shared_ptr<const Listing> listing;
  Closure closure = traceClosure({input}, [&](const std::vector<Value>& values) {
    std::optional<ListingRecorder> recorder;
    if (isListed) {
      recorder.emplace(values[0]);
    }
    const Value result = callWithElement(function, values[0]);
    listing = recorder ? recorder->finish(result) : nullptr;
    recorder.reset();
    return flattenElement(result, ListsAre::Tuples, wanted);
  });
  if (listing) {
    const auto listed = std::make_shared<Function>(*closure.function);
    listed->listing = listing;
    closure.function = listed;
  }
  return closure;
}

} // namespace

std::shared_ptr<const StageIdentity> PipelineTrace::addIdentity(StageIdentity identity) {
  if (std::ssize(identities) >= limits::stages) {
    fail(ErrorCode::ResourceExhausted, "a pipeline may have at most {} stages", limits::stages);
  }
  const std::string wanted = identity.name;
  for (int& repeats = names_.try_emplace(wanted, 0).first->second; repeats++ > 0;) {
    identity.name = fmt::format("{}_{}", wanted, repeats);
    if (names_.try_emplace(identity.name, 1).second) {
      break;
    }
  }
  if (identity.id.empty()) {
    identity.id = fmt::format("#{}", identities.size() + 1);
  }
  return identities.emplace_back(std::make_shared<const StageIdentity>(std::move(identity)));
}

std::shared_ptr<StageSite> PipelineTrace::addSite(const StageDescriptor& stage, ElementSpec spec) {
  constexpr std::size_t mostParts = 100'000 / limits::divisor;
  if (spec.leaves.size() > mostParts) {
    fail(ErrorCode::ResourceExhausted, "an element of {} parts is past the limit of {}", spec.leaves.size(), mostParts);
  }
  auto site = std::make_shared<StageSite>(
      StageSite{&stage, owner, position, std::move(spec), static_cast<int>(sites->sites.size())});
  sites->sites.push_back(site);
  sites->datasets.emplace_back();
  return site;
}

StageCall::StageCall(const StageDescriptor& stage, Call& call) : stage_(stage), call_(call) {
  for (const StageParameter& parameter : stage.parameters) {
    bindStandard(parameter);
  }
}

void StageCall::bindStandard(const StageParameter& parameter) {
  const std::string& name = parameter.name;
  switch (parameter.type) {
  case ParameterType::Input:
  case ParameterType::Files:
    addInput(name, call_[name]);
    break;
  case ParameterType::Inputs: {
    std::vector<Value> leaves;
    inputStructure_ = flattenStructure(call_[name], ListsAre::Tuples, leaves);
    if (leaves.empty()) {
      refuseArgument(name, "needs at least one dataset");
    }
    for (const Value& leaf : leaves) {
      addInput(name, leaf);
    }
    break;
  }
  case ParameterType::Integer:
  case ParameterType::Tunable:
  case ParameterType::Flag:
  case ParameterType::Text:
    if (call_.has(name)) {
      const Operand value = parameter.type == ParameterType::Text   ? call_.tensorOf(name, DType::String)
                            : parameter.type == ParameterType::Flag ? call_.tensor(name)
                                                                    : call_.indices(name);
      if (value.rank() > 0 || (parameter.type == ParameterType::Flag && value.dtype() == DType::String)) {
        refuseArgument(name, fmt::format("cannot be {} {}", value.dtype(), value.shape()));
      }
      bind(name, {value});
    }
    break;
  case ParameterType::Seed:
    bind(name, {call_.converting(name, [&] { return seedOperand(call_[name]); })});
    break;
  case ParameterType::Function:
  case ParameterType::Expression:
    break;
  }
}

void StageCall::addInput(std::string_view parameter, const Value& value) {
  const auto* dataset = value.as<DatasetValue>();
  if (dataset == nullptr) {
    call_.converting(parameter, [&] { value.failOnType("a dataset"); });
  }
  inputs_.push_back(dataset->requireHandle());
  inputSpecs_.push_back(dataset->spec);
}

std::int64_t StageCall::known(std::string_view name) const {
  for (const Binding& binding : bindings_) {
    if (binding.argument.name == name) {
      return binding.operands.front().asDim();
    }
  }
  return unknownDim;
}

void StageCall::bind(std::string name, std::vector<Operand> values, std::shared_ptr<const Function> function) {
  bindings_.push_back({{.name = std::move(name), .function = std::move(function)}, std::move(values)});
}

void StageCall::bindElement(std::string name, const FlatElement& element) {
  bind(std::move(name), element.operands);
  bindings_.back().elementSpec = element.spec;
}

decltype(StageSite::couldMake) StageCall::restoreCheck() const {
  std::vector<std::function<bool(const std::vector<Tensor>&)>> checks;
  for (const Binding& binding : bindings_) {
    std::vector<TensorSpec> specs;
    for (const Operand& operand : binding.operands) {
      specs.push_back(operand.spec());
    }
    if (binding.elementSpec) {
      checks.emplace_back(
          [spec = *binding.elementSpec](const std::vector<Tensor>& values) { return isElementOf(spec, values); });
    } else if (binding.argument.name == "site" || binding.argument.name == "sites") {
      checks.emplace_back([sites = std::vector{*binding.operands.front().constant()}](
                              const std::vector<Tensor>& values) { return values == sites; });
    } else {
      checks.emplace_back([specs](const std::vector<Tensor>& values) {
        return std::ranges::equal(specs, values, [](const TensorSpec& spec, const Tensor& value) {
          return value.dtype() == spec.dtype && spec.shape.isCompatibleWith(value.shape());
        });
      });
    }
  }
  return [specs = inputSpecs_, checks](const std::vector<DatasetPtr>& inputs,
                                       const std::vector<StageArgument>& arguments) {
    return std::ranges::equal(
               specs, inputs,
               [](const ElementSpec& spec, const DatasetPtr& input) { return specsAgree(spec, input->spec()); }) &&
           std::ranges::equal(checks, arguments,
                              [](const auto& check, const StageArgument& argument) { return check(argument.values); });
  };
}

const ElementSpec& StageCall::bindClosure(std::string name, const Closure& closure) {
  bind(std::move(name), closure.captures, closure.function);
  return closure.function->resultSpec;
}

const ElementSpec& StageCall::bindFunction(const std::string& name) {
  return bindClosure(name, traceOnElement(call_[name], input(), nullptr));
}

void StageCall::bindScalarFunction(const std::string& name, DType dtype) {
  const ElementSpec wanted = ElementSpec::single(dtype);
  const ElementSpec& result = bindClosure(name, traceOnElement(call_[name], input(), &wanted));
  if (!wanted.relaxedWith(result) || result.leaves.front().shape.rank() > 0) {
    refuseArgument(name, fmt::format("must return one {}, but it returns {}", dtype, result.toString()));
  }
}

std::shared_ptr<DatasetValue> StageCall::finish(ElementSpec spec) {
  PipelineTrace& trace = PipelineTrace::current();
  const auto site = trace.addSite(stage_, std::move(spec));
  site->isTopLevel = trace.graph == nullptr;
  site->innerSites.assign(trace.sites->sites.begin() + firstInnerSite_, trace.sites->sites.end() - 1);
  std::vector<Operand> operands = inputs_;
  std::vector<std::size_t> counts;
  for (const Binding& binding : bindings_) {
    site->arguments.push_back(binding.argument);
    operands.insert(operands.end(), binding.operands.begin(), binding.operands.end());
    counts.push_back(binding.operands.size());
  }
  if (!site->isTopLevel) {
    site->couldMake = restoreCheck();
  }
  const auto make = [site, counts, inputCount = inputs_.size()](KernelCall& in) {
    std::vector<DatasetPtr> inputs;
    for (std::size_t i = 0; i < inputCount; ++i) {
      inputs.push_back(Dataset::fromTensor(in[i]));
    }
    std::vector<StageArgument> arguments = site->arguments;
    for (std::size_t i = 0, next = inputCount; i < arguments.size(); next += counts[i++]) {
      arguments[i].values = in.takeRange(next, counts[i]);
    }
    return Tensor::variant(std::make_shared<Dataset>(site, std::move(inputs), std::move(arguments)));
  };
  auto result = std::make_shared<DatasetValue>();
  result->handle = emit(operands, {DType::Variant, {}}, make, Purity::Fresh);
  result->spec = site->spec;
  if (site->isTopLevel) {
    trace.sites->datasets[site->ordinal] = Dataset::fromTensor(*result->handle.constant());
  }
  return result;
}

Value callStage(const StageDescriptor& stage, const Arguments& arguments) {
  PipelineTrace& trace = PipelineTrace::current();
  const ScopedValue functionName(trace.functionName, "");
  const std::string name = givenName(stage, arguments);
  if (!trace.owner) {
    return buildUsersStage(stage, arguments, name);
  }
  const ScopedValue owner(
      trace.owner,
      name.empty() ? trace.owner : trace.addIdentity({.name = name, .op = stage.op, .enclosingId = trace.owner->id}));
  return buildStage(stage, arguments);
}

Value addStage(std::string_view op, std::vector<Value> positional, std::vector<std::pair<std::string, Value>> named) {
  return callStage(stageNamed(op), {std::move(positional), std::move(named)});
}

ElementSpec requireDatasetResult(const ElementSpec& result, std::string_view function) {
  if (result.structure.kind != Structure::Kind::Leaf || !result.leaves.front().element) {
    refuseArgument(function, "must return a dataset, but it returns " + result.toString());
  }
  return *result.leaves.front().element;
}

ElementSpec sameAsInput(StageCall& call) { return call.input(); }

StageParameter inputParameter() { return {"self", ParameterType::Input, "", "The dataset to read."}; }
StageParameter parallelCallsParameter() {
  return {"num_parallel_calls", ParameterType::Tunable, "None",
          "How many elements to work on at once. None works on the consumer's thread.", 1};
}
StageParameter deterministicParameter() {
  return {"deterministic", ParameterType::Flag, "None",
          "False lets a finished element overtake a slower one. None follows the options."};
}
StageParameter dropRemainderParameter() {
  return {"drop_remainder", ParameterType::Flag, "False", "Drop a last group that is too small."};
}
StageParameter seedParameter() {
  return {"seed", ParameterType::Seed, "None", "Gives the same order on every run, here and in TensorFlow."};
}
StageParameter batchSizeParameter() {
  return {"batch_size", ParameterType::Integer, "", "Elements per batch.", 1, "32"};
}
StageParameter functionParameter(std::string name, std::string help, std::string initialText) {
  return {.name = std::move(name),
          .type = ParameterType::Function,
          .help = std::move(help),
          .initialText = std::move(initialText)};
}

} // namespace millrace
