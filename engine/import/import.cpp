#include "engine/import/import.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/document/wiring.h"
#include "engine/import/definitions_writer.h"
#include "engine/import/recorded_script.h"
#include "engine/options/options_merge.h"
#include "engine/pipeline/script_run_options.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/op_names.h"
#include "engine/script/source_slicer.h"

namespace millrace {

namespace {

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

using NamedStages = std::vector<std::pair<std::string, std::size_t>>;

/// Of the datasets that are left in variables, those that feed no other output and are not a look at one.
NamedStages outputsWorthKeeping(const RecordedScript& script) {
  NamedStages kept;
  for (const auto& candidate : script.outputs) {
    const auto isBoundUpWith = [&](const auto& other) {
      const bool isNamedByFit = &other == &script.outputs.front() || other.first == "validation";
      return other.second != candidate.second &&
             (stagesNeededBy(script.stages, other.second).contains(candidate.second) ||
              (isNamedByFit && stagesNeededBy(script.stages, candidate.second).contains(other.second)));
    };
    if (kept.empty() || candidate.first == "validation" || std::ranges::none_of(script.outputs, isBoundUpWith)) {
      kept.push_back(candidate);
    }
  }
  return kept;
}

std::set<std::size_t> stagesNeededBy(const std::vector<RecordedStage>& stages, const NamedStages& outputs) {
  std::set<std::size_t> needed = withOtherPartsOfSplits(stages, stagesNeededBy(stages, outputs.front().second));
  for (const auto& [name, index] : outputs) {
    needed.merge(stagesNeededBy(stages, index));
  }
  return needed;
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
  const auto text = argument.written != nullptr && !argument.usesLocals
                        ? writer.keepExpression(*argument.written, argument.form)
                        : std::nullopt;
  return text ? *text : writer.write(argument.form);
}

std::string textOfSteps(const LiveCode& live) {
  std::string text = "import tensorflow as tf\n";
  for (const ScriptStep& step : live.steps) {
    text += step.text + "\n";
  }
  return text;
}

/// As far as forms can tell. Those of functions cannot be compared, since their variables may have other names.
bool givesSameValue(const Form& original, const Form& again, bool isRandom) {
  return original.isUnknown == again.isUnknown &&
         (isRandom || original.holdsSource || original.isUnknown || original.fingerprint() == again.fingerprint());
}

constexpr std::string_view lostStatement =
    "the script changes a value of the pipeline in a way that import cannot follow; assign the changed value instead";

/// Runs the code on its own, and marks each argument that it does not give again.
void markChangedArguments(LiveCode& live, const Environment& environment, const std::stop_token& stop) {
  Environment quiet = environment.quiet();
  const PipelineTrace trace(quiet, stop);
  Interpreter interpreter("pipeline.py");
  FormWriter forms;
  const auto succeeds = [&](const std::function<bool()>& check) {
    try {
      return check();
    } catch (const Error&) {
      checkStop(stop);
      return false;
    }
  };
  const bool runs = succeeds([&] {
    interpreter.run(interpreter.parse(definitionsSourceName, textOfSteps(live)));
    return true;
  });
  for (auto& entry : live.arguments) {
    const auto isSame = [&] {
      const Form again = forms.formOf(interpreter.evaluateSnippet(interpreter.parse("argument", entry.second)));
      return givesSameValue(entry.first->form, again, live.isRandom);
    };
    if (!runs || !succeeds(isSame)) {
      entry.second = notImported(lostStatement);
    }
  }
}

class DocumentAssembler {
public:
  DocumentAssembler(const RecordedScript& script, const std::set<std::size_t>& needed, const LiveCode& live,
                    DefinitionsWriter& writer)
      : script_(script), stages_(script.stages), needed_(needed), live_(live), writer_(writer) {}

  Document assemble(const NamedStages& outputs, Environment& environment) {
    // The document's options are those of all its outputs, so other options stay stages.
    for (const std::size_t index : needed_) {
      const auto needsIt = [&](const auto& output) { return stagesNeededBy(stages_, output.second).contains(index); };
      if (stages_[index].options && outputs.size() > 1 && !std::ranges::all_of(outputs, needsIt) &&
          !haveSameOptions(outputs, environment)) {
        ownOptions_.insert(&stages_[index]);
      }
    }
    announceArguments();
    Document document = newDocument();
    std::set<std::string> spareNames;
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (!needed_.contains(index)) {
        spareNames.insert(stages_[index].name);
      }
    }
    std::set<std::string> barriers;
    if (!script_.output->problem) {
      for (const Dataset* stage : optionsThatPreventFusion(Dataset::fromTensor(*script_.output->handle.constant()))) {
        barriers.insert(stage->identity().id);
      }
    }
    const std::optional<std::int64_t> globalSeed = stages_[script_.outputIndex].globalSeed;
    std::map<std::size_t, std::string> ids;
    std::set<const Syntax*> commented = {nullptr};
    for (const std::size_t index : needed_) {
      const RecordedStage& record = stages_[index];
      if (hasPlainOptions(record)) {
        mergeLaterOptions(*document.mutable_options(), *record.options, environment);
        if (!barriers.contains(record.id)) {
          ids[index] = ids.at(record.inputs.front());
          continue;
        }
      }
      proto::Stage& stage = *document.add_stages();
      stage.set_id(ids[index] = fmt::format("s{}", document.stages_size()));
      stage.set_name(nameAmongNeeded(record.name, spareNames));
      stage.set_source(record.source);
      for (const std::size_t input : record.inputs) {
        stage.add_inputs(ids.at(input));
      }
      if (commented.insert(record.place.statement).second) {
        stage.set_comment(commentText(script_.source, *record.place.statement));
      }
      writeCall(record, stage);
      if (record.globalSeed != globalSeed) {
        stage.set_global_seed(record.globalSeed ? std::to_string(*record.globalSeed) : "None");
      }
    }
    document.set_output(ids.at(script_.outputIndex));
    for (const auto& [name, index] : std::span(outputs).subspan(1)) {
      proto::Output& output = *document.add_other_outputs();
      output.set_name(name);
      output.set_stage(ids.at(index));
    }
    document.set_definitions(writer_.definitions(globalSeed));
    return document;
  }

private:
  bool hasPlainOptions(const RecordedStage& record) const {
    return record.options && !live_.arguments.contains(&record.arguments.front()) && !ownOptions_.contains(&record);
  }

  bool haveSameOptions(const NamedStages& outputs, const Environment& environment) const {
    std::set<std::string> kinds;
    for (const auto& [name, last] : outputs) {
      proto::Options merged;
      Environment quiet = environment.quiet();
      for (const std::size_t index : stagesNeededBy(stages_, last)) {
        mergeLaterOptions(merged, stages_[index].options.value_or(proto::Options()), quiet);
      }
      kinds.insert(merged.SerializeAsString());
    }
    return kinds.size() == 1;
  }

  void announceArguments() {
    for (const std::size_t index : needed_) {
      for (const RecordedArgument& argument : stages_[index].arguments) {
        if ((stages_[index].options && !ownOptions_.contains(&stages_[index])) || argument.isDefault ||
            live_.arguments.contains(&argument)) {
          continue;
        }
        writer_.announce(argument.form);
        if (argument.written != nullptr && !argument.usesLocals) {
          writer_.announce(*argument.written);
        }
      }
    }
    writer_.rerunStatements();
  }

  std::string sourceOf(const RecordedArgument& argument) {
    return live_.arguments.contains(&argument) ? live_.arguments.at(&argument) : argumentSource(argument, writer_);
  }

  void writeCall(const RecordedStage& record, proto::Stage& stage) {
    const auto add = [&](const std::string& name, const std::string& source) {
      proto::Argument& written = *stage.add_arguments();
      written.set_name(name);
      written.set_source(source);
    };
    if (record.op == ops::withOptions) {
      stage.set_op(ops::apply);
      if (hasPlainOptions(record)) {
        add("transformation_func", "lambda dataset: dataset.with_options(tf.data.Options())");
        stage.set_comment("Keeps the shuffle and the repeat from being fused, which would give other orders.");
      } else {
        add("transformation_func", fmt::format("lambda dataset, options={}: dataset.with_options(options)",
                                               sourceOf(record.arguments.front())));
      }
      return;
    }
    stage.set_op(record.op);
    for (const RecordedArgument& argument : record.arguments) {
      if (!argument.isDefault || live_.arguments.contains(&argument)) {
        add(argument.name, sourceOf(argument));
      }
    }
  }

  const RecordedScript& script_;
  const std::vector<RecordedStage>& stages_;
  const std::set<std::size_t>& needed_;
  const LiveCode& live_;
  DefinitionsWriter& writer_;
  std::set<const RecordedStage*> ownOptions_;
};

bool buildsSameStages(const RecordedScript& original, const RecordedScript& again) {
  const auto isSameArgument = [](const RecordedArgument& one, const RecordedArgument& other) {
    return givesSameValue(one.form, other.form, false);
  };
  return std::ranges::equal(stagesNeededBy(original.stages, original.outputIndex),
                            stagesNeededBy(again.stages, again.outputIndex), [&](std::size_t one, std::size_t other) {
                              return original.stages[one].op == again.stages[other].op &&
                                     std::ranges::equal(original.stages[one].arguments, again.stages[other].arguments,
                                                        isSameArgument);
                            });
}

/// One stage, with all the code that builds the pipeline.
Document documentOfCode(const RecordedScript& script, const Environment& environment, const std::stop_token& stop) {
  if (script.holder == nullptr) {
    unsupported("{}: the pipeline depends on files, the environment or chance in a way that import cannot follow; "
                "assign it to a global",
                *script.source.source.name());
  }
  std::string variable = script.variable;
  const LiveCode live = liveVariable(script.source, script.log, script.stages, *script.holder, variable);
  const std::string expression = variable + (script.isVariableCalled ? "()" : "");
  Environment quiet = environment.quiet();
  const RecordedScript again({textOfSteps(live) + "ds = " + expression, std::string(definitionsSourceName)}, quiet,
                             stop);
  const bool isSame = live.isRandom || buildsSameStages(script, again);

  Document document = newDocument();
  FormWriter forms;
  document.set_definitions(DefinitionsWriter(script.source, {}, live, forms).definitions(std::nullopt));
  proto::Stage& stage = *document.add_stages();
  stage.set_id("s1");
  stage.set_name(variable);
  stage.set_op(ops::expression);
  stage.set_comment("Kept as code, because files, the environment or chance decide how it is built.");
  setArgument(document, stage.id(), "dataset", isSame ? expression : notImported(lostStatement));
  document.set_output(stage.id());
  return document;
}

Document documentOfStages(RecordedScript& script, const NamedStages& outputs, LiveCode live, Environment& environment,
                          const std::stop_token& stop) {
  markChangedArguments(live, environment, stop);
  std::set<const Syntax*> stageStatements;
  for (const RecordedStage& stage : script.stages) {
    stageStatements.insert(stage.topLevelStatement);
  }
  // Running statements again must not repeat their notes and prints.
  Environment quiet = environment.quiet();
  const PipelineTrace rerun(quiet, stop);
  DefinitionsWriter writer(script.source, stageStatements, live, script.forms);
  const std::set<std::size_t> needed = stagesNeededBy(script.stages, outputs);
  return DocumentAssembler(script, needed, live, writer).assemble(outputs, environment);
}

/// Only the pipeline, if the code of the others cannot be taken out of the script too.
Document documentOfOutputs(RecordedScript& script, Environment& environment, const std::stop_token& stop) {
  const auto liveCodeOf = [&](const NamedStages& outputs) {
    return liveArguments(script.source, script.log, script.stages, stagesNeededBy(script.stages, outputs));
  };
  NamedStages outputs = outputsWorthKeeping(script);
  std::optional<LiveCode> live = liveCodeOf(outputs);
  for (; !live && outputs.size() > 1; live = liveCodeOf(outputs)) {
    environment.warn({.kind = "output_left_out",
                      .text = fmt::format("the dataset {} is left out, because files, the environment or chance decide "
                                          "how the script builds its datasets{}",
                                          outputs.back().first, capturePointer)});
    outputs.pop_back();
  }
  Document document = live ? documentOfStages(script, outputs, std::move(*live), environment, stop)
                           : documentOfCode(script, environment, stop);
  document.set_output_name(outputs.front().first == "train" ? "" : outputs.front().first);
  return document;
}

void noteSurroundings(const FitCall& fit, const Environment& environment, Document& document) {
  if (const proto::Training training = trainingOf(fit); training.ByteSizeLong() > 0) {
    *document.mutable_training() = training;
  }
  for (const PathMapping& mapping : environment.pathMappings()) {
    mapPath(document, mapping.prefix, mapping.local);
  }
}

} // namespace

ImportedScript importAndLocate(const Script& script, Environment& environment, const std::stop_token& stop) {
  RecordedScript recorded(script, environment, stop);
  Document document = documentOfOutputs(recorded, environment, stop);
  noteSurroundings(recorded.interpreter.fitCall(), environment, document);
  if (const auto& problem = recorded.output->problem; problem && problem->code == ErrorCode::Unimplemented) {
    // A document that runs where its script cannot has lost whatever was in the way.
    if (Environment quiet = environment.quiet(); !planDocument(document, quiet, stop).outputProblem) {
      throw Error(*problem);
    }
  }
  if (const proto::RunOptions options = runOptionsOfScript(recorded.interpreter, recorded.source);
      options.ByteSizeLong() > 0) {
    *document.mutable_run_options() = options;
  }
  if (const auto& statements = recorded.source.root.children; !statements.empty() &&
                                                              statements[0].is(Syntax::Kind::Expression) &&
                                                              statements[0][0].constant.as<Text>() != nullptr) {
    document.set_description(std::string(trimmed(statements[0][0].constant.toText())));
  }
  arrangeStages(document);
  const Syntax* function = recorded.holder != nullptr ? recorded.holder->function : nullptr;
  // Real Python is stopped by a change to the script alone, and not to its modules.
  const bool isInScript = function == nullptr || *function->position.file == script.fileName;
  return {std::move(document),
          {.variable = isInScript ? recorded.variable : "",
           .isCalled = recorded.isVariableCalled,
           .functionLine = function != nullptr ? (*function)[1][0].position.line : 0,
           .earlierCalls = function != nullptr ? recorded.holder->ordinal : 0}};
}

Document importScript(const Script& script, Environment& environment, const std::stop_token& stop) {
  return importAndLocate(script, environment, stop).document;
}

} // namespace millrace
