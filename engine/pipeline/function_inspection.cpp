#include "engine/pipeline/function_inspection.h"

#include "engine/core/text.h"
#include "engine/formats/image.h"
#include "engine/pipeline/run.h"
#include "engine/script/interpreter.h"
#include "engine/script/variable_watcher.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

constexpr std::int64_t shownValues = 4;
constexpr std::size_t shownItems = 24;
constexpr int sampleTimeoutMs = 3000;

std::string sampleItemText(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::String) {
    const std::string_view text = tensor.texts()[index];
    const std::string size = formatBytes(static_cast<double>(text.size()));
    return sniffImageFormat(text) != ImageFormat::Unknown && !isValidUtf8(text) ? "an image file of " + size
           : isValidUtf8(text)                                                  ? excerpt(text)
                                                                                : size + " of binary data";
  }
  if (tensor.dtype() == DType::Bool) {
    return tensor.data<bool>()[index] ? "True" : "False";
  }
  return isInteger(tensor.dtype()) ? std::to_string(tensor.integerAt(index))
                                   : fmt::format("{:.4g}", tensor.numberAt(index));
}

std::string sampleTensorText(const Tensor& tensor) {
  if (tensor.dtype() == DType::Variant || tensor.dtype() == DType::Complex64) {
    return tensor.describe();
  }
  if (tensor.rank() == 0) {
    return sampleItemText(tensor, 0);
  }
  std::vector<std::string> items;
  for (std::int64_t i = 0; i < std::min(tensor.size(), shownValues); ++i) {
    items.push_back(sampleItemText(tensor, i));
  }
  if (tensor.size() <= shownValues) {
    return (tensor.rank() > 1 ? fmt::format("{}: ", tensor.shape()) : "") + "[" + joined(items) + "]";
  }
  if (tensor.dtype() == DType::String) {
    return fmt::format("{}: {}, …", tensor.shape(), joined(items));
  }
  std::int64_t least = 0;
  std::int64_t most = 0;
  for (std::int64_t i = 1; i < tensor.size(); ++i) {
    least = tensor.numberAt(i) < tensor.numberAt(least) ? i : least;
    most = tensor.numberAt(i) > tensor.numberAt(most) ? i : most;
  }
  return fmt::format("{}: {} to {}; {}, …", tensor.shape(), sampleItemText(tensor, least), sampleItemText(tensor, most),
                     joined(items));
}

bool isTensorLike(const Value& value) {
  return value.as<Symbol>() != nullptr || value.as<RaggedValue>() != nullptr || value.as<SparseValue>() != nullptr ||
         value.as<DatasetValue>() != nullptr;
}

std::string sampleText(const Value& value) {
  if (!isTensorLike(value)) {
    const std::string text = value.repr();
    return text.size() <= 60 ? text : excerpt(text);
  }
  if (value.as<DatasetValue>() != nullptr) {
    return "";
  }
  const auto* ragged = value.as<RaggedValue>();
  const auto* sparse = value.as<SparseValue>();
  const Operand values = ragged != nullptr ? ragged->flatValues : sparse != nullptr ? sparse->values : toOperand(value);
  return values.constant() == nullptr
             ? ""
             : (value.as<Symbol>() == nullptr ? "values " : "") + sampleTensorText(*values.constant());
}

/// Runs the function twice: on a real element, where every operation is computed at once, and then as it is traced.
class FunctionInspector final : public VariableWatcher {
public:
  FunctionInspector(const proto::Stage& stage, const std::string& argument, std::optional<Element> element)
      : stageId_(stage.id()), sourceName_(sourceNameOf(stage, argument)), element_(std::move(element)),
        isOnlyFunction_(std::ranges::count(stageNamed(stage.op()).parameters, ParameterType::Function,
                                           &StageParameter::type) == 1) {}

  std::vector<VariableInfo> variables() {
    for (VariableInfo& variable : variables_) {
      variable.sample = samples_[{variable.line, variable.name}];
    }
    return variables_;
  }

private:
  enum class Phase : std::uint8_t { Waiting, StartingSample, Sampling, Tracing };

  bool wantsCall(const UserFunction& function, const Arguments& arguments) override {
    if (phase_ == Phase::StartingSample) {
      phase_ = Phase::Sampling;
      return true;
    }
    const PipelineTrace& trace = PipelineTrace::current();
    if (phase_ != Phase::Waiting || trace.graph == nullptr || !trace.owner || trace.owner->id != stageId_ ||
        (!isOnlyFunction_ && !isInArgument(function.syntax->position))) {
      return false;
    }
    try {
      sample(function, arguments);
    } catch (const Error&) {
      checkStop(trace.stop());
    }
    phase_ = Phase::Tracing;
    return true;
  }

  void sample(const UserFunction& function, const Arguments& arguments) {
    const ElementSpec spec = flattenElement(Value::tuple(arguments.positional), ListsAre::Tuples).spec;
    if (!element_ || !spec.fits(*element_)) {
      return;
    }
    const ScopedValue eager(Trace::current().graph, nullptr);
    const Value values = packElement(spec, {element_->components.begin(), element_->components.end()});
    phase_ = Phase::StartingSample;
    function.interpreter->callFunction(function, {values.items(), arguments.named});
  }

  void see(std::string_view name, const Value& value, const SourcePosition& position) override {
    list(std::string(name), value, isInArgument(position) ? position.line : 0, 0);
  }

  void list(const std::string& name, const Value& value, int line, int depth) {
    constexpr int deepest = 2;
    const auto* dict = value.as<Dict>();
    const auto* sequence = value.as<Sequence>();
    if (depth < deepest && dict != nullptr && !dict->items().empty() && !dict->items().front().second.as<Sequence>()) {
      for (std::size_t i = 0; i < std::min(dict->items().size(), shownItems); ++i) {
        list(fmt::format("{}[{}]", name, dict->items()[i].first.repr()), dict->items()[i].second, line, depth + 1);
      }
    } else if (depth < deepest && sequence != nullptr &&
               std::ranges::any_of(
                   sequence->items,
                   [](const Value& item) { return isTensorLike(item) || item.as<Dict>() != nullptr; })) {
      for (std::size_t i = 0; i < std::min(sequence->items.size(), shownItems); ++i) {
        list(fmt::format("{}[{}]", name, i), sequence->items[i], line, depth + 1);
      }
    } else if (phase_ == Phase::Sampling) {
      if (!samples_.contains({line, name})) {
        samples_[{line, name}] = sampleText(value);
      }
    } else if (seen_.emplace(line, name).second) {
      const auto* dataset = value.as<DatasetValue>();
      variables_.push_back({name, line,
                            dataset != nullptr && dataset->problem ? value.typeName()
                            : isTensorLike(value) ? flattenElement(value, ListsAre::Tuples).spec.toString()
                                                  : value.typeName()});
    }
  }

  bool isInArgument(const SourcePosition& position) const {
    return position.file != nullptr && *position.file == sourceName_;
  }

  std::string stageId_;
  std::string sourceName_;
  std::optional<Element> element_;
  bool isOnlyFunction_;
  Phase phase_ = Phase::Waiting;
  std::vector<VariableInfo> variables_;
  std::set<std::pair<int, std::string>> seen_;
  std::map<std::pair<int, std::string>, std::string> samples_;
};

Document upToStage(const Document& document, const std::string& id) {
  Document part = document;
  part.clear_stages();
  for (const proto::Stage* stage : stagesInOrder(document, id)) {
    *part.add_stages() = *stage;
  }
  part.set_output(id);
  return part;
}

std::optional<Element> firstElementOf(const Document& document, Environment& environment, const std::stop_token& stop) {
  try {
    Plan plan = planDocument(document, environment, stop);
    plan.runOptions.set_timeout_in_ms(sampleTimeoutMs);
    plan.options.mutable_optimization_options()->set_apply_default_optimizations(false);
    Element element;
    return Run(plan, environment, {.stop = stop}).next(element) ? std::optional(element) : std::nullopt;
  } catch (const Error&) {
    checkStop(stop);
    return std::nullopt;
  }
}

} // namespace

std::vector<VariableInfo> inspectFunction(const Document& document, const std::string& stageId,
                                          const std::string& argument, Environment& environment,
                                          const std::stop_token& stop) {
  const proto::Stage* stage = findDocumentStage(document, stageId);
  if (stage == nullptr || stage->inputs().empty() || findStage(stage->op()) == nullptr) {
    return {};
  }
  FunctionInspector inspector(*stage, argument,
                              firstElementOf(upToStage(document, stage->inputs(0)), environment, stop));
  planDocument(upToStage(document, stageId), environment, stop);
  return inspector.variables();
}

} // namespace millrace
