#include "engine/patching/code_changes.h"

#include "engine/audit/fixing.h"
#include "engine/capture/project_capture.h"
#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/patching/proof.h"
#include "engine/tensorflow/unvetted_code.h"

namespace millrace {

namespace {

void requireTrust(const Program& program) {
  if (!program.python.isTrusted) {
    fail(ErrorCode::PermissionDenied, "a patch is proved by running your program, which is: {}; {}",
         commandText(program.words), program.python.howToTrust);
  }
}

bool runsInTracer(const Script& script, const std::filesystem::path& folder, const std::stop_token& stop) {
  try {
    Environment quiet(folder);
    return planScript(script, quiet, stop).output != nullptr;
  } catch (const Error&) {
    checkStop(stop);
    return false;
  }
}

} // namespace

ProgramSource sourceOfFile(const std::filesystem::path& file, const std::filesystem::path& workingDirectory,
                           const PythonSettings& python) {
  const std::string name =
      std::filesystem::absolute(file).lexically_normal().lexically_proximate(workingDirectory).string();
  const Script script{readTextFile(file), name};
  ProgramSource source{{{name}, workingDirectory, python}};
  if (file.extension() != ".ipynb" && runsInTracer(script, workingDirectory, python.stop)) {
    source.script = name;
  } else {
    requireTrust(source.program);
  }
  return source;
}

ProgramSource sourceOfDocument(const Document& document, const std::filesystem::path& baseDirectory,
                               const PythonSettings& python) {
  if (!document.has_command()) {
    invalid("this document was not captured, so it has no program to patch; give the script itself, or capture its "
            "command");
  }
  if (!document.path_mappings().empty()) {
    unsupported(
        "a patch is proved by running the program, and this document's data is elsewhere; capture it on the sample");
  }
  ProgramSource source{programOf(document, baseDirectory, python)};
  std::string& first = source.program.words.at(0);
  if (std::error_code ignored;
      first.starts_with('/') && first.find("python") != std::string::npos && !std::filesystem::exists(first, ignored)) {
    // It was captured on another machine.
    first = python.program();
  }
  requireTrust(source.program);
  return source;
}

CodeChange tuneCode(const ProgramSource& source, TuneRequest request) {
  if (!source.script.empty() && !source.program.python.isTrusted) {
    const Script script{readTextFile(source.program.directory / source.script), source.script};
    if (const UnvettedCode code = findUnvettedCode(script, source.program.directory); !code.isEmpty()) {
      fail(ErrorCode::PermissionDenied, "a patch is proved by running your script, which holds {}; {}", code.describe(),
           source.program.python.howToTrust);
    }
  }
  const auto announce = [&](const std::string& activity, const std::vector<Trial>& trials) {
    if (request.onProgress) {
      request.onProgress(activity, trials);
    }
  };
  announce("Reading your program", {});
  PatchedProgram program(source);
  request.code = program.writing();
  // The program itself may be run, so its functions may too.
  request.isTrusted = true;
  const TuneReport report = tune(program.original(), program.baseDirectory(), request);
  CodeChange change{program.patchFor(report.document), PatchedProgram::plain(report.document), program.baseDirectory(),
                    report.trials, report.hasChanges() ? report.summary : report.headline() + ". " + report.summary};
  if (report.hasChanges()) {
    announce("Running your program without and with the patch", report.trials);
    const Fidelity loosest = std::ranges::max(report.trials, {}, [](const Trial& trial) {
                               return std::pair(trial.isKept, trial.fidelity);
                             }).fidelity;
    const bool mustGain = !request.keepsAll && std::ranges::any_of(report.trials, [](const Trial& trial) {
      return trial.isKept && trial.rateAfter > 1.05 * trial.rateBefore;
    });
    change.summary += "\n" + provePatch(program, report.document, loosest, mustGain);
  }
  return change;
}

CodeChange fixCode(const ProgramSource& source, AuditRequest request) {
  PatchedProgram program(source);
  Document document = program.original();
  CodeChange change{.baseDirectory = program.baseDirectory()};
  const auto write = [&](const Document& before, Document& changed, const Diagnostic& mistake) {
    try {
      changed = program.writing().rebuild(before, changed);
      return true;
    } catch (const Error& error) {
      checkStop(request.graph.stop);
      const proto::Stage* stage = findDocumentStage(before, mistake.stageId);
      change.trials.push_back(
          {.title = mistake.remedy.title,
           .outcome = fmt::format("for you to make at {}, since {}", stage != nullptr ? stage->source() : "the dataset",
                                  error.message)});
      return false;
    }
  };
  Environment quiet(program.baseDirectory());
  request.files = filesBehind(planWithStandIns(document, quiet, request.graph.stop), {source.program.directory});
  const Diagnostics fixed = fixMistakes(document, program.baseDirectory(), request, write);
  for (const Diagnostic& mistake : fixed) {
    change.trials.push_back({.title = mistake.remedy.title, .isKept = true, .outcome = mistake.describe()});
  }
  change.patch = program.patchFor(document);
  change.document = PatchedProgram::plain(std::move(document));
  change.left = audit(planWithStandIns(change.document, quiet, request.graph.stop), quiet, request);
  change.summary = fixed.empty() ? "There is no fix to write."
                                 : "With the patch, your program builds the fixed stages, and has no new mistake.";
  return change;
}

} // namespace millrace
