#include "app/desktop/workspace/workspace.h"

#include "engine/formats/text_repair.h"
#include "engine/stages/registry.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QApplication>
#include <QRegularExpression>

namespace millrace {

namespace {

/// The argument that a message without a position speaks of first, if any.
QString argumentNamedIn(const QString& message, const proto::Stage& stage) {
  static const QRegularExpression word(R"(\w+)");
  const StageDescriptor* descriptor = findStage(stage.op());
  for (const QRegularExpressionMatch& match : word.globalMatch(message)) {
    const std::string name = match.captured().toStdString();
    if (findArgument(stage, name) != nullptr || (descriptor != nullptr && descriptor->findParameter(name) != nullptr)) {
      return match.captured();
    }
  }
  return stage.arguments_size() == 1 ? toQString(stage.arguments(0).name()) : QString();
}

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
      entry.argument = holdsSource      ? toQString(holder->name())
                       : source.empty() ? argumentNamedIn(entry.message, stage)
                                        : QString();
      place = QStringList{toQString(stage.name()), entry.argument};
    }
  }
  entry.isInDefinitions = source == definitionsSourceName;
  if (entry.isInDefinitions) {
    place << "Definitions";
  }
  if (entry.isInDefinitions || (!entry.argument.isEmpty() && !source.empty())) {
    entry.line = error.position.line;
    entry.column = error.position.column;
    place << QString("line %1").arg(entry.line);
  }
  place.removeAll(QString());
  entry.place = place.isEmpty() ? "Pipeline" : place.join(" · ");
  return entry;
}

/// A warning is plain text, which starts with its stage or its position, or else may quote a stage's name.
ProblemEntry warningEntryOf(const std::string& warning, const Document& document) {
  static const QRegularExpression lead(R"re(^(?:(?:stage )?"(.+?)"(: )?)?(?:(\S+):(\d+):(\d+): )?)re");
  const QString text = toQString(warning);
  const QRegularExpressionMatch match = lead.match(text);
  Error located(ErrorCode::InvalidArgument,
                (match.hasCaptured(2) ? text.mid(match.capturedEnd(2)) : text).toStdString());
  for (const proto::Stage& stage : document.stages()) {
    if (match.hasCaptured(1) && toQString(stage.name()) == match.captured(1)) {
      located.stageId = stage.id();
    }
  }
  if (match.hasCaptured(3)) {
    located.position = {intern(match.captured(3).toStdString()), match.captured(4).toInt(), match.captured(5).toInt()};
  }
  if (located.stageId.empty()) {
    located.message = warning;
  }
  ProblemEntry entry = problemEntryOf(located, document);
  entry.isWarning = true;
  entry.code.clear();
  return entry;
}

} // namespace

Workspace::Workspace() {
  connect(&checks, &CheckController::checked, this, &Workspace::gatherProblems);
  connect(&profiles, &ProfileController::updated, this, &Workspace::gatherProblems);
  connect(&previews, &PreviewController::updated, this, &Workspace::gatherProblems);
  connect(&profiles, &ProfileController::started, this, [this] { repaired_.clear(); });
}

const ProblemEntry* Workspace::problemOf(const QString& stageId) const { return findProblem(stageId, false); }
const ProblemEntry* Workspace::warningOf(const QString& stageId) const { return findProblem(stageId, true); }

const ProblemEntry* Workspace::findProblem(const QString& stageId, bool isWarning) const {
  const auto found = std::find_if(problems_.begin(), problems_.end(), [&](const ProblemEntry& problem) {
    return problem.stageId == stageId && problem.isWarning == isWarning;
  });
  return found == problems_.end() ? nullptr : &*found;
}

void Workspace::applyFix(const ProblemEntry& problem) {
  const auto found = std::ranges::find(problems_, problem);
  if (found != problems_.end() && checks.isCurrent()) {
    const Fix fix = fixes_.at(found - problems_.begin());
    if (fix.apply) {
      document.edit(toQString(fix.title), fix.apply);
    } else {
      repairFile(ProblemEntry(problem));
    }
  }
}

void Workspace::repairFile(const ProblemEntry& problem) {
  const std::optional<TextRepair> repair = repairForWarning(problem.message.toStdString());
  if (!repair) {
    return;
  }
  const std::filesystem::path file = (document.source().baseDirectory / repair->path).lexically_normal();
  const QString removed = repair->kind == TextRepair::Kind::ByteOrderMark ? "its byte order mark" : "its blank lines";
  if (askUser(QApplication::activeWindow(),
              "Rewrite " + toQString(file.filename().string()) + " without " + removed + '?',
              toQString(file.string()) + " keeps every other byte. Undo does not cover this.",
              {QMessageBox::Cancel, QMessageBox::Yes}) != QMessageBox::Yes) {
    return;
  }
  repairing_.start(
      [this, file, kind = repair->kind, message = problem.message](const std::stop_token&) {
        repairTextFile(file, kind);
        return [this, message] {
          repaired_ << message;
          checks.checkNow();
        };
      },
      [](const Error& error) {
        showMessageBox(QApplication::activeWindow(), "The file was not changed", toQString(error.describe()));
      });
}

void Workspace::gatherProblems() {
  std::vector<ProblemEntry> found;
  fixes_.clear();
  const auto add = [&](ProblemEntry entry, const Fix& fix = {}) {
    entry.fixTitle = toQString(fix.title);
    if (std::find(found.begin(), found.end(), entry) == found.end()) {
      found.push_back(std::move(entry));
      fixes_.push_back(fix);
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
    const proto::Stage* stage = findDocumentStage(document.document(), error.stageId);
    add(problemEntryOf(error, document.document()), stage != nullptr ? fixForRunWarning(error.message, *stage) : Fix());
  }
  std::set<std::string> unfilledCaches;
  for (const Mistake& mistake : checks.result().mistakes) {
    const bool isDrawn = findDocumentStage(document.document(), mistake.stageId) != nullptr;
    QString message = toQString(mistake.text) + '.';
    message[0] = message[0].toUpper();
    add({.isWarning = true,
         .place = toQString(mistake.stageName),
         .message = message,
         .stageId = isDrawn ? toQString(mistake.stageId) : QString()},
        mistake.fix);
    if (mistake.kind == "cache_never_filled") {
      unfilledCaches.insert(mistake.stageId);
    }
  }
  for (const std::string& warning : document.source().importWarnings) {
    add({.isWarning = true, .place = "Import", .message = toQString(warning)});
  }
  std::vector<std::string> runWarnings = runIsCurrent ? profiles.warnings() : std::vector<std::string>();
  std::erase_if(runWarnings, [&](const std::string& warning) {
    return std::ranges::any_of(repaired_, [&](const QString& message) { return toQString(warning).endsWith(message); });
  });
  for (const std::vector<std::string>& warnings : {checks.result().warnings, previews.warnings(), runWarnings}) {
    for (const std::string& warning : warnings) {
      const ProblemEntry entry = warningEntryOf(warning, document.document());
      const proto::Stage* stage = findDocumentStage(document.document(), entry.stageId.toStdString());
      if (repairForWarning(warning)) {
        add(entry, {"Repair the file…"});
      } else if (stage == nullptr || !unfilledCaches.contains(stage->id())) {
        // Otherwise a run would say again, and less exactly, what checking has said.
        add(entry, stage != nullptr ? fixForRunWarning(warning, *stage) : Fix());
      }
    }
  }
  if (found != problems_) {
    problems_ = std::move(found);
    emit problemsChanged();
  }
}

} // namespace millrace
