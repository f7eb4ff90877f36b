#include "app/cli/check_command.h"

#include "app/cli/patch_output.h"
#include "app/cli/pipeline_file.h"
#include "app/cli/verify_command.h"
#include "engine/audit/fixing.h"
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

struct CheckLine : CommandLine {
  bool fixes = false;
  std::optional<double> readingSeconds;
  PythonSettings python;
};

void printReport(const AuditReport& report, const Diagnostics& fixed, bool asJson) {
  if (!asJson) {
    for (const Diagnostic& mistake : fixed) {
      printLine(fmt::format("fixed: {} ({})", mistake.describe(), mistake.remedy.title));
    }
    for (const Finding& finding : report.findings) {
      printLine(fmt::format("{}{}: {}", finding.isRemark ? "remark, " : "", finding.mistake.kind, finding.describe()));
      for (const std::string& example : finding.examples) {
        printLine("    " + example);
      }
    }
    for (const std::string& note : report.notes) {
      printLine("note: " + note);
    }
    if (report.mistakes().empty()) {
      printLine(fixed.empty() ? "No mistake was found." : "No mistake is left.");
    }
    return;
  }
  using Json = nlohmann::ordered_json;
  Json json = {
      {"findings", Json::array()}, {"remarks", Json::array()}, {"notes", report.notes}, {"fixed", Json::array()}};
  for (const Finding& finding : report.findings) {
    json[finding.isRemark ? "remarks" : "findings"].push_back({{"kind", finding.mistake.kind},
                                                               {"stage", finding.mistake.stageName},
                                                               {"source", finding.source},
                                                               {"text", finding.mistake.text},
                                                               {"evidence", finding.evidence},
                                                               {"examples", finding.examples}});
  }
  for (const Diagnostic& mistake : fixed) {
    json["fixed"].push_back({{"kind", mistake.kind}, {"stage", mistake.stageName}, {"fix", mistake.remedy.title}});
  }
  printLine(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void fixInCode(const CheckLine& line, const AuditRequest& request) {
  const CodeChange change = fixCode(programToPatch(line, line.python), request);
  for (const Trial& fix : change.trials) {
    (line.asJson ? printToErrors : [](const std::string& text) { printLine(text); })(
        fmt::format("{}: {} ({})", fix.isKept ? "fixed" : "left", fix.outcome, fix.title));
  }
  if (line.asJson || !change.left.findings.empty() || change.trials.empty()) {
    printReport(change.left, {}, line.asJson);
  }
  writeCodeChange(line, change);
}

/// It fails if there is a mistake.
void checkPlan(const CheckLine& line, const Plan& plan, const Document& document, const Environment& environment,
               const AuditRequest& request, const Diagnostics& fixed = {}) {
  AuditReport report = audit(plan, environment, request);
  std::erase_if(report.findings, [&](const Finding& finding) { return isAcceptedIn(document, finding.mistake); });
  if (!line.fixes && report.mistakes().empty()) {
    plan.requireOutput();
  }
  if (plan.outputProblem) {
    report.notes.push_back("no data was read: " + plan.outputProblem->describe());
  }
  for (const auto& [id, reason] : plan.standIns) {
    printToErrors(
        fmt::format("warning: what stage \"{}\" does inside was not checked: {}", reason.stageName, reason.message));
  }
  printReport(report, fixed, line.asJson);
  if (!line.fixes && !report.mistakes().empty()) {
    throw CLI::RuntimeError(1);
  }
}

/// A script that the tracer refuses is captured if it is trusted. Else its text alone may show a mistake.
void checkScript(const CheckLine& line, const PipelineFile& file, AuditRequest request) {
  Plan plan;
  try {
    plan = file.planToCheck();
  } catch (const Error& error) {
    plan.outputProblem = error;
  }
  if (plan.outputProblem && plan.outputProblem->code == ErrorCode::Unimplemented && line.python.isTrusted) {
    const PatchedProgram program(programToPatch(line, line.python));
    Environment quiet(program.baseDirectory());
    const Document document = PatchedProgram::plain(program.original());
    plan = planWithStandIns(document, quiet);
    request.files = filesBehind(plan, {std::filesystem::current_path()});
    checkPlan(line, plan, document, quiet, request);
    return;
  }
  const std::filesystem::path script = line.file;
  request.files = filesBehind(plan, {std::filesystem::path(), script.parent_path()});
  if (request.files.empty()) {
    request.files.emplace(script.filename().string(), script);
  }
  checkPlan(line, plan, {}, *file.environment, request);
}

void checkCommand(const CheckLine& line) {
  AuditRequest request{{.workers = line.workers.value_or(1)}};
  request.seconds = line.readingSeconds.value_or(request.seconds);
  if (line.fixes && line.output.empty() && line.patch.empty()) {
    throw CLI::RequiredError("With --fix, --output or --patch");
  }
  if (!line.patch.empty()) {
    fixInCode(line, request);
    return;
  }
  const PipelineFile file(line);
  if (file.isScript() && !line.fixes) {
    checkScript(line, file, request);
    return;
  }
  const std::filesystem::path& base = file.environment->baseDirectory();
  Document document = file.document();
  Environment quiet(base);
  Plan plan = line.fixes ? planWithStandIns(document, quiet) : file.planToCheck();
  request.files =
      filesBehind(plan, {base / document.command().directory(), std::filesystem::path(line.file).parent_path()});
  Diagnostics fixed;
  if (line.fixes) {
    file.requireDocumentOutput();
    fixed = fixMistakes(document, base, request);
    plan = planWithStandIns(document, quiet);
    if (fixed.empty()) {
      // What could not be built was not checked, and must not pass for clean.
      file.planToCheck().requireOutput();
    }
    file.writeDocument(document);
  }
  checkPlan(line, plan, document, *file.environment, request, fixed);
}

} // namespace

void declareCheckCommand(CLI::App& app) {
  const auto line = std::make_shared<CheckLine>();
  CLI::App* command = app.add_subcommand("check", "List the mistakes that spoil training silently")->callback([line] {
    checkCommand(*line);
  });
  addPipelineFileOptions(*command, *line);
  command->add_flag("--json", line->asJson, "Print the findings as JSON");
  command->add_option("--workers", line->workers, "Check it as auto-sharding would split it for this many workers")
      ->check(CLI::PositiveNumber.description(""));
  command->add_option("--seconds", line->readingSeconds, "Read the data for at most this long; 5 by default")
      ->check(CLI::NonNegativeNumber.description(""));
  CLI::Option* fix = command->add_flag("--fix", line->fixes, "Make every safe fix");
  withForce(command, *line)->add_option("-o,--output", line->output, "The document to write")->needs(fix);
  command->add_option("--patch", line->patch, "Write the fixes as a diff of your own files")->needs(fix);
  addPythonOptions(*command, line->python);
}

} // namespace millrace
