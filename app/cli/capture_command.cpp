#include "app/cli/capture_command.h"

#include "app/cli/pipeline_file.h"
#include "engine/capture/project_capture.h"
#include "engine/io/atomic_file.h"
#include <CLI/CLI.hpp>

namespace millrace {

namespace {

struct CaptureLine : CommandLine {
  CaptureRequest request;
  std::string profile;
};

void requireOutputs(const CaptureLine& line) {
  if (asciiLower(line.output).ends_with(".py") || asciiLower(line.output).ends_with(".ipynb")) {
    invalid("{} would be taken for a program; give the document a name that ends in .millrace", line.output);
  }
  if (!line.profile.empty() && (asciiLower(line.profile).ends_with(".py") ||
                                asciiLower(line.profile).ends_with(".millrace") || line.profile == line.output)) {
    invalid("{} would be taken for a pipeline; give the profile a name that ends in .millprof", line.profile);
  }
  requireReplaceable(line, line.output, OutputKind::WrittenDocument);
  requireReplaceable(line, line.profile, OutputKind::Profile);
}

void captureCommand(const CaptureLine& line) {
  requireOutputs(line);
  CaptureRequest request = line.request;
  request.documentPath = line.output;
  request.wantsProfile = !line.profile.empty();
  request.program.directory = std::filesystem::current_path();
  request.program.onOutput = [](std::string_view text) { fmt::print(stderr, "{}", text); };
  request.pathMappings = pathMappingsOf(line, request.program.directory);
  const CapturedProject captured = captureProject(request);
  writeFileAtomically(line.output, withChecksumLine(printDocument(captured.document)));
  if (captured.run) {
    saveProfile(*captured.run, line.profile);
  }
  for (const std::string& finding : captured.findings) {
    printLine(finding);
  }
  if (!captured.difference.empty()) {
    fail(ErrorCode::FailedPrecondition, "on the built-in engine, {}; use the document only with --engine tensorflow",
         captured.difference);
  }
}

} // namespace

void declareCaptureCommand(CLI::App& app) {
  const auto line = std::make_shared<CaptureLine>();
  CLI::App* command =
      app.add_subcommand("capture", "Run a training command until it would train, and write its datasets as a document")
          ->callback([line] { captureCommand(*line); });
  command
      ->add_option("COMMAND", line->request.program.words,
                   "After --, such as python train.py --epochs 3; or a notebook")
      ->required();
  withForce(command, *line)->add_option("-o,--output", line->output, "The document to write")->required();
  command->add_option("--profile", line->profile, "Also profile the training data in TensorFlow, and save that here");
  command
      ->add_option("--steps", line->request.steps,
                   "Let this many real steps run, to measure the step and the wait for input")
      ->check(CLI::Range(0, 1'000'000).description(""));
  command->add_option("--python", line->request.program.python.interpreter,
                      "The Python for a command that names none; else MILLRACE_PYTHON, else python3");
  addPathMappingOption(*command, *line);
}

} // namespace millrace
