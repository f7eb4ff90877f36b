#include "app/desktop/workspace.h"

#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

ProblemEntry problemEntryOf(const Error& error, const Document& document) {
  ProblemEntry entry{.code = toQString(errorCodeName(error.code)), .message = toQString(error.detail())};
  const std::string source = error.position.file != nullptr ? *error.position.file : "";
  QStringList place;
  // A named stage inside a function is not on the canvas, but the argument that holds it is.
  for (const proto::Stage& stage : document.stages()) {
    const auto holder =
        std::find_if(stage.arguments().begin(), stage.arguments().end(),
                     [&](const proto::Argument& argument) { return sourceNameOf(stage, argument.name()) == source; });
    const bool holdsSource = holder != stage.arguments().end();
    if (stage.id() == error.stageId || (holdsSource && entry.stageId.isEmpty())) {
      entry.stageId = toQString(stage.id());
      entry.argument = holdsSource ? toQString(holder->name()) : QString();
      place = QStringList{toQString(stage.name()), entry.argument};
    }
  }
  entry.isInDefinitions = source == definitionsSourceName;
  if (entry.isInDefinitions) {
    place << "Definitions";
  }
  if (entry.isInDefinitions || !entry.argument.isEmpty()) {
    entry.line = error.position.line;
    place << QString("line %1").arg(entry.line);
  }
  place.removeAll(QString());
  entry.place = place.isEmpty() ? "Pipeline" : place.join(" · ");
  return entry;
}

} // namespace

Workspace::Workspace() {
  connect(&checks, &CheckController::checked, this, &Workspace::gatherProblems);
  connect(&profiles, &ProfileController::updated, this, &Workspace::gatherProblems);
  connect(&previews, &PreviewController::updated, this, &Workspace::gatherProblems);
}

const ProblemEntry* Workspace::problemOf(const QString& stageId) const {
  const auto found = std::find_if(problems_.begin(), problems_.end(),
                                  [&](const ProblemEntry& problem) { return problem.stageId == stageId; });
  return found == problems_.end() ? nullptr : &*found;
}

void Workspace::gatherProblems() {
  std::vector<ProblemEntry> found;
  const auto add = [&](const ProblemEntry& entry) {
    if (std::find(found.begin(), found.end(), entry) == found.end()) {
      found.push_back(entry);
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
    add(problemEntryOf(error, document.document()));
  }
  const auto addWarnings = [&](const QString& place, const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      add({.isWarning = true, .place = place, .message = toQString(warning)});
    }
  };
  addWarnings("Import", document.source().importWarnings);
  addWarnings("Pipeline", checks.result().warnings);
  if (runIsCurrent) {
    addWarnings("Pipeline", profiles.warnings());
  }
  if (found != problems_) {
    problems_ = std::move(found);
    emit problemsChanged();
  }
}

} // namespace millrace
