#include "app/desktop/inspector/python_panel.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/code_editor.h"
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTextBlock>

namespace millrace {

PythonPanel::PythonPanel(Workspace& workspace)
    : EmptyState(new CodeEditor("python")), workspace_(&workspace), code_(findChild<CodeEditor*>()) {
  code_->setAccessibleName("Exported Python");
  code_->setReadOnly(true);
  code_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  connect(&workspace.checks, &CheckController::checked, this, &PythonPanel::refresh);
  connect(code_, &QPlainTextEdit::cursorPositionChanged, this, &PythonPanel::chooseStageAtCursor);
  connect(&workspace.document, &OpenDocument::selectionChanged, this, [this] {
    markSelection();
    if (!isLinking_) {
      scrollToSelection();
    }
  });
}

void PythonPanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void PythonPanel::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    markSelection();
  }
  EmptyState::changeEvent(event);
}

void PythonPanel::refresh() {
  if (!isVisible() || !workspace_->checks.isCurrent()) {
    return;
  }
  job_.start(
      [this, document = workspace_->document.document(), plan = workspace_->checks.result().plan,
       base = workspace_->document.source().baseDirectory](const std::stop_token& /*stop*/) {
        return
            [this, listing = listPython(document, *plan, base, base, {.usesService = true})] { showListing(listing); };
      },
      [this](const Error& error) { showMessage("Nothing to export yet", toQString(error.describe())); });
}

void PythonPanel::showListing(const PythonListing& listing) {
  const QScopedValueRollback linking(isLinking_, true);
  listing_ = listing;
  code_->setCode(toQString(listing.text));
  showContent();
  markSelection();
  scrollToSelection();
}

void PythonPanel::markSelection() {
  QTextCharFormat format;
  format.setBackground(blended(theme().well, theme().accent, 0.14F));
  format.setProperty(QTextFormat::FullWidthSelection, true);
  QList<QTextEdit::ExtraSelection> marks;
  for (const QString& id : workspace_->document.selection()) {
    for (const LineRange& range : listing_.stageLines[id.toStdString()]) {
      for (int line = range.first; line <= range.last; ++line) {
        marks.append({QTextCursor(code_->document()->findBlockByNumber(line - 1)), format});
      }
    }
  }
  code_->setExtraSelections(marks);
}

void PythonPanel::scrollToSelection() {
  const std::vector<LineRange>& ranges = listing_.stageLines[workspace_->document.selection().value(0).toStdString()];
  QScrollBar* bar = code_->verticalScrollBar();
  if (!ranges.empty() && (ranges[0].first <= bar->value() || ranges[0].last > bar->value() + bar->pageStep())) {
    bar->setValue(ranges[0].first - 1 - bar->pageStep() / 3);
  }
}

void PythonPanel::chooseStageAtCursor() {
  if (isLinking_ || !code_->hasFocus() || code_->textCursor().hasSelection()) {
    return;
  }
  const int line = code_->textCursor().blockNumber() + 1;
  QStringList owners;
  for (const auto& [id, ranges] : listing_.stageLines) {
    if (std::any_of(ranges.begin(), ranges.end(),
                    [&](const LineRange& range) { return range.first <= line && line <= range.last; })) {
      owners << toQString(id);
    }
  }
  // Stages may share a function, and the selected one then stays.
  if (!owners.isEmpty() && !owners.contains(workspace_->document.selection().value(0))) {
    const QScopedValueRollback linking(isLinking_, true);
    emit stageChosen(owners.front());
  }
}

} // namespace millrace
