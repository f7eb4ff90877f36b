#include "engine/import/recorded_script.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/runtime/op_names.h"
#include "engine/script/linked_script.h"
#include "engine/stages/options_value.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

/// The `data` of `data.map`, for the method that the trace is looking up.
const Syntax* receiverAtPosition(const Syntax& statement) {
  const SourcePosition& position = Trace::current().position;
  const Syntax* found = nullptr;
  visitSyntax(statement, [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Attribute) && node.position.line == position.line &&
        node.position.column == position.column && findStage(node.text) != nullptr) {
      found = &node[0];
    }
    return true;
  });
  return found;
}

} // namespace

RecordedScript::RecordedScript(const Script& script, Environment& environment, const std::stop_token& stop)
    : trace(environment, stop), interpreter(script.fileName),
      source(interpreter.parse(script.fileName, withOwnModules(script.text, script.fileName, environment))) {
  trace.observer = this;
  const std::vector<ScriptOutput> datasets = log.run(script.variable, script.fileName);
  trace.observer = nullptr;
  output = datasets.front().dataset;
  outputIndex = indexById_.at(output->stageId);
  for (const auto& [name, dataset] : datasets) {
    // What is merely left in a variable must not mark the document.
    if (indexById_.contains(dataset->stageId) && (outputs.empty() || name == "validation" || !dataset->problem)) {
      outputs.emplace_back(name, indexById_.at(dataset->stageId));
    }
  }
  findHolder(script.variable.empty() ? "ds" : script.variable);
}

void RecordedScript::findHolder(const std::string& wanted) {
  const LoggedCall& top = log.calls().front();
  for (const auto& [name, value] : interpreter.globals().variables) {
    const bool holdsIt = value.object() == output.get() || (unknownSource_ && value.isSameAs(*unknownSource_));
    if (holdsIt && (holder == nullptr || name == wanted)) {
      holder = &top;
      variable = name;
    }
  }
  for (auto call = std::next(log.calls().begin()); holder == nullptr && call != log.calls().end(); ++call) {
    if (call->origin == ScriptPlace{&top, nullptr}) {
      holder = &top;
      variable = call->function->text == "build_datasets" ? "build_dataset" : call->function->text;
      isVariableCalled = true;
      return;
    }
    for (const auto& [name, stage] : call->finalStages) {
      if (stage == output->stageId && (*call->function)[1].is(Syntax::Kind::Block)) {
        holder = &*call;
        variable = name;
      }
    }
  }
}

void RecordedScript::beforeStage(const StageDescriptor& stage, const StageIdentity& identity,
                                 const Arguments& arguments) {
  forms.forgetValues();
  RecordedStage record{.id = identity.id,
                       .op = stage.op,
                       .name = identity.name,
                       .globalSeed = trace.globalSeed(),
                       .place = log.placeOfStage(),
                       .source = fileAndLineOf(trace.position),
                       .topLevelStatement = log.topLevelStatement()};
  const CallSite* site = interpreter.callSite();
  unclaimed_ = site != nullptr ? site->arguments : decltype(unclaimed_)();
  unknownSource_.reset();
  if (stage.op == ops::expression && !arguments.positional.empty()) {
    unknownSource_ = arguments.positional.front();
    const Syntax* receiver = record.place.statement != nullptr ? receiverAtPosition(*record.place.statement) : nullptr;
    unclaimed_.clear();
    record.arguments.push_back(
        {.name = "dataset", .form = forms.formOf(*unknownSource_), .written = receiver, .usesLocals = true});
  } else {
    for (std::size_t i = 0; i < std::min(arguments.positional.size(), stage.parameters.size()); ++i) {
      addArgument(record, stage, stage.parameters[i].name, arguments.positional[i]);
    }
  }
  for (const auto& [name, value] : arguments.named) {
    if (name != "name") {
      addArgument(record, stage, name, value);
    }
  }
  if (&stage == &withOptionsStage() && arguments.positional.at(1).typeName() == "Options") {
    record.options = toOptions(arguments.positional[1]);
  }
  indexById_[identity.id] = stages.size();
  stages.push_back(std::move(record));
}

void RecordedScript::afterStage(const DatasetValue& /*result*/, const std::vector<std::int64_t>& derivedSeeds) {
  RecordedStage& record = stages.back();
  record.drewSeed = !derivedSeeds.empty();
  if (derivedSeeds.size() != 1 || stageNamed(record.op).findParameter("seed") == nullptr) {
    return;
  }
  std::erase_if(record.arguments, [](const RecordedArgument& argument) { return argument.name == "seed"; });
  record.arguments.push_back({"seed", forms.formOf(derivedSeeds.front())});
}

void RecordedScript::addArgument(RecordedStage& record, const StageDescriptor& stage, const std::string& name,
                                 const Value& value) {
  const StageParameter* parameter = stage.findParameter(name);
  const ParameterType type = parameter != nullptr ? parameter->type : ParameterType::Expression;
  if (type == ParameterType::Input || (type == ParameterType::Files && value.as<DatasetValue>() != nullptr)) {
    record.inputs.push_back(inputFor(record, name, value));
  } else if (type == ParameterType::Inputs) {
    addInputs(record, name, value);
  } else {
    RecordedArgument& argument = record.arguments.emplace_back(claim(name, value));
    argument.isFunction = type == ParameterType::Function;
    argument.isDefault = parameter != nullptr && value.object() == nullptr && value.repr() == parameter->defaultText;
    if (type == ParameterType::Tunable && value.isSameAs(autotune) &&
        (argument.written == nullptr || argument.usesLocals)) {
      argument.form = Form() << "tf.data.AUTOTUNE";
    }
  }
}

void RecordedScript::addInputs(RecordedStage& record, const std::string& name, const Value& value) {
  std::vector<Value> leaves;
  const Structure structure = flattenStructure(value, ListsAre::Tuples, leaves);
  std::vector<Value> placeholders;
  for (const Value& leaf : leaves) {
    placeholders.emplace_back(fmt::format("\n{}\n", placeholders.size()));
    record.inputs.push_back(inputFor(record, name, leaf));
  }
  if (structure == Structure::tupleOf(std::vector<Structure>(leaves.size()))) {
    return;
  }
  std::string nesting = packStructure(structure, placeholders).repr();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    nesting = replacedAll(nesting, fmt::format(R"('\n{}\n')", i), fmt::format("inputs[{}]", i));
  }
  record.arguments.push_back({name, Form() << nesting});
}

std::size_t RecordedScript::inputFor(const RecordedStage& reader, const std::string& name, const Value& value) {
  if (const auto* dataset = value.as<DatasetValue>(); dataset != nullptr && indexById_.contains(dataset->stageId)) {
    return indexById_.at(dataset->stageId);
  }
  RecordedArgument argument = claim(name, value);
  argument.name = "dataset";
  stages.push_back({.op = ops::expression,
                    .name = trace.addIdentity({.name = ops::expression})->name,
                    .arguments = {std::move(argument)},
                    .globalSeed = reader.globalSeed,
                    .place = reader.place});
  return stages.size() - 1;
}

RecordedArgument RecordedScript::claim(const std::string& name, const Value& value) {
  RecordedArgument argument{name, forms.formOf(value)};
  const auto found = std::find_if(unclaimed_.begin(), unclaimed_.end(), [&](const auto& given) {
    return given.first.isSameAs(value) && (!given.second->is(Syntax::Kind::Keyword) || given.second->text == name);
  });
  if (found == unclaimed_.end()) {
    return argument;
  }
  argument.written = found->second->is(Syntax::Kind::Keyword) ? &(*found->second)[0] : found->second;
  unclaimed_.erase(found);
  argument.usesLocals = std::ranges::any_of(freeNames(*argument.written), [&](const Syntax* used) {
    const Scope* scope = interpreter.callSite()->scope->find(used->text);
    return scope != nullptr && scope != &interpreter.globals();
  });
  return argument;
}

} // namespace millrace
