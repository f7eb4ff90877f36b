#include "engine/export/stage_calls.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/document/wiring.h"
#include "engine/export/job_python.h"
#include "engine/export/options_placement.h"
#include "engine/export/python_blocks.h"
#include "engine/function/trace.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/transforms/service.h"

namespace millrace {

namespace {

constexpr std::size_t pythonLineLength = 100;

std::string asIdentifier(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return isIdentifier(name) ? name : "stage_" + name;
}

std::string callText(const std::string& start, const std::vector<std::string>& arguments,
                     const std::string& indentation = "        ") {
  const std::string oneLine = fmt::format("    {}({})\n", start, joined(arguments));
  return oneLine.size() <= pythonLineLength && oneLine.find('\n') + 1 == oneLine.size()
             ? oneLine
             : fmt::format("    {}(\n{}{},\n{})\n", start, indentation, joined(arguments, ",\n" + indentation),
                           indentation.substr(4));
}

} // namespace

StageCallWriter::StageCallWriter(const Document& document, const Plan& plan, ExportTarget target, ExportScope& scope)
    : document_(document), plan_(plan), target_(target), scope_(scope), stages_(stagesOfOutputs(document)),
      outputs_(outputsOf(document)), readsFromService_(findServiceUse(document, plan).has_value()),
      sharedOrder_(readsFromService_ ? SharedOrder() : sharedOrderFor(document, plan)) {
  std::erase_if(outputs_, [](const proto::Output& output) { return output.stage().empty(); });
  chooseVariables();
}

std::string StageCallWriter::stageCalls() {
  const bool hasOptions = document_.options().ByteSizeLong() > 0;
  const auto withOptions = [&](const std::string& variable) {
    return hasOptions ? fmt::format("    {0} = {0}.with_options(build_options())\n", variable) : "";
  };
  // TensorFlow 1 keeps options in Python, where sharding would lose them, and finds the prefetch either way.
  const proto::Stage* beforeSlack =
      document_.options().slack() && !isVersion1() ? prefetchForSlack(document_) : nullptr;
  std::string text;
  auto nextLine = [&text, counted = std::size_t{0}, lines = 0]() mutable {
    return lines += lineBreaksIn(std::string_view(text).substr(std::exchange(counted, text.size())));
  };
  for (const proto::Stage* stage : stages_) {
    // What is done before an output's last prefetch must not reach another reader of its input.
    std::string unused;
    const bool isLast = isLastPrefetch(stage->id());
    std::string& input = isLast ? variables_.at(stage->inputs(0)) : unused;
    text += isLast && input != variables_.at(stage->id())
                ? fmt::format("    {} = {}\n", variables_.at(stage->id()), input)
                : "";
    const ScopedValue own(input, variables_.at(stage->id()));
    text += isLast ? workerShard(input) : "";
    // Service workers get only the options that come before the service stage.
    if (isLast || stage == beforeSlack || (stage->op() == serviceOp && !stage->inputs().empty())) {
      text += withOptions(variables_.at(stage->inputs(0)));
    }
    const int firstLine = nextLine();
    const std::size_t firstFunction = scope_.functions.size();
    text += commentOn(*stage);
    try {
      text += withStageSeed(*stage, stageCall(*stage));
    } catch (Error& error) {
      error.stageId = stage->id();
      error.stageName = stage->name();
      throw;
    }
    written_[stage] = {{firstLine, nextLine() - 1}, firstFunction, scope_.functions.size()};
  }
  std::vector<std::string> entries;
  for (const proto::Output& output : outputs_) {
    std::string result = variables_.at(output.stage());
    if (readers_.at(output.stage()) > 1) {
      const std::string shared = std::exchange(result, scope_.claimName(asIdentifier(output.name()) + "_ds"));
      text += fmt::format("    {} = {}\n", result, shared);
    }
    if (!isLastPrefetch(output.stage())) {
      text += workerShard(result) + (beforeSlack == nullptr || !entries.empty() ? withOptions(result) : "");
    }
    entries.push_back(outputs_.size() == 1 ? result : pythonQuoted(output.name()) + ": " + result);
  }
  return text + "    return " + (outputs_.size() == 1 ? entries.front() : "{" + joined(entries) + "}");
}

bool StageCallWriter::isLastPrefetch(const std::string& id) const {
  const proto::Stage& stage = *findDocumentStage(document_, id);
  return stage.op() == ops::prefetch && stage.inputs_size() == 1 && readers_.at(id) == 1 &&
         std::ranges::count(outputs_, id, &proto::Output::stage) == 1;
}

void StageCallWriter::chooseVariables() {
  for (const proto::Stage* stage : stages_) {
    for (const std::string& input : stage->inputs()) {
      ++readers_[input];
    }
  }
  for (const proto::Output& output : outputs_) {
    if (++readers_[output.stage()] == 1 && output.stage() != document_.output()) {
      const std::string name = asIdentifier(output.name());
      variables_[output.stage()] = scope_.claimName(name.ends_with("_ds") ? name : name + "_ds");
    }
  }
  variables_[document_.output()] = scope_.resultVariable;
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    if (!variables_.contains((*stage)->id())) {
      variables_[(*stage)->id()] = scope_.claimName(asIdentifier((*stage)->name()) + "_ds");
    }
    if ((*stage)->inputs_size() > 0 && readers_[(*stage)->inputs(0)] == 1 &&
        inputCountOf(stageNamed((*stage)->op())).most <= 2) {
      variables_[(*stage)->inputs(0)] = variables_[(*stage)->id()];
    }
  }
}

std::string StageCallWriter::stageCall(const proto::Stage& stage) {
  const StageDescriptor& descriptor = stageNamed(stage.op());
  const auto inputIds = inputsByParameter(descriptor, stage);
  std::vector<std::string> arguments;
  bool byPosition = true;
  for (std::size_t i = 0; i < descriptor.parameters.size(); ++i) {
    const StageParameter& parameter = descriptor.parameters[i];
    const proto::Argument* given = findArgument(stage, parameter.name);
    std::vector<std::string> inputs;
    for (const std::string& id : inputIds[i]) {
      inputs.push_back(variables_.at(id));
    }
    byPosition = byPosition && (parameter.defaultText.empty() || parameter.isPositionalOnly);
    if (given == nullptr && inputs.empty() && parameter.defaultText.empty()) {
      invalid("the argument {} is missing", parameter.name);
    }
    const auto whenSharded = sharedOrder_.arguments.find({stage.id(), parameter.name});
    const bool differsWhenSharded = whenSharded != sharedOrder_.arguments.end();
    std::string value = parameter.defaultText;
    if (!inputs.empty() && parameter.type != ParameterType::Inputs) {
      value = inputs.front();
    } else if (const std::string policy = parameter.name == "processing_mode" ? serviceUseOf(stage, plan_).policy : "";
               !policy.empty()) {
      value = "tf.data.experimental.service.ShardingPolicy." + policy;
    } else if (given != nullptr) {
      value = scope_.argumentText(*given, inputs);
    } else if (!inputs.empty()) {
      value = "(" + joined(inputs) + (inputs.size() == 1 ? ",)" : ")");
    } else if (!byPosition && !differsWhenSharded) {
      continue;
    }
    if (differsWhenSharded) {
      value = fmt::format("{} if {} > 1 else {}", whenSharded->second, scope_.workersParameter, value);
    }
    arguments.push_back(byPosition ? value : parameter.name + "=" + value);
  }
  for (const proto::Argument& argument : stage.arguments()) {
    if (descriptor.findParameter(argument.name()) == nullptr) {
      arguments.push_back(asIdentifier(argument.name()) + "=" + scope_.argumentText(argument, {}));
    }
  }
  if (hasOwnName(stage) && takesName(stage)) {
    arguments.push_back("name=" + pythonQuoted(asIdentifier(stage.name())));
  }
  const std::string target = variables_.at(stage.id()) + " = ";
  if (stage.op() == ops::expression) {
    return fmt::format("    {}({})\n", target, arguments.front());
  }
  if (isLeftOutOfExport(stage, target_)) {
    return pythonComment(
               fmt::format("Only TensorFlow {} has {}({}).", isVersion1() ? 2 : 1, stage.op(), arguments.back()),
               "    ") +
           (variables_.at(stage.id()) == arguments.front() ? "" : "    " + target + arguments.front() + "\n");
  }
  if (stage.op() == ops::autoShard) {
    return callText(target + autoShardHelper(), arguments);
  }
  const bool shardsByFile = needsShardByFile(document_, plan_, stage);
  if (stage.op() == ops::csv && (shardsByFile || !stage.inputs().empty())) {
    return csvFilesCall(stage, arguments, shardsByFile);
  }
  if (shardsByFile) {
    arguments.front() = scope_.helper("shard_by_file", shardByFileFunction) + "(" + arguments.front() + ")";
  }
  if (descriptor.traits.isOnlyTransformation) {
    const std::string call =
        callText("    " + pythonNameOf(descriptor), {arguments.begin() + 1, arguments.end()}, "            ");
    return callText(target + arguments.front() + ".apply", {std::string(trimmed(call))});
  }
  if (!descriptor.isMethod()) {
    return callText(target + pythonNameOf(descriptor), arguments);
  }
  return callText(target + arguments.front() + "." + descriptor.op, {arguments.begin() + 1, arguments.end()});
}

std::string StageCallWriter::csvFilesCall(const proto::Stage& stage, std::vector<std::string> arguments,
                                          bool shardsByFile) {
  const std::string& variable = variables_.at(stage.id());
  const std::string parameter = scope_.claimName("file_name");
  std::string names = std::exchange(arguments.front(), parameter);
  std::string text;
  if (stage.inputs().empty()) {
    text = callText(variable + " = tf.data.Dataset.from_tensor_slices",
                    {"tf.reshape(" + std::exchange(names, variable) + ", [-1])"});
  }
  if (shardsByFile) {
    names = scope_.helper("shard_by_file", shardByFileFunction) + "(" + names + ")";
  }
  return text + callText(variable + " = " + names + ".flat_map",
                         {fmt::format("lambda {}: tf.data.experimental.CsvDataset({})", parameter, joined(arguments))});
}

const std::string& StageCallWriter::autoShardHelper() {
  return scope_.helper("auto_shard", isVersion1() ? version1AutoShardFunction : autoShardFunction);
}

bool StageCallWriter::hasOwnName(const proto::Stage& stage) {
  return !stage.name().empty() && stage.name() != stage.op();
}

bool StageCallWriter::takesName(const proto::Stage& stage) const {
  return !isVersion1() && stageNamed(stage.op()).traits.takesName;
}

std::string StageCallWriter::commentOn(const proto::Stage& stage) const {
  const bool isNameLost = hasOwnName(stage) && (!takesName(stage) || asIdentifier(stage.name()) != stage.name());
  return pythonComment(!isNameLost               ? stage.comment()
                       : stage.comment().empty() ? stage.name()
                                                 : stage.name() + ": " + stage.comment(),
                       "    ");
}

std::string StageCallWriter::workerShard(const std::string& variable) {
  if (readsFromService_) {
    return "";
  }
  if (!sharedOrder_.obstacle.empty()) {
    return fmt::format("    if {} > 1 or {} > 0:\n        raise ValueError({})\n", scope_.workersParameter,
                       scope_.indexParameter, pythonQuoted(sharedOrder_.obstacle));
  }
  const std::string& policy =
      proto::DistributeOptions::AutoShardPolicy_Name(document_.options().distribute_options().auto_shard_policy());
  return fmt::format("    if {1} > 1 or {2} > 0:\n        {0} = {3}({0}, {1}, {2}, {4}, num_replicas={1})\n", variable,
                     scope_.workersParameter, scope_.indexParameter, autoShardHelper(), pythonQuoted(policy));
}

std::string StageCallWriter::withStageSeed(const proto::Stage& stage, const std::string& call) const {
  if (stage.global_seed().empty()) {
    return call;
  }
  const auto setSeed = [](std::optional<std::int64_t> seed) {
    return fmt::format("    tf.random.set_seed({})\n", seed ? std::to_string(*seed) : "None");
  };
  return setSeed(parseInteger(stage.global_seed())) + call + setSeed(plan_.globalSeed);
}

} // namespace millrace
