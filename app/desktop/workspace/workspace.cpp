#include "app/desktop/workspace/workspace.h"

#include "app/desktop/workspace/problem_entries.h"
#include "engine/document/remedies.h"
#include "widgets/common/plain_text.h"

namespace millrace {

Workspace::Workspace() {
  connect(&checks, &CheckController::checked, this, &Workspace::gatherProblems);
  connect(&audits, &AuditController::updated, this, &Workspace::gatherProblems);
  connect(&document, &OpenDocument::changed, this, [this] {
    if (audits.report()) {
      gatherProblems();
    }
  });
  connect(&profiles, &ProfileController::updated, this, &Workspace::gatherProblems);
  connect(&previews, &PreviewController::updated, this, &Workspace::gatherProblems);
  connect(&profiles, &ProfileController::started, this, [this] { repaired_.clear(); });
}

const ProblemEntry* Workspace::problemOf(const QString& stageId) const {
  const auto found = std::ranges::find_if(
      problems_, [&](const ProblemEntry& problem) { return problem.stageId == stageId && !problem.isWarning; });
  return found == problems_.end() ? nullptr : &*found;
}

void Workspace::applyFix(const ProblemEntry& problem) {
  const auto found = std::ranges::find(problems_, problem);
  if (found == problems_.end() || !checks.isCurrent()) {
    return;
  }
  const Diagnostic diagnostic = diagnostics_.at(found - problems_.begin());
  if (diagnostic.remedy.repair) {
    repairs_.offer(*diagnostic.remedy.repair, document.source().baseDirectory, [this, diagnostic] {
      repaired_.insert(diagnostic.text);
      checks.checkNow();
    });
  } else {
    document.edit(toQString(diagnostic.remedy.title), [&](Document& edited) { applyRemedy(edited, diagnostic); });
  }
}

void Workspace::accept(const ProblemEntry& problem) {
  if (const auto found = std::ranges::find(problems_, problem); found != problems_.end()) {
    const std::string mark = acceptanceOf(diagnostics_.at(found - problems_.begin()).kind);
    document.edit("Accept the finding", [&](Document& edited) {
      for (proto::Stage& stage : *edited.mutable_stages()) {
        if (toQString(stage.id()) == problem.stageId) {
          stage.set_comment(stage.comment() + (stage.comment().empty() ? "" : "\n") + mark);
        }
      }
    });
  }
}

std::vector<Finding> Workspace::findings() const {
  std::vector<Finding> all;
  if (const std::optional<AuditReport>& report = audits.report()) {
    all = report->findings;
  } else {
    for (const Diagnostic& mistake : checks.result().mistakes) {
      all.emplace_back(Finding{.mistake = mistake, .hasFigures = false}).mistake.remedy = {};
    }
  }
  std::erase_if(all, [&](const Finding& finding) { return isAcceptedIn(document.document(), finding.mistake); });
  return all;
}

void Workspace::gatherProblems() {
  std::vector<ProblemEntry> found;
  diagnostics_.clear();
  const auto entryOf = [&](const Diagnostic& diagnostic) { return problemEntryOf(diagnostic, document.document()); };
  const auto add = [&](ProblemEntry entry, const Diagnostic& diagnostic) {
    if (std::ranges::find(found, entry) == found.end()) {
      found.push_back(std::move(entry));
      diagnostics_.push_back(diagnostic);
    }
  };
  std::vector<Error> errors = checks.result().plan->problems;
  const bool runIsCurrent = profiles.profile() != nullptr && !profiles.isStale();
  for (const std::optional<Error>& error :
       {runIsCurrent ? profiles.profile()->error : std::nullopt, previews.error()}) {
    if (error) {
      errors.push_back(*error);
    }
  }
  // An empty canvas is a beginning, not a mistake.
  if (document.document().stages().empty()) {
    std::erase_if(errors, [](const Error& error) { return error.position.file == nullptr; });
  }
  for (const Error& error : errors) {
    Diagnostic diagnostic = Diagnostic::of(error);
    // Nothing is wrong with such a stage.
    if (error.message.starts_with(onlyPythonPrefix)) {
      diagnostic.severity = Severity::Warning;
      diagnostic.text = 'O' + error.message.substr(1) + ". To time it, set Engine to TensorFlow.";
    }
    add(entryOf(diagnostic), diagnostic);
  }
  const Diagnostics& mistakes = checks.result().mistakes;
  for (const Finding& finding : findings()) {
    add(problemEntryOf(finding, document.document()), finding.mistake);
  }
  for (const Diagnostic& warning : document.source().importWarnings) {
    add({.isWarning = true, .place = "Import", .message = toQString(warning.describe())}, warning);
  }
  Diagnostics runWarnings = runIsCurrent ? profiles.warnings() : Diagnostics();
  std::erase_if(runWarnings, [&](const Diagnostic& warning) { return repaired_.contains(warning.text); });
  for (const Diagnostics& warnings : {checks.result().warnings, previews.warnings(), runWarnings}) {
    for (const Diagnostic& warning : warnings) {
      // A run would say again, and less exactly, what checking has said.
      if (std::ranges::none_of(mistakes, [&](const Diagnostic& mistake) {
            return mistake.kind == warning.kind && mistake.stageId == warning.stageId;
          })) {
        add(entryOf(warning), warning);
      }
    }
  }
  if (found != problems_) {
    problems_ = std::move(found);
    emit problemsChanged();
  }
}

} // namespace millrace
