#include "widgets/advice/diff_view.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/python_highlighter.h"
#include <QEvent>
#include <QTextBlock>

namespace millrace {

DiffView::DiffView(const QString& accessibleName) {
  new PythonHighlighter(document());
  setObjectName("codeDiff");
  setAccessibleName(accessibleName);
  setReadOnly(true);
  setFont(codeFont());
  setLineWrapMode(QPlainTextEdit::NoWrap);
}

void DiffView::setLines(std::vector<DiffLine> lines) {
  lines_ = std::move(lines);
  static constexpr std::array signs = {"  ", "− ", "+ ", "  ⋯ "};
  QStringList text;
  for (const DiffLine& line : lines_) {
    text << signs.at(static_cast<std::size_t>(line.kind)) + toQString(line.text);
  }
  setPlainText(text.join('\n'));
  markLines();
}

void DiffView::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    markLines();
    document()->findChild<PythonHighlighter*>()->rehighlight();
  }
  QPlainTextEdit::changeEvent(event);
}

void DiffView::markLines() {
  QList<QTextEdit::ExtraSelection> marks;
  for (int number = 0; const DiffLine& line : lines_) {
    const QTextBlock block = document()->findBlockByNumber(number++);
    if (line.kind == DiffLine::Kind::Added || line.kind == DiffLine::Kind::Removed) {
      QTextCharFormat format;
      format.setBackground(
          blended(theme().well, line.kind == DiffLine::Kind::Added ? theme().good : theme().error, 0.16F));
      format.setProperty(QTextFormat::FullWidthSelection, true);
      marks.append({QTextCursor(block), format});
    }
  }
  setExtraSelections(marks);
}

} // namespace millrace
