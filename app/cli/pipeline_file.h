#pragma once

#include "app/cli/commands.h"
#include "engine/checks/mistakes.h"
#include "engine/core/text.h"
#include "engine/formats/spared_files.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"

namespace CLI {
class App;
}

namespace millrace {

/// FILE and --variable.
void addPipelineFileOptions(CLI::App& command, CommandLine& line);
/// --workers and --worker-index. It and the next give `command` back.
CLI::App* withSharding(CLI::App* command, CommandLine& line);
/// --force.
CLI::App* withForce(CLI::App* command, CommandLine& line);
/// --seconds and --step-ms.
CLI::App* withTiming(CLI::App* command, CommandLine& line, const char* secondsHelp);

inline void printToErrors(const std::string& text) { fmt::print(stderr, "{}\n", text); }

/// Fails if there is a reason to spare the file and no --force. An empty path stands for no output.
void requireReplaceable(const CommandLine& line, const std::string& path, OutputKind kind,
                        std::vector<std::filesystem::path> inputs = {});

/// The FILE of a command, with the environment that its relative paths need.
class PipelineFile {
public:
  explicit PipelineFile(const CommandLine& line) : line_(line), isScript_(asciiLower(line.file).ends_with(".py")) {
    if (!isScript_ && !line.variable.empty()) {
      invalid("--variable is for scripts, but {} is a document", line.file);
    }
    if (!isScript_) {
      document_ = loadDocument(line.file);
    }
    environment = std::make_shared<Environment>(
        isScript_ ? std::filesystem::path() : baseDirectoryOf(document_, line.file),
        [](const Diagnostic& warning) { printToErrors("warning: " + warning.describe()); }, printToErrors);
  }

  Plan uncheckedPlan() const {
    return isScript_ ? planScript(script(), *environment) : planDocument(document_, *environment);
  }
  Plan plan() const { return checked(uncheckedPlan()); }
  Document document() const { return isScript_ ? importScript(script(), *environment) : document_; }
  bool isScript() const { return isScript_; }
  Script script() const { return {readTextFile(line_.file), line_.file, line_.variable}; }
  /// Empty for a script.
  const proto::Simulation& simulation() const { return document_.simulation(); }
  std::optional<WorkerShard> shard() const {
    return line_.workers ? std::optional(WorkerShard{*line_.workers, line_.workerIndex}) : std::nullopt;
  }

  /// For a document that was just imported, and whose notes have been shown. It warns only of silent mistakes.
  Plan planQuietly(const Document& document) const {
    Environment quiet(environment->baseDirectory());
    return checked(planDocument(document, quiet));
  }

  /// Fails if --output is no place for a document. Call it before the work that makes one.
  void requireDocumentOutput() const;
  void writeDocument(Document document) const;

  std::shared_ptr<Environment> environment;

private:
  Plan checked(Plan plan) const {
    warnOfSilentMistakes(plan, *environment, {.workers = line_.workers.value_or(1)});
    return plan;
  }

  const CommandLine& line_;
  bool isScript_;
  Document document_;
};

} // namespace millrace
