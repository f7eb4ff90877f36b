#include "engine/export/export_python.h"

#include "engine/core/text.h"
#include "engine/document/bypass.h"
#include "engine/document/captured_document.h"
#include "engine/document/wiring.h"
#include "engine/export/export.h"
#include "engine/export/job_python.h"
#include "engine/export/options_placement.h"
#include "engine/export/options_python.h"
#include "engine/export/python_blocks.h"
#include "engine/export/sharding_python.h"
#include "engine/export/version1_python.h"
#include "engine/options/record_options.h"
#include "engine/script/source_slicer.h"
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

int lineBreaksIn(std::string_view text) { return static_cast<int>(std::count(text.begin(), text.end(), '\n')); }

/// Where relative paths start, unless the caller says otherwise.
struct DataDirectory {
  std::string expression;
  /// Its name must be escaped before a pattern is joined to it.
  bool hasWildcards = false;
};

/// Joins blocks of Python with the usual blank lines, and tells where each lands.
class PythonPage {
public:
  LineRange add(std::string_view lines, int blankLinesBefore) {
    const int breaks = text.empty() ? 0 : blankLinesBefore + 1;
    text.append(breaks, '\n').append(lines);
    const int first = lastLine_ + breaks;
    lastLine_ = first + lineBreaksIn(lines);
    followsDefinition_ = false;
    return {first, lastLine_};
  }
  LineRange add(const PythonBlock& block) {
    const bool isDefinition = !block.definedName.empty();
    const int blankLines = isDefinition || followsDefinition_ ? 2 : block.blankLinesBefore;
    const LineRange lines =
        block.isLocal ? add(indentedPython(block.text), std::min(blankLines, 1)) : add(block.text, blankLines);
    followsDefinition_ = isDefinition;
    return {lines.first + block.linesBeforeCode, lines.last};
  }

  std::string text;

private:
  int lastLine_ = 1;
  bool followsDefinition_ = false;
};

class PythonExporter {
public:
  PythonExporter(const Document& document, const Plan& plan, ExportTarget target, DataDirectory dataDirectory)
      : document_(document), plan_(plan), target_(target), dataDirectory_(std::move(dataDirectory)),
        stages_(stagesInOrder(document, document.output())),
        definitions_(definitionsSourceName, document.definitions()),
        readsFromService_(findServiceUse(document, plan).has_value()) {
    if (document.output().empty()) {
      fail(ErrorCode::FailedPrecondition, "no stage is wired to the training job");
    }
    usedNames_ = boundNames(definitions_.root);
    for (const Syntax* name : freeNames(definitions_.root)) {
      usedNames_.insert(name->text);
    }
    for (const proto::Stage* stage : stages_) {
      for (const proto::Argument& argument : stage->arguments()) {
        const Syntax& root = sources_.try_emplace(&argument, sourceNameOf(*stage, argument.name()), argument.source())
                                 .first->second.root;
        const std::set<std::string> own = boundNames(root);
        for (const Syntax* name : freeNames(root)) {
          if (!own.contains(name->text)) {
            usedNames_.insert(name->text);
          }
        }
      }
    }
    usedNames_.insert({"tf", "tf_v1", "os"});
    for (const char* name :
         {"build_dataset", "build_options", "build_run_options", "build_record_options", "build_options_v1"}) {
      claimPublicName(name);
    }
    directoryParameter_ = claimPublicName("data_dir");
    workersParameter_ = claimPublicName("num_workers");
    indexParameter_ = claimPublicName("worker_index");
    pathFunction_ = claimName("data_path");
    patternFunction_ = claimName("data_pattern");
    directoryVariable_ = claimName("DATA_DIR");
    chooseVariables();
  }

  PythonListing write() {
    const std::string body = stageCalls();
    const std::size_t importsEnd = endOfImports();
    const std::string& text = definitions_.source.text();
    const std::size_t restStart = std::min(text.find_first_not_of("; \n", importsEnd), text.size());
    std::vector<PythonBlock> blocks = splitIntoBlocks(
        SourceSlicer(definitions_, {.children = definitions_.root.children, .span = {nullptr, restStart, text.size()}})
            .edited(sharedEdits(definitions_, {})));
    const std::size_t definitionCount = blocks.size();
    for (const std::string& function : functions_) {
      blocks.push_back({std::string(trimmed(function))});
    }
    const std::set<std::string> globals = markLocalBlocks(blocks, {pathFunction_, patternFunction_});

    PythonPage page;
    std::vector<LineRange> blockLines(blocks.size());
    const auto addBlocks = [&](bool areLocal) {
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        blockLines[i] = blocks[i].isLocal == areLocal ? page.add(blocks[i]) : blockLines[i];
      }
    };
    page.add(heading(text.substr(0, importsEnd)), 0);
    addBlocks(false);
    for (const std::string& function : ownFunctions()) {
      page.add(trimmed(function), 2);
    }
    page.add(buildFunctionStart(globals), 2);
    addBlocks(true);
    const int firstLine = page.add(body, usesPaths_ ? 1 : 0).first;

    PythonListing listing{page.text + "\n"};
    for (const proto::Stage* stage : stages_) {
      const WrittenStage& written = written_.at(stage);
      std::vector<LineRange>& ranges = listing.stageLines[stage->id()];
      ranges = {{firstLine + written.call.first, firstLine + written.call.last}};
      for (std::size_t function = written.firstFunction; function < written.endFunction; ++function) {
        ranges.push_back(blockLines[definitionCount + function]);
      }
      const std::set<std::string> names = sharedNamesOf(*stage);
      for (std::size_t i = 0; i < definitionCount; ++i) {
        if (names.contains(blocks[i].definedName)) {
          ranges.push_back(blockLines[i]);
        }
      }
    }
    return listing;
  }

private:
  /// A stage's lines, counted from the first stage's as 0, and its part of `functions_`.
  struct WrittenStage {
    LineRange call;
    std::size_t firstFunction = 0;
    std::size_t endFunction = 0;
  };

  bool isVersion1() const { return target_ == ExportTarget::Version1; }

  std::size_t endOfImports() const {
    const auto& statements = definitions_.root.children;
    const auto firstOther =
        std::ranges::find_if(statements, [](const Syntax& statement) { return !statement.is(Syntax::Kind::Import); });
    return firstOther == statements.begin()
               ? 0
               : std::prev(firstOther)->span.end + commentAfter(definitions_, *std::prev(firstOther)).size();
  }

  std::string heading(std::string imports) const {
    imports += boundNames(definitions_.root).contains("tf") ? "" : "\nimport tensorflow as tf";
    if (usesPaths_ && (imports + "\n").find("import os\n") == std::string::npos) {
      imports = imports.find("__future__") == std::string::npos ? "import os\n\n" + std::string(trimmed(imports))
                                                                : imports + "\nimport os";
    }
    // A comment on the second line could declare the file's encoding, so the description is a docstring.
    return fmt::format("{}\n{}\n{}{}", exportMarker, pythonDocstring(document_.description()), trimmed(imports),
                       usesPaths_ ? fmt::format("\n\n# Where relative paths start.\n{} = {}", directoryVariable_,
                                                dataDirectory_.expression)
                                  : "");
  }

  std::vector<std::string> ownFunctions() const {
    std::vector<std::string> functions = helperDefinitions_;
    functions.insert(functions.end(), {isVersion1() ? version1OptionsFunction(document_.options(), "build_options")
                                                    : optionsFunction(document_.options()),
                                       runOptionsFunction(runOptionsFor(document_.run_options(), target_)),
                                       recordOptionsFunction(document_.record_options())});
    std::erase(functions, "");
    return functions;
  }

  std::string buildFunctionStart(const std::set<std::string>& globals) const {
    std::vector<std::string> parameters;
    if (usesPaths_) {
      parameters.push_back(directoryParameter_ + "=" + directoryVariable_);
    }
    if (!readsFromService_) {
      parameters.insert(parameters.end(), {workersParameter_ + "=1", indexParameter_ + "=0"});
    }
    std::string text =
        fmt::format("def build_dataset({}):\n    \"\"\"The pipeline, {}.{}\"\"\"", joined(parameters),
                    readsFromService_ ? "read through the tf.data service" : "or one worker's share of it",
                    usesPaths_ ? " Relative paths start at " + directoryParameter_ + "." : "");
    text += globals.empty() ? "" : "\n    global " + joined({globals.begin(), globals.end()});
    if (usesPaths_) {
      text += fmt::format(
          "\n\n    def {0}(path):\n        return path if {1} in (\"\", \".\") else os.path.join({1}, path)",
          pathFunction_, directoryParameter_);
    }
    if (usesPatterns_) {
      text += fmt::format("\n\n    def {0}(pattern):\n        folder = \"\".join(f\"[{{c}}]\" if c in \"*?[\" else c "
                          "for c in str({1}))\n"
                          "        return pattern if folder in (\"\", \".\") else os.path.join(folder, pattern)",
                          patternFunction_, directoryParameter_);
    }
    return text;
  }

  /// The names from the definitions that the stage's arguments use, as they are exported.
  std::set<std::string> sharedNamesOf(const proto::Stage& stage) const {
    std::set<std::string> names;
    for (const proto::Argument& argument : stage.arguments()) {
      const Syntax& root = sources_.at(&argument).root;
      const std::set<std::string> own = boundNames(root);
      for (const Syntax* name : freeNames(root)) {
        if (!own.contains(name->text)) {
          names.insert(renamed_.contains(name->text) ? renamed_.at(name->text) : name->text);
        }
      }
    }
    return names;
  }

  /// Callers rely on this name, so a definition of the user's gives way to it. An import cannot.
  std::string claimPublicName(const std::string& wanted) {
    std::string spare = claimName(wanted);
    const auto importsIt = [&](const Syntax& statement) {
      return statement.is(Syntax::Kind::Import) && boundNames(statement).contains(wanted);
    };
    if (spare == wanted || std::ranges::any_of(definitions_.root.children, importsIt)) {
      return spare;
    }
    renamed_[wanted] = spare;
    return wanted;
  }
  std::string claimName(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !usedNames_.insert(name).second; ++number) {
      name = fmt::format("{}_{}", wanted, number);
    }
    return name;
  }

  /// The name of a function of our own, which is defined when it is first used.
  const std::string& helper(const std::string& wanted, std::string (*define)(const std::string&)) {
    if (!helpers_.contains(wanted)) {
      helperDefinitions_.push_back(define(helpers_[wanted] = claimName(wanted)));
    }
    return helpers_.at(wanted);
  }

  /// CsvDataset takes no dataset of names, so each file is opened in a flat_map.
  std::string csvFilesCall(const proto::Stage& stage, std::vector<std::string> arguments, bool shardsByFile) {
    const std::string& variable = variables_.at(stage.id());
    const std::string parameter = claimName("file_name");
    std::string names = std::exchange(arguments.front(), parameter);
    std::string text;
    if (stage.inputs().empty()) {
      text = callText(variable + " = tf.data.Dataset.from_tensor_slices",
                      {"tf.reshape(" + std::exchange(names, variable) + ", [-1])"});
    }
    if (shardsByFile) {
      names = helper("shard_by_file", shardByFileFunction) + "(" + names + ")";
    }
    return text +
           callText(variable + " = " + names + ".flat_map",
                    {fmt::format("lambda {}: tf.data.experimental.CsvDataset({})", parameter, joined(arguments))});
  }

  /// A chain reuses one variable; a stage that is read twice, or is a further input, gets its own.
  void chooseVariables() {
    std::map<std::string, int> readers;
    for (const proto::Stage* stage : stages_) {
      for (const std::string& input : stage->inputs()) {
        ++readers[input];
      }
    }
    variables_[document_.output()] = claimName("ds");
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
      if (!variables_.contains((*stage)->id())) {
        variables_[(*stage)->id()] = claimName(asIdentifier((*stage)->name()) + "_ds");
      }
      if ((*stage)->inputs_size() > 0 && readers[(*stage)->inputs(0)] == 1 &&
          inputCountOf(stageNamed((*stage)->op())).most <= 2) {
        variables_[(*stage)->inputs(0)] = variables_[(*stage)->id()];
      }
    }
  }

  /// Anchors relative paths, and renames the definitions that gave way. `own` are the names that `source` keeps to
  /// itself.
  std::vector<SourceSlicer::Edit> sharedEdits(const ParsedSource& source, const std::set<std::string>& own,
                                              bool isPattern = false) {
    std::vector<SourceSlicer::Edit> edits;
    for (const Syntax* name : freeNames(source.root)) {
      if (renamed_.contains(name->text) && !own.contains(name->text)) {
        edits.push_back({name->span.begin, name->span.end, renamed_.at(name->text)});
      }
    }
    for (const Syntax& statement : source.root.children) {
      const auto* offset = statement.constant.get<std::int64_t>();
      if (offset != nullptr && renamed_.contains(statement.text) && !own.contains(statement.text)) {
        edits.push_back(
            {static_cast<std::size_t>(*offset), *offset + statement.text.size(), renamed_.at(statement.text)});
      }
    }
    for (const SourceSpan& span : plan_.pathLiterals) {
      if (span.file != source.source.name() || span.end > source.source.text().size()) {
        continue;
      }
      const bool needsEscape = dataDirectory_.hasWildcards &&
                               (isPattern || source.source.textOf(span).find_first_of("*?") != std::string_view::npos);
      usesPatterns_ = usesPatterns_ || needsEscape;
      edits.push_back({span.begin, span.begin, (needsEscape ? patternFunction_ : pathFunction_) + "("});
      edits.push_back({span.end, span.end, ")"});
      usesPaths_ = true;
    }
    return edits;
  }

  /// Statements before the value, and a def, move to the top level under names that are free there.
  std::string argumentText(const proto::Argument& argument, const std::vector<std::string>& inputs) {
    const ParsedSource& source = sources_.at(&argument);
    if (source.root.children.empty()) {
      return "None";
    }
    std::map<std::string, std::string> names;
    for (const std::string& name : boundNames(source.root)) {
      names[name] = claimName(name);
    }
    if (!inputs.empty()) {
      names.emplace("inputs", "[" + joined(inputs) + "]");
    }
    std::vector<SourceSlicer::Edit> edits =
        sharedEdits(source, boundNames(source.root), argument.name() == "file_pattern");
    const std::string& text = source.source.text();
    for (const Syntax* name : freeNames(source.root)) {
      if (!names.contains(name->text)) {
        continue;
      }
      const std::size_t close = text.find(']', name->span.end);
      const auto index = name->text == "inputs" && text[name->span.end] == '['
                             ? parseInteger(text.substr(name->span.end + 1, close - name->span.end - 1))
                             : std::nullopt;
      const bool picksOne = index && *index >= 0 && *index < std::ssize(inputs);
      edits.push_back(
          {name->span.begin, picksOne ? close + 1 : name->span.end, picksOne ? inputs[*index] : names[name->text]});
    }
    const Syntax& last = source.root.children.back();
    for (const Syntax& statement : source.root.children) {
      if (const auto* offset = statement.constant.get<std::int64_t>()) {
        edits.push_back({static_cast<std::size_t>(*offset), *offset + statement.text.size(), names[statement.text]});
      }
    }
    const bool endsInValue = last.is(Syntax::Kind::Expression);
    if (!endsInValue && !last.is(Syntax::Kind::Function)) {
      source.source.failAt(&text[last.span.begin], "this must end with an expression or a def");
    }
    if (!endsInValue || source.root.children.size() > 1) {
      functions_.push_back(SourceSlicer(source, {.children = source.root.children,
                                                 .span = {nullptr, 0, endsInValue ? last.span.begin : text.size()}})
                               .edited(edits));
    }
    if (!endsInValue) {
      return names[last.text];
    }
    const bool isBareTuple =
        last[0].is(Syntax::Kind::Tuple) && last[0].span == last.span &&
        (text[last.span.begin] != '(' || (!last[0].children.empty() && last[0][0].span.begin == last.span.begin));
    const std::string value = SourceSlicer(source, last[0], "        ").edited(edits);
    return isBareTuple ? "(" + value + ")" : value;
  }

  std::string stageCall(const proto::Stage& stage) {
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
      std::string value = parameter.defaultText;
      if (!inputs.empty() && parameter.type != ParameterType::Inputs) {
        value = inputs.front();
      } else if (const std::string policy =
                     parameter.name == "processing_mode" ? serviceUseOf(stage, plan_).policy : "";
                 !policy.empty()) {
        value = "tf.data.experimental.service.ShardingPolicy." + policy;
      } else if (given != nullptr) {
        value = argumentText(*given, inputs);
      } else if (!inputs.empty()) {
        value = "(" + joined(inputs) + (inputs.size() == 1 ? ",)" : ")");
      } else if (!byPosition) {
        continue;
      }
      arguments.push_back(byPosition ? value : parameter.name + "=" + value);
    }
    for (const proto::Argument& argument : stage.arguments()) {
      if (descriptor.findParameter(argument.name()) == nullptr) {
        arguments.push_back(asIdentifier(argument.name()) + "=" + argumentText(argument, {}));
      }
    }
    if (hasOwnName(stage) && takesName(stage)) {
      arguments.push_back("name=" + pythonQuoted(asIdentifier(stage.name())));
    }
    const std::string target = variables_.at(stage.id()) + " = ";
    if (stage.op() == "expression") {
      return fmt::format("    {}({})\n", target, arguments.front());
    }
    if (isLeftOutOfExport(stage, target_)) {
      return pythonComment(
                 fmt::format("Only TensorFlow {} has {}({}).", isVersion1() ? 2 : 1, stage.op(), arguments.back()),
                 "    ") +
             (variables_.at(stage.id()) == arguments.front() ? "" : "    " + target + arguments.front() + "\n");
    }
    if (stage.op() == "auto_shard") {
      return callText(target + autoShardHelper(), arguments);
    }
    const bool shardsByFile = needsShardByFile(document_, plan_, stage);
    if (stage.op() == "csv" && (shardsByFile || !stage.inputs().empty())) {
      return csvFilesCall(stage, arguments, shardsByFile);
    }
    if (shardsByFile) {
      arguments.front() = helper("shard_by_file", shardByFileFunction) + "(" + arguments.front() + ")";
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

  const std::string& autoShardHelper() {
    return helper("auto_shard", isVersion1() ? version1AutoShardFunction : autoShardFunction);
  }

  static bool hasOwnName(const proto::Stage& stage) { return !stage.name().empty() && stage.name() != stage.op(); }
  bool takesName(const proto::Stage& stage) const { return !isVersion1() && stageNamed(stage.op()).traits.takesName; }

  /// The stage's comment, after its name if the call cannot carry that as it is.
  std::string commentOn(const proto::Stage& stage) const {
    const bool isNameLost = hasOwnName(stage) && (!takesName(stage) || asIdentifier(stage.name()) != stage.name());
    return pythonComment(!isNameLost               ? stage.comment()
                         : stage.comment().empty() ? stage.name()
                                                   : stage.name() + ": " + stage.comment(),
                         "    ");
  }

  std::string workerShard(const std::string& variable) {
    if (readsFromService_) {
      return "";
    }
    const std::string& policy =
        proto::DistributeOptions::AutoShardPolicy_Name(document_.options().distribute_options().auto_shard_policy());
    return fmt::format("    if {1} > 1 or {2} > 0:\n        {0} = {3}({0}, {1}, {2}, {4}, num_replicas={1})\n",
                       variable, workersParameter_, indexParameter_, autoShardHelper(), pythonQuoted(policy));
  }

  std::string stageCalls() {
    const bool hasOptions = document_.options().ByteSizeLong() > 0;
    const auto withOptions = [&](const std::string& variable) {
      return hasOptions ? fmt::format("    {0} = {0}.with_options(build_options())\n", variable) : "";
    };
    const proto::Stage* last = stages_.back();
    const bool endsInPrefetch = last->op() == "prefetch" && last->inputs_size() == 1;
    // TensorFlow 1 keeps options in Python, where sharding would lose them, and finds the prefetch either way.
    const proto::Stage* beforeSlack = endsInPrefetch                                 ? last
                                      : document_.options().slack() && !isVersion1() ? prefetchForSlack(document_)
                                                                                     : nullptr;
    std::string text;
    auto nextLine = [&text, counted = std::size_t{0}, lines = 0]() mutable {
      return lines += lineBreaksIn(std::string_view(text).substr(std::exchange(counted, text.size())));
    };
    for (const proto::Stage* stage : stages_) {
      text += stage == last && endsInPrefetch ? workerShard(variables_.at(stage->inputs(0))) : "";
      // Service workers get only the options that come before the service stage.
      if (stage == beforeSlack || (stage->op() == serviceOp && !stage->inputs().empty())) {
        text += withOptions(variables_.at(stage->inputs(0)));
      }
      const int firstLine = nextLine();
      const std::size_t firstFunction = functions_.size();
      text += commentOn(*stage);
      try {
        text += withStageSeed(*stage, stageCall(*stage));
      } catch (Error& error) {
        error.stageId = stage->id();
        error.stageName = stage->name();
        throw;
      }
      written_[stage] = {{firstLine, nextLine() - 1}, firstFunction, functions_.size()};
    }
    const std::string& result = variables_.at(last->id());
    text += endsInPrefetch ? "" : workerShard(result);
    return text + (beforeSlack == nullptr ? withOptions(result) : "") + "    return " + result;
  }

  std::string withStageSeed(const proto::Stage& stage, const std::string& call) const {
    if (stage.global_seed().empty()) {
      return call;
    }
    const auto setSeed = [](std::optional<std::int64_t> seed) {
      return fmt::format("    tf.random.set_seed({})\n", seed ? std::to_string(*seed) : "None");
    };
    return setSeed(parseInteger(stage.global_seed())) + call + setSeed(plan_.globalSeed);
  }

  const Document& document_;
  const Plan& plan_;
  ExportTarget target_;
  DataDirectory dataDirectory_;
  std::vector<const proto::Stage*> stages_;
  ParsedSource definitions_;
  bool readsFromService_;
  std::map<const proto::Argument*, ParsedSource> sources_;
  std::set<std::string> usedNames_;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> functions_;
  std::map<const proto::Stage*, WrittenStage> written_;
  std::map<std::string, std::string> helpers_;
  std::vector<std::string> helperDefinitions_;
  std::map<std::string, std::string> renamed_;
  std::string directoryParameter_;
  std::string workersParameter_;
  std::string indexParameter_;
  std::string pathFunction_;
  std::string patternFunction_;
  std::string directoryVariable_;
  bool usesPaths_ = false;
  bool usesPatterns_ = false;
};

/// Absolute and without a trailing slash, whether or not it exists yet.
std::filesystem::path canonicalFolder(const std::filesystem::path& folder) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(std::filesystem::absolute(folder / "."));
  return path.has_filename() ? path : path.parent_path();
}

/// From pipeline.py's own place if the two can move together, else absolute. Service workers have working directories
/// of their own, so their paths must not depend on the job's.
DataDirectory dataDirectoryFor(const std::filesystem::path& baseDirectory, const std::filesystem::path& directory,
                               bool isForService) {
  namespace fs = std::filesystem;
  const fs::path data = canonicalFolder(baseDirectory);
  const fs::path target = canonicalFolder(directory);
  const fs::path relative = data.lexically_relative(target);
  const bool shareOnlyRoot =
      std::count(relative.begin(), relative.end(), "..") + 1 == std::distance(target.begin(), target.end());
  const std::string path = pythonQuoted(shareOnlyRoot ? data.string() : relative.string());
  // A name that is not UTF-8 is written as bytes.
  const std::string text = path.starts_with('b') ? "os.fsdecode(" + path + ")" : path;
  return {fmt::format("os.path.{}({})", isForService ? "abspath" : "relpath",
                      shareOnlyRoot
                          ? text
                          : fmt::format("os.path.join(os.path.dirname(os.path.realpath(__file__)), {})", text)),
          data.string().find_first_of("*?[") != std::string::npos};
}

} // namespace

bool isLeftOutOfExport(const proto::Stage& stage, ExportTarget target) {
  return target == ExportTarget::Version1 ? stage.op() == "assert_cardinality"
                                          : stageNamed(stage.op()).traits.isOnlyInVersion1;
}

proto::RunOptions runOptionsFor(proto::RunOptions options, ExportTarget target) {
  if (target == ExportTarget::Version1 && options.has_experimental()) {
    options.mutable_experimental()->clear_run_handler_pool_options();
  }
  return options;
}

PythonListing listPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory, const ExportSettings& settings) {
  if (isCaptured(document)) {
    fail(ErrorCode::FailedPrecondition, "{}", whyCapturesCannotRun);
  }
  Document exported = document;
  for (proto::Stage& stage : *exported.mutable_stages()) {
    stage.set_bypassed(stage.bypassed() || (stage.op() == serviceOp && !settings.usesService));
  }
  exported = withoutBypassedStages(std::move(exported));
  const bool isForService = findServiceUse(exported, plan).has_value();
  if (isForService && settings.isVersion1()) {
    invalid("TensorFlow 1.15 has no tf.data service; bypass that stage, or export for TensorFlow 2");
  }
  PythonListing listing =
      PythonExporter(exported, plan, settings.target,
                     dataDirectoryFor(baseDirectory, directory.empty() ? baseDirectory : directory, isForService))
          .write();
  if (!settings.isVersion1()) {
    return listing;
  }
  Version1Python respelled = respellForVersion1(listing.text);
  return {.text = std::move(respelled.text), .notes = std::move(respelled.notes)};
}

std::string exportPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory, const ExportSettings& settings) {
  return listPython(document, plan, baseDirectory, directory, settings).text;
}

} // namespace millrace
