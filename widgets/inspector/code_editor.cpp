#include "widgets/inspector/code_editor.h"

#include "widgets/common/theme.h"
#include "widgets/inspector/python_highlighter.h"
#include <QPainter>
#include <QScrollBar>
#include <QTextBlock>

namespace millrace {

namespace {

constexpr int indentWidth = 4;

int indentOf(const QString& line) {
  return static_cast<int>(std::find_if(line.begin(), line.end(), [](QChar c) { return c != ' '; }) - line.begin());
}

} // namespace

CodeEditor::CodeEditor(const QString& name) : gutter_(new QWidget(this)) {
  setObjectName(name);
  setFont(codeFont());
  setUndoRedoEnabled(false);
  setLineWrapMode(QPlainTextEdit::NoWrap);
  setTabStopDistance(indentWidth * fontMetrics().horizontalAdvance(' '));
  new PythonHighlighter(document());
  gutter_->installEventFilter(this);
  connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
  connect(this, &QPlainTextEdit::blockCountChanged, this, &CodeEditor::layOutAroundText);
  connect(this, &QPlainTextEdit::textChanged, this, &CodeEditor::reportEdit);
}

void CodeEditor::reportEdit() {
  if (toPlainText() != shownCode_) {
    code_ = shownCode_ = toPlainText();
    emit codeEdited(QString(code_), std::exchange(isTyping_, true));
  }
}

void CodeEditor::setCode(const QString& code) {
  if (code == code_) {
    return;
  }
  const int position = textCursor().position();
  const int scroll = verticalScrollBar()->value();
  {
    const QSignalBlocker quiet(this);
    setPlainText(code);
  }
  code_ = code;
  shownCode_ = toPlainText();
  isTyping_ = false;
  QTextCursor cursor = textCursor();
  cursor.setPosition(std::min(position, document()->characterCount() - 1));
  setTextCursor(cursor);
  verticalScrollBar()->setValue(scroll);
  layOutAroundText();
}

void CodeEditor::setErrorLine(int line) {
  errorLine_ = std::min(line, blockCount());
  QList<QTextEdit::ExtraSelection> marks;
  if (errorLine_ > 0) {
    QTextEdit::ExtraSelection mark{QTextCursor(document()->findBlockByNumber(errorLine_ - 1)), {}};
    mark.cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
    mark.format.setBackground(blended(theme().well, theme().error, 0.25F));
    marks << mark;
  }
  setExtraSelections(marks);
  gutter_->update();
}

void CodeEditor::goToLine(int line) {
  setTextCursor(QTextCursor(document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1)));
  setFocus();
}

void CodeEditor::growWithText() {
  setFont(codeFont(11));
  growsWithText_ = true;
  layOutAroundText();
}

bool CodeEditor::event(QEvent* event) {
  if (event->type() == QEvent::FocusOut) {
    isTyping_ = false;
  }
  if (event->type() == QEvent::ShortcutOverride) {
    const auto* key = static_cast<QKeyEvent*>(event);
    if (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo) ||
        key->keyCombination() == (Qt::CTRL | Qt::Key_E)) {
      event->ignore();
      return false;
    }
  }
  return QPlainTextEdit::event(event);
}

void CodeEditor::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (isReadOnly() || event->modifiers().testFlag(Qt::ControlModifier)) {
    QPlainTextEdit::keyPressEvent(event);
  } else if (key == Qt::Key_Return || key == Qt::Key_Enter) {
    breakLine();
  } else if (key == Qt::Key_Tab || key == Qt::Key_Backtab) {
    shiftLines(key == Qt::Key_Tab);
  } else if (key == Qt::Key_Escape) {
    setTabChangesFocus(true);
    focusNextChild();
    setTabChangesFocus(false);
  } else {
    isTyping_ = isTyping_ && key != Qt::Key_Up && key != Qt::Key_Down;
    QPlainTextEdit::keyPressEvent(event);
  }
}

void CodeEditor::mousePressEvent(QMouseEvent* event) {
  isTyping_ = false;
  QPlainTextEdit::mousePressEvent(event);
}

void CodeEditor::breakLine() {
  const QString before = textCursor().block().text().left(textCursor().positionInBlock());
  isTyping_ = false;
  insertPlainText('\n' + QString(indentOf(before) + (before.trimmed().endsWith(':') ? indentWidth : 0), ' '));
  ensureCursorVisible();
}

void CodeEditor::shiftLines(bool inwards) {
  QTextCursor cursor = textCursor();
  const int last = document()->findBlock(std::max(cursor.selectionStart(), cursor.selectionEnd() - 1)).blockNumber();
  cursor.beginEditBlock();
  for (QTextBlock block = document()->findBlock(cursor.selectionStart());
       block.isValid() && block.blockNumber() <= last; block = block.next()) {
    QTextCursor line(block);
    line.movePosition(QTextCursor::Right, QTextCursor::KeepAnchor,
                      inwards ? 0 : std::min(indentOf(block.text()), indentWidth));
    line.insertText(QString(inwards ? indentWidth : 0, ' '));
  }
  cursor.endEditBlock();
}

void CodeEditor::resizeEvent(QResizeEvent* event) {
  QPlainTextEdit::resizeEvent(event);
  layOutAroundText();
}

void CodeEditor::layOutAroundText() {
  if (growsWithText_) {
    constexpr int frameAndScrollBar = 28;
    setFixedHeight(std::clamp(blockCount(), 2, 24) * qCeil(QFontMetricsF(font()).lineSpacing()) + frameAndScrollBar);
  }
  const int width = fontMetrics().horizontalAdvance(QString::number(std::max(blockCount(), 10))) + 6;
  setViewportMargins(width, 0, 0, 0);
  gutter_->setGeometry(viewport()->x() - width, viewport()->y(), width, viewport()->height());
}

bool CodeEditor::eventFilter(QObject* watched, QEvent* event) {
  if (watched == gutter_ && event->type() == QEvent::Paint) {
    paintGutter();
    return true;
  }
  return QPlainTextEdit::eventFilter(watched, event);
}

void CodeEditor::paintGutter() {
  QPainter painter(gutter_);
  painter.setFont(font());
  for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
    const double top = blockBoundingGeometry(block).translated(contentOffset()).top();
    if (top > gutter_->height()) {
      break;
    }
    const int line = block.blockNumber() + 1;
    painter.setPen(line == errorLine_ ? theme().error : theme().faint);
    painter.drawText(QRectF(0, top, gutter_->width() - 4, fontMetrics().height()), Qt::AlignRight,
                     QString::number(line));
  }
}

} // namespace millrace
