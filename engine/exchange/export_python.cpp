#include "engine/exchange/export_python.h"

#include "engine/core/text.h"
#include "engine/exchange/export.h"
#include "engine/exchange/options_python.h"
#include "engine/exchange/record_options.h"
#include "engine/exchange/sharding_python.h"
#include "engine/pipeline/bypass.h"
#include "engine/pipeline/wiring.h"
#include "engine/script/source_slicer.h"
#include "engine/stages/registry.h"
#include <deque>

namespace millrace {

namespace {

constexpr std::size_t pythonLineLength = 100;

std::string asIdentifier(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return isIdentifier(name) ? name : "stage_" + name;
}

std::string asComment(std::string_view text, std::string_view indentation) {
  std::string lines;
  const std::string plain = replacedAll(replacedAll(trimmed(text), "\r", "\n"), std::string(1, '\0'), " ");
  for (const std::string_view line : plain.empty() ? std::vector<std::string_view>() : splitText(plain, '\n')) {
    lines += fmt::format("{}#{}{}\n", indentation, line.empty() ? "" : " ", line);
  }
  return lines;
}

std::string callText(const std::string& start, const std::vector<std::string>& arguments) {
  const std::string oneLine = fmt::format("    {}({})\n", start, joined(arguments));
  return oneLine.size() <= pythonLineLength && oneLine.find('\n') + 1 == oneLine.size()
             ? oneLine
             : fmt::format("    {}(\n        {},\n    )\n", start, joined(arguments, ",\n        "));
}

int lineBreaksIn(std::string_view text) { return static_cast<int>(std::count(text.begin(), text.end(), '\n')); }

class PythonExporter {
public:
  PythonExporter(const Document& document, const Plan& plan)
      : document_(document), plan_(plan), stages_(stagesInOrder(document, document.output())),
        definitions_(definitionsSourceName, document.definitions()) {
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
    usedNames_.insert({"tf", "os", "build_dataset", "build_options", "build_run_options", "build_record_options",
                       "build_options_v1"});
    pathFunction_ = claimName("data_path");
    directoryVariable_ = claimName("DATA_DIR");
    chooseVariables();
  }

  PythonListing write(const std::string& dataDirectory) {
    const std::string body = buildFunction();
    // The helper for paths must come after the imports, but before any definition that uses it.
    const auto& statements = definitions_.root.children;
    const auto firstOther = std::find_if(statements.begin(), statements.end(),
                                         [](const Syntax& statement) { return !statement.is(Syntax::Kind::Import); });
    const std::string& text = definitions_.source.text();
    const std::size_t split =
        firstOther == statements.begin()
            ? 0
            : std::prev(firstOther)->span.end + commentAfter(definitions_, *std::prev(firstOther)).size();
    const std::size_t restStart = std::min(text.find_first_not_of("; \n", split), text.size());
    const std::string rest =
        SourceSlicer(definitions_, {.children = statements, .span = {nullptr, restStart, text.size()}})
            .edited(pathEdits(definitions_));

    const std::set<std::string> bound = boundNames(definitions_.root);
    std::string imports = text.substr(0, split) + (bound.contains("tf") ? "" : "\nimport tensorflow as tf");
    if (usesPaths_ && (imports + "\n").find("import os\n") == std::string::npos) {
      imports = imports.find("__future__") == std::string::npos ? "import os\n\n" + imports : imports + "\nimport os";
    }
    std::vector<std::string> parts = {std::string(exportMarker) + "\n" + asComment(document_.description(), "") + "\n" +
                                      std::string(trimmed(imports))};
    if (usesPaths_) {
      parts.back() += fmt::format("\n\n# Where relative paths start.\n{} = {}", directoryVariable_, dataDirectory);
      parts.push_back(fmt::format("def {0}(path):\n    return path if {1} == \".\" else os.path.join({1}, path)",
                                  pathFunction_, directoryVariable_));
    }
    const std::size_t restPart = parts.size();
    parts.push_back(rest);
    parts.insert(parts.end(), functions_.begin(), functions_.end());
    parts.insert(parts.end(), {optionsFunction(document_.options()), runOptionsFunction(document_.run_options()),
                               recordOptionsFunction(document_.record_options()), body});
    PythonListing listing;
    std::vector<LineRange> partLines;
    int line = 1;
    for (std::string& part : parts) {
      part = trimmed(part);
      partLines.push_back({line, line + lineBreaksIn(part)});
      line = part.empty() ? line : partLines.back().last + 3;
    }
    for (const proto::Stage* stage : stages_) {
      const WrittenStage& written = written_.at(stage);
      std::vector<LineRange>& ranges = listing.stageLines[stage->id()];
      ranges = {{partLines.back().first + written.call.first, partLines.back().first + written.call.last}};
      for (std::size_t function = written.firstFunction; function < written.endFunction; ++function) {
        ranges.push_back(partLines[restPart + 1 + function]);
      }
      for (const Syntax* function : sharedFunctionsOf(*stage)) {
        const auto lineAt = [&](std::size_t offset) {
          return partLines[restPart].first + lineBreaksIn(trimmed(text.substr(restStart, offset - restStart)));
        };
        ranges.push_back({lineAt(function->span.begin + 1), lineAt(function->span.end)});
      }
    }
    std::erase(parts, "");
    listing.text = joined(parts, "\n\n\n") + "\n";
    return listing;
  }

private:
  /// A stage's lines, counted from build_dataset's as 0, and its part of `functions_`.
  struct WrittenStage {
    LineRange call;
    std::size_t firstFunction = 0;
    std::size_t endFunction = 0;
  };

  /// The functions among the definitions that the stage's arguments name.
  std::vector<const Syntax*> sharedFunctionsOf(const proto::Stage& stage) const {
    std::set<std::string> names;
    for (const proto::Argument& argument : stage.arguments()) {
      const Syntax& root = sources_.at(&argument).root;
      const std::set<std::string> own = boundNames(root);
      for (const Syntax* name : freeNames(root)) {
        if (!own.contains(name->text)) {
          names.insert(name->text);
        }
      }
    }
    std::vector<const Syntax*> functions;
    for (const Syntax& statement : definitions_.root.children) {
      if (statement.is(Syntax::Kind::Function) && names.contains(statement.text)) {
        functions.push_back(&statement);
      }
    }
    return functions;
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
      functions_.push_back(define(helpers_[wanted] = claimName(wanted)));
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

  std::vector<SourceSlicer::Edit> pathEdits(const ParsedSource& source) {
    std::vector<SourceSlicer::Edit> edits;
    for (const SourceSpan& span : plan_.pathLiterals) {
      if (span.file != source.source.name() || span.end > source.source.text().size()) {
        continue;
      }
      edits.push_back({span.begin, span.begin, pathFunction_ + "("});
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
    std::vector<SourceSlicer::Edit> edits = pathEdits(source);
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
    if (descriptor.traits.takesName && !stage.name().empty() && stage.name() != stage.op()) {
      arguments.push_back("name=" + pythonQuoted(asIdentifier(stage.name())));
    }
    const std::string target = variables_.at(stage.id()) + " = ";
    if (stage.op() == "expression") {
      return fmt::format("    {}({})\n", target, arguments.front());
    }
    if (descriptor.traits.isOnlyInVersion1) {
      return asComment(fmt::format("Only TensorFlow 1 has {}({}).", stage.op(), arguments.back()), "    ") +
             (variables_.at(stage.id()) == arguments.front() ? "" : "    " + target + arguments.front() + "\n");
    }
    if (stage.op() == "auto_shard") {
      return callText(target + helper("auto_shard", autoShardFunction), arguments);
    }
    const bool shardsByFile = needsShardByFile(document_, plan_, stage);
    if (stage.op() == "csv" && (shardsByFile || !stage.inputs().empty())) {
      return csvFilesCall(stage, arguments, shardsByFile);
    }
    if (shardsByFile) {
      arguments.front() = helper("shard_by_file", shardByFileFunction) + "(" + arguments.front() + ")";
    }
    if (descriptor.traits.isOnlyTransformation) {
      return callText(
          target + arguments.front() + ".apply",
          {fmt::format("{}({})", pythonNameOf(descriptor), joined({arguments.begin() + 1, arguments.end()}))});
    }
    if (!descriptor.isMethod()) {
      return callText(target + pythonNameOf(descriptor), arguments);
    }
    return callText(target + arguments.front() + "." + descriptor.op, {arguments.begin() + 1, arguments.end()});
  }

  std::string buildFunction() {
    const bool hasOptions = document_.options().ByteSizeLong() > 0;
    const auto withOptions = [&](const std::string& variable) {
      return hasOptions ? fmt::format("    {0} = {0}.with_options(build_options())\n", variable) : "";
    };
    std::string text = "def build_dataset():\n";
    auto nextLine = [&text, counted = std::size_t{0}, lines = 0]() mutable {
      return lines += lineBreaksIn(std::string_view(text).substr(std::exchange(counted, text.size())));
    };
    for (const proto::Stage* stage : stages_) {
      // Slack looks for the last prefetch, and with_options after it would hide it.
      const bool isLastPrefetch = stage == stages_.back() && stage->op() == "prefetch" && stage->inputs_size() == 1;
      text += isLastPrefetch ? withOptions(variables_.at(stage->inputs(0))) : "";
      const int firstLine = nextLine();
      const std::size_t firstFunction = functions_.size();
      text += asComment(stage->comment(), "    ");
      try {
        text += withStageSeed(*stage, stageCall(*stage));
      } catch (Error& error) {
        error.stageId = stage->id();
        error.stageName = stage->name();
        throw;
      }
      written_[stage] = {{firstLine, nextLine() - 1}, firstFunction, functions_.size()};
      text += stage == stages_.back() && !isLastPrefetch ? withOptions(variables_.at(stage->id())) : "";
    }
    return text + "    return " + variables_.at(document_.output());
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
  std::vector<const proto::Stage*> stages_;
  ParsedSource definitions_;
  std::map<const proto::Argument*, ParsedSource> sources_;
  std::set<std::string> usedNames_;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> functions_;
  std::map<const proto::Stage*, WrittenStage> written_;
  std::map<std::string, std::string> helpers_;
  std::string pathFunction_;
  std::string directoryVariable_;
  bool usesPaths_ = false;
};

/// Absolute and without a trailing slash, whether or not it exists yet.
std::filesystem::path canonicalFolder(const std::filesystem::path& folder) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(std::filesystem::absolute(folder / "."));
  return path.has_filename() ? path : path.parent_path();
}

/// From pipeline.py's own place if the two can move together, else absolute.
std::string dataDirectoryExpression(const std::filesystem::path& baseDirectory,
                                    const std::filesystem::path& directory) {
  namespace fs = std::filesystem;
  const fs::path data = canonicalFolder(baseDirectory);
  const fs::path target = canonicalFolder(directory);
  const fs::path relative = data.lexically_relative(target);
  const bool shareOnlyRoot =
      std::count(relative.begin(), relative.end(), "..") + 1 == std::distance(target.begin(), target.end());
  return fmt::format("os.path.relpath({})",
                     shareOnlyRoot ? pythonQuoted(data.string())
                                   : fmt::format("os.path.join(os.path.dirname(os.path.realpath(__file__)), {})",
                                                 pythonQuoted(relative.string())));
}

} // namespace

std::string exportPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory) {
  return PythonExporter(withoutBypassedStages(document), plan)
      .write(dataDirectoryExpression(baseDirectory, directory))
      .text;
}

PythonListing listPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory) {
  return PythonExporter(withoutBypassedStages(document), plan)
      .write(dataDirectoryExpression(baseDirectory, baseDirectory));
}

} // namespace millrace
