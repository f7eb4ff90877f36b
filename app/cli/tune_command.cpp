#include "app/cli/tune_command.h"

#include "app/cli/pipeline_file.h"
#include "app/cli/verify_command.h"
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

void adviseCommand(const TuningLine& line) {
  const PipelineFile file(line);
  const std::vector<Advice> advice = advise(file.isScript() ? runnableDocument(file) : file.document(),
                                            file.environment->baseDirectory(), {line.request.ramBudget});
  for (const Advice& item : advice) {
    printLine(fmt::format("{}: {} ({})\n  {}", item.title, item.gainText, fidelityText(item.fidelity), item.evidence));
  }
  printLine(advice.empty() ? "No single change is expected to help."
                           : "The gains are estimates. `tune` tries the changes.");
}

void tuneCommand(const TuningLine& line) {
  const PipelineFile file(line);
  file.requireDocumentOutput();
  TuneRequest request = line.request;
  request.allowed = line.allowed == "values"  ? Fidelity::Values
                    : line.allowed == "order" ? Fidelity::Order
                                              : Fidelity::Exact;
  request.interpreter = line.estimates ? "" : request.interpreter;
  if (isatty(STDERR_FILENO) != 0) {
    request.onProgress = [](const std::string& activity, const std::vector<Trial>&) { printToErrors(activity + "…"); };
  }
  const TuneReport report = tune(runnableDocument(file), file.environment->baseDirectory(), request);
  file.writeDocument(report.document);
  for (const Trial& trial : report.trials) {
    printLine(fmt::format("{} {} ({}): {}", trial.isKept ? "kept:" : "left:", trial.title, fidelityText(trial.fidelity),
                          trial.outcome));
  }
  printLine(report.summary);
}

CLI::App* addTuningCommand(CLI::App& app, const char* name, const char* help, const std::shared_ptr<TuningLine>& line,
                           void (*action)(const TuningLine&)) {
  CLI::App* command = app.add_subcommand(name, help)->callback([line, action] { action(*line); });
  addPipelineFileOptions(*command, *line);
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
  withForce(command, *line)->add_option("-o,--output", line->output, "The document to write")->required();
  command->add_option("--allow", line->allowed, "What may change: nothing (exact), the order, or also values slightly")
      ->check(CLI::IsMember({"exact", "order", "values"}));
  CLI::Option* python =
      command->add_option("--python", line->request.interpreter,
                          "Measure in this Python's TensorFlow; else in MILLRACE_PYTHON's, else estimate");
  command->add_flag("--estimate", line->estimates, "Do not start TensorFlow, even if MILLRACE_PYTHON is set")
      ->excludes(python);
  addTrustOption(*command, line->request.isTrusted);
  command->add_flag("--all", line->request.keepsAll, "Apply every allowed change, whether it helps or not");
  command->add_option("--seconds", line->request.seconds, "Start no change after this long; 40 if not given")
      ->check(CLI::PositiveNumber.description(""));
}

} // namespace millrace
