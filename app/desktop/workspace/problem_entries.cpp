#include "app/desktop/workspace/problem_entries.h"

#include "engine/document/remedies.h"
#include "engine/pipeline/plan.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

QString argumentAtFault(const Diagnostic& diagnostic, const proto::Stage& stage) {
  return toQString(diagnostic.argument.empty() && stage.arguments_size() == 1 ? stage.arguments(0).name()
                                                                              : diagnostic.argument);
}

} // namespace

ProblemEntry problemEntryOf(const Diagnostic& diagnostic, const Document& document) {
  const bool isError = diagnostic.severity == Severity::Error;
  ProblemEntry entry{.isWarning = !isError,
                     .code = isError ? toQString(diagnostic.kind) : QString(),
                     .message = toQString(diagnostic.text)};
  if (isError && diagnostic.origin.file != nullptr) {
    entry.message += " (" + toQString(diagnostic.origin.toString()) + ')';
  }
  if (diagnostic.remedy.repair || canApplyRemedy(document, diagnostic)) {
    entry.fixTitle = toQString(diagnostic.remedy.title);
  }
  const std::string source = diagnostic.position.file != nullptr ? *diagnostic.position.file : "";
  QStringList place = {toQString(diagnostic.stageName)};
  // A named stage inside a function is not on the canvas, but the argument that holds it is.
  for (const proto::Stage& stage : document.stages()) {
    const auto holder = std::ranges::find_if(stage.arguments(), [&](const proto::Argument& argument) {
      return sourceNameOf(stage, argument.name()) == source;
    });
    const bool holdsSource = holder != stage.arguments().end();
    if (stage.id() == diagnostic.stageId || (holdsSource && entry.stageId.isEmpty())) {
      entry.stageId = toQString(stage.id());
      entry.argument = holdsSource                 ? toQString(holder->name())
                       : source.empty() && isError ? argumentAtFault(diagnostic, stage)
                                                   : QString();
      place =
          QStringList{toQString(stage.name()), entry.argument.isEmpty() ? toQString(stage.source()) : entry.argument};
    }
  }
  entry.isInDefinitions = source == definitionsSourceName;
  if (entry.isInDefinitions) {
    place << "Definitions";
  }
  if (entry.isInDefinitions || (!entry.argument.isEmpty() && !source.empty())) {
    entry.line = diagnostic.position.line;
    entry.column = diagnostic.position.column;
    place << QString("line %1").arg(entry.line);
  }
  place.removeAll(QString());
  entry.place = place.isEmpty() ? "Pipeline" : place.join(" · ");
  return entry;
}

ProblemEntry problemEntryOf(const Finding& finding, const Document& document) {
  const auto asSentence = [](const QString& text) { return text.left(1).toUpper() + text.mid(1) + '.'; };
  ProblemEntry entry = problemEntryOf(finding.mistake, document);
  entry.message = asSentence(entry.message);
  if (finding.hasFigures) {
    entry.message += "\nEvidence: " + toQString(finding.evidence) + '.';
  }
  for (const std::string& example : finding.examples) {
    entry.message += "\n• " + toQString(example);
  }
  entry.place = entry.stageId.isEmpty() && !finding.source.empty() ? toQString(finding.source) : entry.place;
  entry.isRemark = finding.isRemark;
  entry.canAccept = !entry.stageId.isEmpty();
  return entry;
}

} // namespace millrace
