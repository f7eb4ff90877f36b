#include "app/cli/verify_command.h"

#include "app/cli/pipeline_file.h"
#include "app/cli/progress_line.h"
#include "engine/capture/project_capture.h"
#include "engine/tensorflow/verify.h"
#include <CLI/CLI.hpp>

namespace millrace {

namespace {

void verifyCommand(const CommandLine& line, VerifyRequest request) {
  const PipelineFile file(line);
  const Document document = file.document();
  if (file.planQuietly(document).outputProblem) {
    // This names the script's own line.
    file.plan().requireOutput();
  }
  if (file.isScript()) {
    request.script = file.script();
    request.isScriptTrusted = request.python.isTrusted;
  }
  request.python = pythonFor(document, request.python);
  const ProgressLine progress;
  request.onProgress = [&](const std::string& text) { progress.show(text); };
  const Verification result = verifyExport(document, file.environment->baseDirectory(), request);
  progress.erase();
  printLine(result.headline());
  for (const std::string& finding : result.findings) {
    printLine(finding);
  }
  if (!result.agrees()) {
    Error error(ErrorCode::FailedPrecondition, result.difference);
    error.stageName = result.stageName;
    throw Error(error);
  }
}

} // namespace

void addPythonOptions(CLI::App& command, PythonSettings& python) {
  command.add_option("--python", python.interpreter,
                     "The Python that has TensorFlow; else MILLRACE_PYTHON, else python3");
  command
      .add_option("--timeout", python.patienceSeconds,
                  "Give TensorFlow up after this many seconds of silence; 120 if not given")
      ->check(CLI::Range(1e-3, 1e9).description(""));
  addTrustOption(command, python.isTrusted);
}

void addTrustOption(CLI::App& command, bool& isTrusted) {
  command.add_flag("--trust", isTrusted, "Let real Python run code that Millrace has not found harmless");
}

void declareVerifyCommand(CLI::App& app) {
  const auto line = std::make_shared<CommandLine>();
  const auto request = std::make_shared<VerifyRequest>();
  CLI::App* command =
      app.add_subcommand("verify", "Run the export and the script in TensorFlow, and compare their elements")
          ->callback([line, request] { verifyCommand(*line, *request); });
  addPipelineFileOptions(*command, *line);
  command->add_option("--limit", request->limit, "Compare at most this many elements; 100 if not given")
      ->check(CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""));
  addPythonOptions(*command, request->python);
}

} // namespace millrace
