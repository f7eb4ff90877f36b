#include "engine/export/export_python.h"

#include "engine/core/text.h"
#include "engine/document/bypass.h"
#include "engine/document/captured_document.h"
#include "engine/document/outputs.h"
#include "engine/export/export.h"
#include "engine/export/job_python.h"
#include "engine/export/options_python.h"
#include "engine/export/python_blocks.h"
#include "engine/export/stage_calls.h"
#include "engine/export/version1_python.h"
#include "engine/options/record_options.h"
#include "engine/stages/registry.h"
#include "engine/stages/transforms/service.h"

namespace millrace {

namespace {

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
  PythonExporter(const Document& document, const Plan& plan, ExportTarget target, bool usesEngine,
                 DataDirectory dataDirectory)
      : document_(document), target_(target), usesEngine_(usesEngine), dataDirectory_(std::move(dataDirectory)),
        stages_(stagesOfOutputs(document)), scope_(document, plan, stages_, dataDirectory_.hasWildcards),
        readsFromService_(findServiceUse(document, plan).has_value()), calls_(document, plan, target, scope_) {}

  PythonListing write() {
    const std::string body = calls_.stageCalls();
    const std::size_t importsEnd = endOfImports();
    const std::string& text = scope_.definitions.source.text();
    const std::size_t restStart = std::min(text.find_first_not_of("; \n", importsEnd), text.size());
    std::vector<PythonBlock> blocks =
        splitIntoBlocks(SourceSlicer(scope_.definitions, {.children = scope_.definitions.root.children,
                                                          .span = {nullptr, restStart, text.size()}})
                            .edited(scope_.sharedEdits(scope_.definitions, {})));
    const std::size_t definitionCount = blocks.size();
    for (const std::string& function : scope_.functions) {
      blocks.push_back({std::string(trimmed(function))});
    }
    const std::set<std::string> globals = markLocalBlocks(blocks, {scope_.pathFunction, scope_.patternFunction});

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
    const int firstLine = page.add(body, scope_.usesPaths ? 1 : 0).first;
    if (usesEngine_) {
      page.add(acceleratingFunction(), 2);
    }
    if (hasSeveralOutputs()) {
      page.add(firstOutputFunction(), 2);
    }

    PythonListing listing{page.text + "\n"};
    for (const proto::Stage* stage : stages_) {
      const auto& written = calls_.written(*stage);
      std::vector<LineRange>& ranges = listing.stageLines[stage->id()];
      ranges = {{firstLine + written.call.first, firstLine + written.call.last}};
      for (std::size_t function = written.firstFunction; function < written.endFunction; ++function) {
        ranges.push_back(blockLines[definitionCount + function]);
      }
      const std::set<std::string> names = scope_.sharedNamesOf(*stage);
      for (std::size_t i = 0; i < definitionCount; ++i) {
        if (names.contains(blocks[i].definedName)) {
          ranges.push_back(blockLines[i]);
        }
      }
    }
    return listing;
  }

private:
  bool isVersion1() const { return target_ == ExportTarget::Version1; }

  bool hasSeveralOutputs() const {
    return std::ranges::any_of(document_.other_outputs(),
                               [](const proto::Output& output) { return !output.stage().empty(); });
  }

  std::size_t endOfImports() const {
    const auto& statements = scope_.definitions.root.children;
    const auto firstOther =
        std::ranges::find_if(statements, [](const Syntax& statement) { return !statement.is(Syntax::Kind::Import); });
    return firstOther == statements.begin()
               ? 0
               : std::prev(firstOther)->span.end + commentAfter(scope_.definitions, *std::prev(firstOther)).size();
  }

  std::string heading(std::string imports) const {
    imports += boundNames(scope_.definitions.root).contains("tf") ? "" : "\nimport tensorflow as tf";
    if (scope_.usesPaths && (imports + "\n").find("import os\n") == std::string::npos) {
      imports = imports.find("__future__") == std::string::npos ? "import os\n\n" + std::string(trimmed(imports))
                                                                : imports + "\nimport os";
    }
    imports += usesEngine_ ? "\nimport millrace" : "";
    // A comment on the second line could declare the file's encoding, so the description is a docstring.
    return fmt::format("{}\n{}\n{}{}", exportMarker, pythonDocstring(document_.description()), trimmed(imports),
                       scope_.usesPaths ? fmt::format("\n\n# Where relative paths start.\n{} = {}",
                                                      scope_.directoryVariable, dataDirectory_.expression)
                                        : "");
  }

  std::vector<std::string> ownFunctions() const {
    std::vector<std::string> functions = scope_.helperDefinitions;
    functions.insert(functions.end(), {isVersion1() ? version1OptionsFunction(document_.options(), "build_options")
                                                    : optionsFunction(document_.options()),
                                       runOptionsFunction(runOptionsFor(document_.run_options(), target_)),
                                       recordOptionsFunction(document_.record_options())});
    std::erase(functions, "");
    return functions;
  }

  std::vector<std::string> buildParameters() const {
    std::vector<std::string> parameters;
    if (scope_.usesPaths) {
      parameters.push_back(scope_.directoryParameter + "=" + scope_.directoryVariable);
    }
    if (!readsFromService_) {
      parameters.insert(parameters.end(), {scope_.workersParameter + "=1", scope_.indexParameter + "=0"});
    }
    return parameters;
  }

  std::string buildArguments() const {
    std::vector<std::string> names = buildParameters();
    for (std::string& name : names) {
      name.resize(name.find('='));
    }
    return joined(names);
  }

  std::string acceleratingFunction() const {
    return fmt::format(
        fmt::runtime(hasSeveralOutputs()
                         ? "def build_datasets({0}):\n    \"\"\"The same, run by Millrace's engine.\"\"\"\n    plain = "
                           "build_plain_datasets({1})\n    return {{name: millrace.accelerate(ds) for name, ds in "
                           "plain.items()}}"
                         : "def build_dataset({0}):\n    \"\"\"The same, run by Millrace's engine.\"\"\"\n    return "
                           "millrace.accelerate(build_plain_dataset({1}))"),
        joined(buildParameters()), buildArguments());
  }

  std::string firstOutputFunction() const {
    return fmt::format(
        "def build_dataset({}):\n    \"\"\"The one that is trained on. Take parts of one split from a single "
        "call of build_datasets.\"\"\"\n    return build_datasets({})[{}]",
        joined(buildParameters()), buildArguments(), pythonQuoted(outputsOf(document_).front().name()));
  }

  std::string buildFunctionStart(const std::set<std::string>& globals) const {
    std::string text =
        fmt::format("def build_{}dataset{}({}):\n    \"\"\"{}, {}.{}\"\"\"", usesEngine_ ? "plain_" : "",
                    hasSeveralOutputs() ? "s" : "", joined(buildParameters()),
                    hasSeveralOutputs() ? "Each dataset by its name" : "The pipeline",
                    readsFromService_ ? "read through the tf.data service" : "or one worker's share of it",
                    scope_.usesPaths ? " Relative paths start at " + scope_.directoryParameter + "." : "");
    text += globals.empty() ? "" : "\n    global " + joined({globals.begin(), globals.end()});
    if (scope_.usesPaths) {
      text += fmt::format(
          "\n\n    def {0}(path):\n        return path if {1} in (\"\", \".\") else os.path.join({1}, path)",
          scope_.pathFunction, scope_.directoryParameter);
    }
    if (scope_.usesPatterns) {
      text += fmt::format("\n\n    def {0}(pattern):\n        folder = \"\".join(f\"[{{c}}]\" if c in \"*?[\" else c "
                          "for c in str({1}))\n"
                          "        return pattern if folder in (\"\", \".\") else os.path.join(folder, pattern)",
                          scope_.patternFunction, scope_.directoryParameter);
    }
    return text;
  }

  const Document& document_;
  ExportTarget target_;
  bool usesEngine_;
  DataDirectory dataDirectory_;
  std::vector<const proto::Stage*> stages_;
  ExportScope scope_;
  bool readsFromService_;
  StageCallWriter calls_;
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
  const StageDescriptor& kind = stageNamed(stage.op());
  const bool changesNothing = kind.flow.count == Count::Keeps && kind.flow.handling != Handling::Changes;
  return changesNothing &&
         (target == ExportTarget::Version1 ? kind.traits.isAfterVersion1 : kind.traits.isOnlyInVersion1);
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
  if (document.output().empty()) {
    fail(ErrorCode::FailedPrecondition, "no stage is wired to the training job");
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
      PythonExporter(exported, plan, settings.target, settings.usesEngine,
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
