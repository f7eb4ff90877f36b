#pragma once

#include "app/cli/commands.h"
#include "engine/checks/mistakes.h"
#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/formats/spared_files.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"

namespace CLI {
class App;
}

namespace millrace {

/// FILE, --dataset and --map-path.
void addPipelineFileOptions(CLI::App& command, CommandLine& line);
void addPathMappingOption(CLI::App& command, CommandLine& line);
/// Those of --map-path, with the local side relative to `baseDirectory`.
std::vector<PathMapping> pathMappingsOf(const CommandLine& line, const std::filesystem::path& baseDirectory);
/// --workers and --worker-index. It and the next give `command` back.
CLI::App* withSharding(CLI::App* command, CommandLine& line);
/// --epochs.
CLI::App* withEpochs(CLI::App* command, CommandLine& line);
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
  explicit PipelineFile(const CommandLine& line);

  Plan uncheckedPlan() const {
    return isScript_ ? planScript(script(), *environment) : planDocument(document_, *environment);
  }
  /// With a stand-in for each captured stage that only Python can run.
  Plan planToCheck() const { return isScript_ ? uncheckedPlan() : planWithStandIns(document_, *environment); }
  Plan plan() const { return checked(uncheckedPlan()); }
  /// The output that --dataset names comes first.
  Document document() const { return isScript_ ? importScript(script(), *environment) : document_; }
  bool isScript() const { return isScript_; }
  Script script() const { return {readTextFile(line_.file), line_.file, line_.dataset}; }
  /// Empty for a script.
  const proto::Simulation& simulation() const { return document_.simulation(); }
  std::optional<WorkerShard> shard() const {
    return line_.workers ? std::optional(WorkerShard{*line_.workers, line_.workerIndex}) : std::nullopt;
  }

  /// For a document that was just imported, and whose notes have been shown. It warns only of silent mistakes.
  Plan planQuietly(const Document& document) const {
    Environment quiet = environment->quiet();
    return checked(planDocument(document, quiet));
  }

  /// Fails if --output is no place for a document. Call it before the work that makes one.
  void requireDocumentOutput() const;
  void writeDocument(Document document) const;
  /// Undoes what --dataset did to the order of the outputs.
  Document inStoredOrder(Document document) const { return withOutputFirst(std::move(document), storedFirst_); }

  std::shared_ptr<Environment> environment;

private:
  Plan checked(Plan plan) const {
    warnOfSilentMistakes(plan, *environment, {.workers = line_.workers.value_or(1)});
    return plan;
  }

  const CommandLine& line_;
  bool isScript_;
  Document document_;
  std::string storedFirst_;
};

} // namespace millrace
