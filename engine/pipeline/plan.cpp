#include "engine/pipeline/plan.h"

#include "engine/core/text.h"
#include "engine/document/captured_document.h"
#include "engine/document/outputs.h"
#include "engine/document/wiring.h"
#include "engine/options/options_merge.h"
#include "engine/pipeline/script_run_options.h"
#include "engine/pipeline/stand_in.h"
#include "engine/script/linked_script.h"
#include "engine/script/pipeline_value.h"
#include "engine/stages/options_value.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"
#include <thread>

namespace millrace {

namespace {

enum class StandIns : std::uint8_t { None, ForPython, ForAnyProblem };

PlannedStage plannedStage(const StageIdentity& identity, const DatasetValue& result, std::string source) {
  return {identity.id,    identity.name,
          identity.op,    result.problem ? nullptr : Dataset::fromTensor(*result.handle.constant()),
          result.problem, std::move(source)};
}

void finishPlan(Plan& plan, PipelineTrace& trace, const std::string& outputId) {
  for (const PlannedStage& stage : plan.stages) {
    if (stage.problem && stage.problem->stageId == stage.id) {
      plan.problems.push_back(*stage.problem);
    }
  }
  if (const PlannedStage* output = plan.findStage(outputId)) {
    plan.output = output->dataset;
    plan.outputProblem = output->problem;
  } else {
    plan.outputProblem =
        plan.problems.emplace_back(ErrorCode::FailedPrecondition, "no stage is wired to the training job");
  }
  if (plan.output) {
    gatherAttachedOptions(plan.output, plan.options, trace.environment());
  }
  plan.globalSeed = trace.globalSeed();
  plan.sites = trace.sites;
  plan.pathMappings = trace.environment().pathMappings();
  plan.pathLiterals = std::move(trace.pathLiterals);
}

/// Nothing is wrong with its stages, so it has no problems to list, although none can run.
Plan planCaptured(const Document& document) {
  Plan plan{.outputProblem = Error(ErrorCode::FailedPrecondition, std::string(whyCapturesCannotRun)),
            .options = document.options()};
  for (const proto::Stage& stage : document.stages()) {
    plan.stages.push_back({stage.id(), stage.name(), stage.op(), nullptr, plan.outputProblem});
  }
  return plan;
}

class StageCollector final : public StageObserver {
public:
  explicit StageCollector(Plan& plan) : plan_(plan) {}
  void beforeStage(const StageDescriptor& /*stage*/, const StageIdentity& /*identity*/,
                   const Arguments& /*arguments*/) override {
    source_ = fileAndLineOf(Trace::current().position);
  }
  void afterStage(const DatasetValue& result, const std::vector<std::int64_t>& /*derivedSeeds*/) override {
    plan_.stages.push_back(plannedStage(*PipelineTrace::current().owner, result, source_));
  }

private:
  Plan& plan_;
  std::string source_;
};

class DocumentPlanner {
public:
  DocumentPlanner(const Document& document, Environment& environment, const std::stop_token& stop, StandIns standIns)
      : document_(document), standIns_(standIns),
        environment_(
            environment.baseDirectory(), [&](const Diagnostic& warning) { environment.warn(withStage(warning)); },
            [&](const std::string& text) { environment.print(text); }),
        trace_(environment_, stop) {
    environment.mapPaths(pathMappingsOf(document));
    environment_.mapPaths(pathMappingsOf(document));
  }

  Plan plan() {
    Plan result{
        .training = document_.training(), .options = document_.options(), .runOptions = document_.run_options()};
    for (const proto::Output& output : outputsOf(document_)) {
      result.outputs.emplace_back(output.name(), output.stage());
    }
    // The user's names are taken first, so that datasets in the definitions cannot claim them.
    std::map<std::string, std::shared_ptr<const StageIdentity>> identities;
    for (const proto::Stage& stage : document_.stages()) {
      identities[stage.id()] =
          trace_.addIdentity({stage.id(), stage.name().empty() ? stage.op() : stage.name(), stage.op()});
    }
    std::optional<Error> definitionsProblem = attempt([&] {
      interpreter_.globals().variables["tf"] = importModule("tensorflow");
      interpreter_.run(interpreter_.parse(definitionsSourceName, document_.definitions()));
    });
    if (definitionsProblem) {
      result.problems.push_back(*definitionsProblem);
    }

    for (const proto::Stage* stage : stagesInOrder(document_)) {
      const ScopedValue owner(trace_.owner, identities[stage->id()]);
      auto built = std::make_shared<DatasetValue>();
      std::optional<Error> problem = definitionsProblem ? definitionsProblem : attempt([&] { built = build(*stage); });
      if (problem && !definitionsProblem && problem->stageId.empty()) {
        problem->stageId = stage->id();
        problem->stageName = trace_.owner->name;
      }
      if (problem && problem->stageId == stage->id() && stage->has_stand_in() && wantsStandIn(*problem) &&
          !attempt([&] { built = buildStandIn(*stage); })) {
        result.standIns.emplace(stage->id(), *std::exchange(problem, std::nullopt));
      }
      built->problem = problem;
      result.stages.push_back(plannedStage(*trace_.owner, *built, stage->source()));
      if (stage->bypassed()) {
        // It gives its input's dataset, which nothing may mistake for one of its own kind.
        result.stages.back().op.clear();
      }
      datasets_[stage->id()] = built;
    }
    interpreter_.reportSkipped();
    finishPlan(result, trace_, document_.output());
    return result;
  }

private:
  /// A warning that is given while a stage is being built is about that stage.
  Diagnostic withStage(Diagnostic warning) const {
    if (warning.stageId.empty() && std::this_thread::get_id() == thread_ && trace_.owner) {
      warning.stageId = trace_.owner->id;
    }
    return warning;
  }

  std::optional<Error> attempt(const std::function<void()>& step) {
    try {
      step();
      return std::nullopt;
    } catch (const std::exception&) {
      checkStop(trace_.stop());
      return currentError();
    }
  }

  Value evaluate(const proto::Stage& stage, const std::string& name, const std::string& source, Variables locals = {}) {
    return interpreter_.evaluateSnippet(interpreter_.parse(sourceNameOf(stage, name), source), std::move(locals));
  }

  /// For a captured stage, whose problem also loses the advice to capture it.
  bool wantsStandIn(Error& problem) const {
    const bool needsPython = problem.message.ends_with(capturePointer) || problem.message.ends_with('?');
    if (problem.code == ErrorCode::Unimplemented && needsPython) {
      problem.message = fmt::format("{}{}", onlyPythonPrefix, replacedAll(problem.message, capturePointer, ""));
    }
    return standIns_ == StandIns::ForAnyProblem ||
           (standIns_ == StandIns::ForPython && problem.code == ErrorCode::Unimplemented);
  }

  std::shared_ptr<DatasetValue> buildStandIn(const proto::Stage& stage) {
    std::vector<Value> inputs;
    for (const std::string& id : stage.inputs()) {
      inputs.push_back(datasets_.at(id));
    }
    const auto makeElement = [&](const std::string& name, const Value& value) {
      return evaluate(stage, "stand_in", stage.stand_in().element(), {{name, value}});
    };
    return standInFor(stage, inputs, makeElement).share<DatasetValue>();
  }

  std::shared_ptr<DatasetValue> build(const proto::Stage& stage) {
    if (stage.bypassed()) {
      if (stage.inputs().empty()) {
        fail(ErrorCode::FailedPrecondition, "an input must be wired to it");
      }
      const DatasetValue& input = *datasets_.at(stage.inputs(0)).as<DatasetValue>();
      input.requireHandle();
      return std::make_shared<DatasetValue>(input);
    }
    const StageDescriptor& descriptor = stageNamed(stage.op());
    for (const std::string& input : stage.inputs()) {
      datasets_.at(input).as<DatasetValue>()->requireHandle();
    }
    Arguments arguments;
    std::set<std::string> wired;
    const auto inputIds = inputsByParameter(descriptor, stage);
    for (std::size_t i = 0; i < inputIds.size(); ++i) {
      if (inputIds[i].empty()) {
        continue;
      }
      const StageParameter& parameter = descriptor.parameters[i];
      std::vector<Value> inputs;
      for (const std::string& id : inputIds[i]) {
        inputs.push_back(datasets_.at(id));
      }
      const proto::Argument* nesting = findArgument(stage, parameter.name);
      arguments.named.emplace_back(
          parameter.name, parameter.type != ParameterType::Inputs ? inputs.front()
                          : nesting == nullptr
                              ? Value::tuple(inputs)
                              : evaluate(stage, parameter.name, nesting->source(), {{"inputs", Value::list(inputs)}}));
      wired.insert(parameter.name);
    }
    for (const proto::Argument& argument : stage.arguments()) {
      if (!wired.contains(argument.name())) {
        arguments.named.emplace_back(argument.name(), evaluate(stage, argument.name(), argument.source()));
      }
    }

    const std::optional<std::int64_t> usualSeed = trace_.globalSeed();
    if (!stage.global_seed().empty()) {
      invoke("tf.random.set_seed", {evaluate(stage, "global_seed", stage.global_seed())});
    }
    trace_.position = {};
    Value result;
    const std::optional<Error> problem = attempt([&] { result = callStage(descriptor, arguments); });
    if (!stage.global_seed().empty()) {
      trace_.setGlobalSeed(usualSeed);
    }
    if (problem) {
      throw Error(*problem);
    }
    return result.share<DatasetValue>();
  }

  const Document& document_;
  StandIns standIns_;
  std::thread::id thread_ = std::this_thread::get_id();
  Environment environment_;
  PipelineTrace trace_;
  Interpreter interpreter_{"pipeline.py"};
  std::map<std::string, Value> datasets_;
};

} // namespace

const PlannedStage* Plan::findStage(std::string_view id) const {
  const auto found =
      std::find_if(stages.begin(), stages.end(), [&](const PlannedStage& stage) { return stage.id == id; });
  return found == stages.end() ? nullptr : &*found;
}

const DatasetPtr& Plan::requireOutput() const {
  if (outputProblem) {
    throw Error(*outputProblem);
  }
  return output;
}

std::string fileAndLineOf(const SourcePosition& position) {
  if (position.file == nullptr) {
    return "";
  }
  const std::filesystem::path path = std::filesystem::path(*position.file).lexically_normal();
  return fmt::format("{}:{}", (path.is_absolute() || *path.begin() == ".." ? path.filename() : path).string(),
                     position.line);
}

std::vector<PathMapping> pathMappingsOf(const Document& document) {
  std::vector<PathMapping> mappings;
  for (const proto::PathMapping& mapping : document.path_mappings()) {
    mappings.push_back({mapping.prefix(), mapping.local()});
  }
  return mappings;
}

std::string sourceNameOf(const proto::Stage& stage, std::string_view argument) {
  return fmt::format("{}.{}", stage.name(), argument);
}

Plan planDocument(const Document& document, Environment& environment, const std::stop_token& stop) {
  return isCaptured(document) ? planCaptured(document)
                              : DocumentPlanner(document, environment, stop, StandIns::None).plan();
}

Plan planWithStandIns(const Document& document, Environment& environment, const std::stop_token& stop,
                      bool forAnyProblem) {
  return isCaptured(document) ? planCaptured(document)
                              : DocumentPlanner(document, environment, stop,
                                                forAnyProblem ? StandIns::ForAnyProblem : StandIns::ForPython)
                                    .plan();
}

proto::Training trainingOf(const FitCall& fit) {
  proto::Training training;
  if (const auto* epochs = fit.epochs.get<std::int64_t>()) {
    training.set_epochs(*epochs);
  }
  if (const auto* steps = fit.stepsPerEpoch.get<std::int64_t>()) {
    training.set_steps_per_epoch(*steps);
  }
  return training;
}

Plan planScript(const Script& script, Environment& environment, const std::stop_token& stop) {
  Plan plan;
  StageCollector collector(plan);
  PipelineTrace trace(environment, stop);
  trace.observer = &collector;
  Interpreter interpreter(script.fileName);
  const ParsedSource& source =
      interpreter.parse(script.fileName, withOwnModules(script.text, script.fileName, environment));
  interpreter.run(source);
  for (const ScriptOutput& output : outputsOfScript(interpreter, script.variable, script.fileName)) {
    plan.outputs.emplace_back(output.name, output.dataset->stageId);
  }
  plan.training = trainingOf(interpreter.fitCall());
  plan.runOptions = runOptionsOfScript(interpreter, source);
  finishPlan(plan, trace, plan.outputs.front().second);
  return plan;
}

} // namespace millrace
