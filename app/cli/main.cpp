#include "app/cli/commands.h"
#include "app/cli/pipeline_file.h"
#include "app/cli/profile_commands.h"
#include "app/cli/records_commands.h"
#include "app/cli/reference.h"
#include "app/cli/service_command.h"
#include "app/cli/tune_command.h"
#include "app/cli/verify_command.h"
#include "app/cli/workers_command.h"

#include "app/cli/capture_command.h"
#include "app/cli/check_command.h"
#include "engine/core/process_limits.h"
#include <CLI/CLI.hpp>

namespace millrace {

void addPipelineFileOptions(CLI::App& command, CommandLine& line) {
  command.add_option("FILE", line.file, "A .millrace document or a .py script")->required();
  command.add_option("--dataset,--variable", line.dataset,
                     "Which dataset: train, validation, or the name of its variable; else the one that is trained on");
  addPathMappingOption(command, line);
}

void addPathMappingOption(CLI::App& command, CommandLine& line) {
  command
      .add_option("--map-path", line.pathMappings,
                  "PREFIX=LOCAL: read paths that start with PREFIX from a local sample")
      ->allow_extra_args(false);
}

CLI::App* withSharding(CLI::App* command, CommandLine& line) {
  CLI::Option* workers = command->add_option("--workers", line.workers, "Auto-shard for this many workers");
  command->add_option("--worker-index", line.workerIndex, "Which worker to be, from 0")->needs(workers);
  return command;
}

CLI::App* withEpochs(CLI::App* command, CommandLine& line) {
  command->add_option("--epochs", line.epochs, "Passes over the data; else as many as the program trains for, else 1")
      ->check(CLI::Range(1, 1'000'000).description(""));
  return command;
}

CLI::App* withForce(CLI::App* command, CommandLine& line) {
  command->add_flag("--force", line.force, "Let an output replace a file that would otherwise be spared");
  return command;
}

CLI::App* withTiming(CLI::App* command, CommandLine& line, const char* secondsHelp) {
  command->add_option("--seconds", line.seconds, secondsHelp)->check(CLI::Range(1e-6, 1e9).description(""));
  command->add_option("--step-ms", line.stepMilliseconds, "Simulate a training step of this length after each element")
      ->check(CLI::Range(0.0, 3.6e6).description(""));
  return command;
}

namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

CLI::App* addPipelineCommand(CLI::App& app, CommandLine& line, const char* name, const char* help,
                             void (*action)(const CommandLine&)) {
  CLI::App* command = app.add_subcommand(name, help)->callback([&line, action] { action(line); });
  addPipelineFileOptions(*command, line);
  return command;
}

void declareCommands(CLI::App& app, CommandLine& line) {
  declareCaptureCommand(app);
  CLI::App* run = withSharding(
      addPipelineCommand(app, line, "run", "Print the elements, one JSON value per line", runCommand), line);
  run->add_option("--limit", line.limit, "Stop after this many elements")
      ->check(CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""));
  run->add_option("--restore", line.restoreFrom, "Continue from this checkpoint");
  withForce(run, line)->add_option("--checkpoint", line.checkpointTo, "Save the position to this file on stopping");
  addPipelineCommand(app, line, "graph", "Print the graph after rewriting, and what each pass did", graphCommand)
      ->add_flag("--serialize", line.serialize, "Print every part with its arguments, if the options allow its state");
  withTiming(addPipelineCommand(app, line, "simulate", "Run all workers at once and show what a straggler costs",
                                simulateCommand),
             line, "Stop after this long; 10 if not given")
      ->add_option("--workers", line.workers, "The number of workers")
      ->required();
  withSharding(
      addPipelineCommand(app, line, "spec", "Print the elements' types and shapes, and their number", specCommand),
      line);
  withForce(addPipelineCommand(app, line, "import", "Turn a script into a document", importCommand), line)
      ->add_option("-o,--output", line.output, "The document to write")
      ->required();

  declareProfileCommands(app);

  CLI::App* exporting =
      addPipelineCommand(app, line, "export", "Write pipeline.py, Options and RunOptions", exportCommand);
  exporting->add_option("-o,--output", line.output, "The folder to write to")->required();
  exporting
      ->add_option("--target", line.target,
                   "The version of TensorFlow, 2.19 if not given, or engine for millrace.accelerate")
      ->check(CLI::IsMember({"2.19", "1.15", "engine"}));
  exporting->add_flag("--multi-worker", line.isMultiWorker, "Add multi_worker.py, for MultiWorkerMirroredStrategy");
  exporting->add_flag("--jobs", line.hasJobs, "Add a Keras job and a Session.run job that use the files");
  withForce(exporting, line);

  declareVerifyCommand(app);
  declareCheckCommand(app);
  declareTuningCommands(app);
  declareWorkersCommand(app);
  declareServiceCommand(app);
  declareRecordsCommands(app);
  app.add_subcommand("reference", "Print the list of stages and functions")->callback([] {
    fmt::print("{}", referencePage());
  });
}

int runProgram(int argc, char** argv) {
  CLI::App app("Runs, profiles and exports tf.data input pipelines.", "millrace-cli");
  app.set_version_flag("--version", "millrace-cli " MILLRACE_VERSION);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App*, const CLI::Error& problem) {
    return fmt::format("error: {}\nRun millrace-cli --help for the usage.\n", problem.what());
  });
  CommandLine line;
  declareCommands(app, line);
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : usageStatus;
  }
  if (std::fflush(stdout) != 0) {
    failFromErrno("write to", "standard output");
  }
  return 0;
}

} // namespace
} // namespace millrace

int main(int argc, char** argv) {
  millrace::fitAllocatorToLimits();
  try {
    return millrace::runProgram(argc, argv);
  } catch (const std::exception&) {
    std::fflush(stdout);
    std::fputs(("error: " + millrace::currentError().describe() + "\n").c_str(), stderr);
    return millrace::failureStatus;
  }
}
