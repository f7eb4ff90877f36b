#include "engine/import/import.h"

#include "engine/core/text.h"
#include "engine/document/wiring.h"
#include "engine/import/definitions_writer.h"
#include "engine/options/options_merge.h"
#include "engine/runtime/op_names.h"
#include "engine/script/pipeline_value.h"
#include "engine/script/source_slicer.h"
#include "engine/stages/options_value.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

struct RecordedArgument {
  std::string name;
  Form form;
  /// As the script wrote it, if that uses no local variable.
  const Syntax* written = nullptr;
  bool isFunction = false;
};

struct RecordedStage {
  std::string op;
  std::string name;
  std::vector<std::size_t> inputs;
  std::vector<RecordedArgument> arguments;
  std::optional<std::int64_t> globalSeed;
  const Syntax* statement = nullptr;
  /// Set for `with_options`, which becomes the document's options instead of a stage.
  std::optional<proto::Options> options;
};

class StageRecorder final : public StageObserver {
public:
  StageRecorder(Interpreter& interpreter, FormWriter& forms) : interpreter_(interpreter), forms_(forms) {}

  void beforeStage(const StageDescriptor& stage, const StageIdentity& identity, const Arguments& arguments) override {
    forms_.forgetValues();
    const CallSite* site = interpreter_.callSite();
    unclaimed_ = site != nullptr ? site->arguments : decltype(unclaimed_)();
    RecordedStage record{.op = stage.op,
                         .name = identity.name,
                         .globalSeed = Trace::current().globalSeed(),
                         .statement = site != nullptr ? site->statement : nullptr};
    for (std::size_t i = 0; i < std::min(arguments.positional.size(), stage.parameters.size()); ++i) {
      addArgument(record, stage, stage.parameters[i].name, arguments.positional[i]);
    }
    for (const auto& [name, value] : arguments.named) {
      if (name != "name") {
        addArgument(record, stage, name, value);
      }
    }
    if (&stage == &withOptionsStage()) {
      convertOptions(record, arguments.positional.at(1));
    }
    indexById[identity.id] = stages.size();
    stages.push_back(std::move(record));
  }

  /// A seed drawn from the global seed depends on how many were drawn before, so it is written out.
  void afterStage(const DatasetValue& /*result*/, const std::vector<std::int64_t>& derivedSeeds) override {
    RecordedStage& record = stages.back();
    if (derivedSeeds.size() != 1 || stageNamed(record.op).findParameter("seed") == nullptr) {
      return;
    }
    std::erase_if(record.arguments, [](const RecordedArgument& argument) { return argument.name == "seed"; });
    record.arguments.push_back({"seed", forms_.formOf(derivedSeeds.front())});
  }

  std::vector<RecordedStage> stages;
  std::map<std::string, std::size_t> indexById;

private:
  void addArgument(RecordedStage& record, const StageDescriptor& stage, const std::string& name, const Value& value) {
    const StageParameter* parameter = stage.findParameter(name);
    const ParameterType type = parameter != nullptr ? parameter->type : ParameterType::Expression;
    if (type == ParameterType::Input || (type == ParameterType::Files && value.as<DatasetValue>() != nullptr)) {
      record.inputs.push_back(inputFor(value));
    } else if (type == ParameterType::Inputs) {
      addInputs(record, name, value);
    } else if (parameter == nullptr || value.object() != nullptr || value.repr() != parameter->defaultText) {
      const bool isAutotune = type == ParameterType::Tunable && value.isSameAs(autotune);
      const Syntax* written = claimExpression(name, value);
      record.arguments.push_back(
          {name, isAutotune && written == nullptr ? Form() << "tf.data.AUTOTUNE" : forms_.formOf(value), written,
           type == ParameterType::Function});
    }
  }

  void addInputs(RecordedStage& record, const std::string& name, const Value& value) {
    std::vector<Value> leaves;
    const Structure structure = flattenStructure(value, ListsAre::Tuples, leaves);
    std::vector<Value> placeholders;
    for (const Value& leaf : leaves) {
      placeholders.emplace_back(fmt::format("\n{}\n", placeholders.size()));
      record.inputs.push_back(inputFor(leaf));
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

  /// An input that is not a dataset that we could build becomes a marked source.
  std::size_t inputFor(const Value& value) {
    if (const auto* dataset = value.as<DatasetValue>(); dataset != nullptr && indexById.contains(dataset->stageId)) {
      return indexById.at(dataset->stageId);
    }
    stages.push_back({.op = "expression",
                      .name = PipelineTrace::current().addIdentity({.name = "expression"})->name,
                      .arguments = {{"dataset", forms_.formOf(value)}},
                      .globalSeed = Trace::current().globalSeed()});
    return stages.size() - 1;
  }

  const Syntax* claimExpression(const std::string& name, const Value& value) {
    const auto found = std::find_if(unclaimed_.begin(), unclaimed_.end(), [&](const auto& argument) {
      return argument.first.isSameAs(value) &&
             (!argument.second->is(Syntax::Kind::Keyword) || argument.second->text == name);
    });
    if (found == unclaimed_.end()) {
      return nullptr;
    }
    const Syntax* expression = found->second->is(Syntax::Kind::Keyword) ? &(*found->second)[0] : found->second;
    unclaimed_.erase(found);
    for (const Syntax* used : freeNames(*expression)) {
      const Scope* holder = interpreter_.callSite()->scope->find(used->text);
      if (holder != nullptr && holder != &interpreter_.globals()) {
        return nullptr;
      }
    }
    return expression;
  }

  void convertOptions(RecordedStage& record, const Value& options) {
    record.op = "apply";
    if (options.typeName() == "Options") {
      record.options = toOptions(options);
    } else {
      record.arguments = {{"transformation_func", Form() << "lambda dataset, options=" << forms_.formOf(options)
                                                         << ": dataset.with_options(options)"}};
    }
  }

  Interpreter& interpreter_;
  FormWriter& forms_;
  std::vector<std::pair<Value, const Syntax*>> unclaimed_;
};

std::set<std::size_t> stagesNeededBy(const std::vector<RecordedStage>& stages, std::size_t output) {
  std::set<std::size_t> needed = {output};
  for (std::size_t index = output; index > 0; --index) {
    if (needed.contains(index)) {
      needed.insert(stages[index].inputs.begin(), stages[index].inputs.end());
    }
  }
  return needed;
}

/// Adds the other part of each take/skip split of shuffled data, without which a leak between them could not be seen.
std::set<std::size_t> withOtherPartsOfSplits(const std::vector<RecordedStage>& stages,
                                             const std::set<std::size_t>& needed) {
  std::set<std::size_t> kept = needed;
  const auto shuffles = [&](std::size_t index) {
    return stages[index].op == ops::shuffle || stages[index].op == ops::listFiles;
  };
  for (const std::size_t part : needed) {
    const std::string& op = stages[part].op;
    if ((op != ops::take && op != ops::skip) || std::ranges::none_of(stagesNeededBy(stages, part), shuffles)) {
      continue;
    }
    for (std::size_t other = 0; other < stages.size(); ++other) {
      if (stages[other].op == (op == ops::take ? "skip" : "take") && stages[other].inputs == stages[part].inputs) {
        kept.insert(other);
      }
    }
  }
  return kept;
}

/// A stage that was numbered only to differ from one of another pipeline in the script gets its plain name.
std::string nameAmongNeeded(const std::string& name, std::set<std::string>& spareNames) {
  const std::size_t separator = name.rfind('_');
  const bool isNumbered = separator != std::string::npos && parseInteger(name.substr(separator + 1));
  return isNumbered && spareNames.erase(name.substr(0, separator)) > 0 ? name.substr(0, separator) : name;
}

std::string commentText(const ParsedSource& script, const Syntax& statement) {
  const std::string comments = commentsAbove(script, statement) + commentAfter(script, statement);
  std::vector<std::string> lines;
  for (const std::string_view line : splitText(comments, '\n')) {
    if (!line.empty()) {
      lines.emplace_back(trimmed(trimmed(line).substr(1)));
    }
  }
  return joined(lines, "\n");
}

std::string argumentSource(const RecordedArgument& argument, DefinitionsWriter& writer) {
  if (argument.isFunction && writer.isSoleUseOfFunction(argument.form)) {
    return writer.writeFunction(argument.form);
  }
  const auto text =
      argument.written != nullptr ? writer.keepExpression(*argument.written, argument.form) : std::nullopt;
  return text ? *text : writer.write(argument.form);
}

Document assemble(const ParsedSource& script, const std::vector<RecordedStage>& stages, std::size_t output,
                  DefinitionsWriter& writer, Environment& environment) {
  const std::set<std::size_t> needed = withOtherPartsOfSplits(stages, stagesNeededBy(stages, output));
  for (const std::size_t index : needed) {
    for (const RecordedArgument& argument :
         stages[index].options ? std::vector<RecordedArgument>() : stages[index].arguments) {
      writer.announce(argument.form);
      if (argument.written != nullptr) {
        writer.announce(*argument.written);
      }
    }
  }
  writer.rerunStatements();

  Document document = newDocument();
  std::set<std::string> spareNames;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    if (!needed.contains(index)) {
      spareNames.insert(stages[index].name);
    }
  }
  std::map<std::size_t, std::string> ids;
  std::set<const Syntax*> commented = {nullptr};
  for (const std::size_t index : needed) {
    const RecordedStage& record = stages[index];
    if (record.options) {
      mergeLaterOptions(*document.mutable_options(), *record.options, environment);
      ids[index] = ids.at(record.inputs.front());
      continue;
    }
    proto::Stage& stage = *document.add_stages();
    stage.set_id(ids[index] = fmt::format("s{}", document.stages_size()));
    stage.set_name(nameAmongNeeded(record.name, spareNames));
    stage.set_op(record.op);
    for (const std::size_t input : record.inputs) {
      stage.add_inputs(ids.at(input));
    }
    for (const RecordedArgument& argument : record.arguments) {
      proto::Argument& written = *stage.add_arguments();
      written.set_name(argument.name);
      written.set_source(argumentSource(argument, writer));
    }
    if (commented.insert(record.statement).second) {
      stage.set_comment(commentText(script, *record.statement));
    }
    if (record.globalSeed != stages[output].globalSeed) {
      stage.set_global_seed(record.globalSeed ? std::to_string(*record.globalSeed) : "None");
    }
  }
  document.set_output(ids.at(output));
  document.set_definitions(writer.definitions(stages[output].globalSeed));
  if (const auto& statements = script.root.children; !statements.empty() &&
                                                     statements[0].is(Syntax::Kind::Expression) &&
                                                     statements[0][0].constant.as<Text>() != nullptr) {
    document.set_description(std::string(trimmed(statements[0][0].constant.toText())));
  }
  arrangeStages(document);
  return document;
}

} // namespace

Document importScript(const Script& script, Environment& environment, const std::stop_token& stop) {
  PipelineTrace trace(environment, stop);
  Interpreter interpreter(script.fileName);
  FormWriter forms;
  StageRecorder recorder(interpreter, forms);
  trace.observer = &recorder;
  const ParsedSource& source = interpreter.parse(script.fileName, script.text);
  std::set<const Syntax*> stageStatements;
  for (const Syntax& statement : source.root.children) {
    const std::size_t before = recorder.stages.size();
    interpreter.runStatement(source, statement);
    if (recorder.stages.size() != before) {
      stageStatements.insert(&statement);
    }
  }
  const std::size_t output = recorder.indexById.at(pipelineOf(interpreter, script.variable, script.fileName)->stageId);

  // Running statements again must not repeat their notes and prints.
  Environment quiet(environment.baseDirectory());
  const PipelineTrace rerun(quiet, stop);
  DefinitionsWriter writer(source, stageStatements, forms);
  return assemble(source, recorder.stages, output, writer, environment);
}

} // namespace millrace
