#include "app/cli/tune_command.h"

#include "app/cli/patch_output.h"
#include "app/cli/pipeline_file.h"
#include "app/cli/verify_command.h"
#include "engine/capture/project_capture.h"
#include "engine/tensorflow/python_process.h"
#include "engine/tuning/tuner.h"
#include <CLI/CLI.hpp>
#include <unistd.h>

namespace millrace {

namespace {

struct TuningLine : CommandLine {
  TuneRequest request{.interpreter = PythonSettings::interpreterFromEnvironment()};
  std::string allowed = "exact";
  bool estimates = false;
};

Document runnableDocument(const PipelineFile& file) {
  Document document = file.document();
  if (file.planQuietly(document).outputProblem) {
    // This names the script's own line.
    file.plan().requireOutput();
  }
  return document;
}

Document overEpochs(Document document, const CommandLine& line) {
  if (line.epochs > 0) {
    document.mutable_training()->set_epochs(line.epochs);
  }
  return document;
}

void printTrials(const std::vector<Trial>& trials, const std::string& summary) {
  for (const Trial& trial : trials) {
    printLine(fmt::format("{} {} ({}): {}", trial.isKept ? "kept:" : "left:", trial.title, fidelityText(trial.fidelity),
                          trial.outcome));
  }
  printLine(summary + (std::ranges::any_of(trials, &Trial::isUntried) ? " Allow more with --seconds." : ""));
}

void adviseCommand(const TuningLine& line) {
  const PipelineFile file(line);
  const std::vector<Advice> advice =
      advise(overEpochs(file.isScript() ? runnableDocument(file) : file.document(), line),
             file.environment->baseDirectory(), {line.request.ramBudget});
  for (const Advice& item : advice) {
    printLine(fmt::format("{}: {} ({})\n  {}{}{}", item.title, item.gainText, fidelityText(item.fidelity), item.source,
                          item.source.empty() ? "" : ": ", item.evidence));
  }
  printLine(advice.empty() ? "No single change is expected to help."
                           : "The gains are estimates. `tune` tries the changes.");
}

void tuneCommand(const TuningLine& line) {
  if (line.output.empty() && line.patch.empty()) {
    throw CLI::RequiredError("--output or --patch");
  }
  TuneRequest request = line.request;
  request.allowed = line.allowed == "values"  ? Fidelity::Values
                    : line.allowed == "order" ? Fidelity::Order
                                              : Fidelity::Exact;
  request.interpreter = line.estimates ? "" : request.interpreter;
  if (isatty(STDERR_FILENO) != 0) {
    request.onProgress = [](const std::string& activity, const std::vector<Trial>&) { printToErrors(activity + "…"); };
  }
  if (!line.patch.empty()) {
    ProgramSource source =
        programToPatch(line, {.interpreter = line.request.interpreter, .isTrusted = request.isTrusted});
    // It is measured in the Python that the program runs in.
    const std::string& first = source.program.words.front();
    const bool namesPython =
        std::filesystem::path(first).filename().string().starts_with("python") && !first.ends_with(".py");
    request.interpreter = line.estimates                               ? ""
                          : namesPython && request.interpreter.empty() ? first
                                                                       : source.program.python.program();
    const CodeChange change = tuneCode(source, request);
    printTrials(change.trials, change.summary);
    writeCodeChange(line, change);
    return;
  }
  const PipelineFile file(line);
  file.requireDocumentOutput();
  const Document document = overEpochs(runnableDocument(file), line);
  request.interpreter =
      line.estimates
          ? ""
          : pythonFor(document, {.interpreter = request.interpreter, .isTrusted = request.isTrusted}).interpreter;
  const TuneReport report = tune(document, file.environment->baseDirectory(), request);
  file.writeDocument(report.document);
  printTrials(report.trials, report.hasChanges() ? report.summary : report.headline() + ". " + report.summary);
}

CLI::App* addTuningCommand(CLI::App& app, const char* name, const char* help, const std::shared_ptr<TuningLine>& line,
                           void (*action)(const TuningLine&)) {
  CLI::App* command = app.add_subcommand(name, help)->callback([line, action] { action(*line); });
  addPipelineFileOptions(*withEpochs(command, *line), *line);
  command
      ->add_option("--ram-budget", line->request.ramBudget,
                   "Memory for buffers and caches, such as 4GB; else half of this machine's")
      ->transform(CLI::AsSizeValue(true).description(""));
  return command;
}

} // namespace

void declareTuningCommands(CLI::App& app) {
  const auto line = std::make_shared<TuningLine>();
  addTuningCommand(app, "advise", "List the changes that should help in TensorFlow", line, adviseCommand);
  CLI::App* command = addTuningCommand(app, "tune", "Try the changes, and keep those that help", line, tuneCommand);
  withForce(command, *line)->add_option("-o,--output", line->output, "The document to write");
  command->add_option("--patch", line->patch, "Write a diff of your own files, proved by running your program with it");
  command->add_option("--allow", line->allowed, "What may change: nothing (exact), the order, or also values slightly")
      ->check(CLI::IsMember({"exact", "order", "values"}));
  CLI::Option* python =
      command->add_option("--python", line->request.interpreter,
                          "Measure in this Python's TensorFlow; else in MILLRACE_PYTHON's, else estimate");
  command->add_flag("--estimate", line->estimates, "Do not start TensorFlow, even if MILLRACE_PYTHON is set")
      ->excludes(python);
  addTrustOption(*command, line->request.isTrusted);
  command->add_flag("--all", line->request.keepsAll, "Apply every allowed change, whether it helps or not");
  command->add_option("--seconds", line->request.seconds, "Start no change after this long; 60 if not given")
      ->check(CLI::PositiveNumber.description(""));
}

} // namespace millrace
