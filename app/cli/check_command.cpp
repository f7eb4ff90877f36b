#include "app/cli/check_command.h"

#include "app/cli/patch_output.h"
#include "app/cli/pipeline_file.h"
#include "app/cli/verify_command.h"
#include "engine/checks/fixing.h"
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

struct CheckLine : CommandLine {
  bool fixes = false;
  PythonSettings python;
};

/// Every check reads the graph, so the evidence is the stage and what comes before it.
std::string evidenceOf(const Diagnostic& mistake, const Plan& plan) {
  const PlannedStage* planned = plan.findStage(mistake.stageId);
  std::vector<std::string> names;
  for (const Dataset* part = planned != nullptr ? planned->dataset.get() : nullptr; part != nullptr;
       part = part->inputs().empty() ? nullptr : &part->input()) {
    if (names.empty() || names.front() != part->identity().name) {
      names.insert(names.begin(), part->identity().name);
    }
  }
  return joined(names, " → ");
}

std::string sourceOf(const Diagnostic& mistake, const Plan& plan) {
  const PlannedStage* planned = plan.findStage(mistake.stageId);
  return planned != nullptr ? planned->source : "";
}

void printFindings(const Diagnostics& findings, const Diagnostics& fixed, const Plan& plan, bool asJson) {
  if (!asJson) {
    for (const Diagnostic& mistake : fixed) {
      printLine(fmt::format("fixed: {} ({})", mistake.describe(), mistake.remedy.title));
    }
    for (const Diagnostic& mistake : findings) {
      const std::string source = sourceOf(mistake, plan);
      printLine(fmt::format("{}: {}{}", mistake.kind, mistake.describe(),
                            source.empty() || mistake.position.file != nullptr ? "" : " (" + source + ")"));
    }
    if (findings.empty()) {
      printLine(fixed.empty() ? "No mistake was found." : "No mistake is left.");
    }
    return;
  }
  using Json = nlohmann::ordered_json;
  Json report = {{"findings", Json::array()}, {"fixed", Json::array()}};
  for (const Diagnostic& mistake : findings) {
    report["findings"].push_back({{"kind", mistake.kind},
                                  {"stage", mistake.stageName},
                                  {"source", sourceOf(mistake, plan)},
                                  {"text", mistake.text},
                                  {"evidence", evidenceOf(mistake, plan)}});
  }
  for (const Diagnostic& mistake : fixed) {
    report["fixed"].push_back({{"kind", mistake.kind}, {"stage", mistake.stageName}, {"fix", mistake.remedy.title}});
  }
  printLine(report.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void fixInCode(const CheckLine& line, const MistakeRequest& request) {
  const CodeChange change = fixCode(programToPatch(line, line.python), request);
  for (const Trial& fix : change.trials) {
    (line.asJson ? printToErrors : [](const std::string& text) { printLine(text); })(
        fmt::format("{}: {} ({})", fix.isKept ? "fixed" : "left", fix.outcome, fix.title));
  }
  Environment quiet(change.baseDirectory);
  const Plan plan = planWithStandIns(change.document, quiet);
  if (const Diagnostics findings = findMistakes(plan, quiet, request);
      line.asJson || !findings.empty() || change.trials.empty()) {
    printFindings(findings, {}, plan, line.asJson);
  }
  writeCodeChange(line, change);
}

void checkCommand(const CheckLine& line) {
  const MistakeRequest request{.workers = line.workers.value_or(1)};
  if (line.fixes && line.output.empty() && line.patch.empty()) {
    throw CLI::RequiredError("With --fix, --output or --patch");
  }
  if (!line.patch.empty()) {
    fixInCode(line, request);
    return;
  }
  const PipelineFile file(line);
  Diagnostics fixed;
  Plan plan;
  if (line.fixes) {
    file.requireDocumentOutput();
    Document document = file.document();
    const std::filesystem::path& base = file.environment->baseDirectory();
    fixed = fixMistakes(document, base, request);
    Environment quiet(base);
    plan = planWithStandIns(document, quiet);
    if (fixed.empty()) {
      // What could not be built was not checked, and must not pass for clean.
      file.planToCheck().requireOutput();
    }
    file.writeDocument(std::move(document));
  } else {
    plan = file.planToCheck();
  }
  const Diagnostics findings = findMistakes(plan, *file.environment, request);
  if (!line.fixes && findings.empty()) {
    plan.requireOutput();
  }
  for (const auto& [id, reason] : plan.standIns) {
    printToErrors(
        fmt::format("warning: what stage \"{}\" does inside was not checked: {}", reason.stageName, reason.message));
  }
  printFindings(findings, fixed, plan, line.asJson);
  if (!line.fixes && !findings.empty()) {
    throw CLI::RuntimeError(1);
  }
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
  CLI::Option* fix = command->add_flag("--fix", line->fixes, "Make every safe fix");
  withForce(command, *line)->add_option("-o,--output", line->output, "The document to write")->needs(fix);
  command->add_option("--patch", line->patch, "Write the fixes as a diff of your own files")->needs(fix);
  addPythonOptions(*command, line->python);
}

} // namespace millrace
