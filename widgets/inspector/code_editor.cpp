#include "widgets/inspector/code_editor.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/code_assistant.h"
#include "widgets/inspector/python_highlighter.h"
#include "widgets/inspector/variable_list.h"
#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QToolTip>

namespace millrace {

namespace {

constexpr int indentWidth = 4;

int indentOf(const QString& line) {
  return static_cast<int>(std::find_if(line.begin(), line.end(), [](QChar c) { return c != ' '; }) - line.begin());
}

} // namespace

CodeEditor::CodeEditor(const QString& name) : gutter_(new CodeGutter(*this)) {
  setObjectName(name);
  setFont(codeFont());
  setUndoRedoEnabled(false);
  setLineWrapMode(QPlainTextEdit::NoWrap);
  setTabStopDistance(indentWidth * fontMetrics().horizontalAdvance(' '));
  highlighter_ = new PythonHighlighter(document());
  assistant_ = new CodeAssistant(*this);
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
  const QString before = shownCode_;
  int position = textCursor().position();
  const int scroll = verticalScrollBar()->value();
  {
    const QSignalBlocker quiet(this);
    setPlainText(code);
  }
  code_ = code;
  shownCode_ = toPlainText();
  isTyping_ = false;
  assistant_->close();
  if (hasFocus() && !isReadOnly()) {
    // After an undo, the cursor goes to the end of what changed.
    const auto sameEnd = std::mismatch(shownCode_.crbegin(), shownCode_.crend(), before.crbegin(), before.crend());
    position = static_cast<int>(sameEnd.first.base() - shownCode_.cbegin());
  }
  QTextCursor cursor = textCursor();
  cursor.setPosition(std::min(position, document()->characterCount() - 1));
  setTextCursor(cursor);
  verticalScrollBar()->setValue(scroll);
  layOutAroundText();
}

void CodeEditor::setDefinitions(const QString& definitions) { assistant_->setDefinitions(definitions); }

void CodeEditor::setError(int line, int column, const QString& message) {
  errorLine_ = std::min(line, blockCount());
  errorColumn_ = column;
  errorMessage_ = message;
  markError();
}

void CodeEditor::markError() {
  QList<QTextEdit::ExtraSelection> marks;
  if (errorLine_ > 0) {
    QTextEdit::ExtraSelection line{cursorAt(errorLine_, 1), {}};
    line.format.setBackground(blended(theme().well, theme().error, 0.16F));
    line.format.setProperty(QTextFormat::FullWidthSelection, true);
    QTextEdit::ExtraSelection word{cursorAt(errorLine_, errorColumn_), {}};
    static const QRegularExpression token(R"(^([\w.]+|.))");
    const qsizetype length =
        token.match(word.cursor.block().text().mid(word.cursor.positionInBlock())).capturedLength();
    word.cursor.movePosition(length > 0 ? QTextCursor::Right : QTextCursor::Left, QTextCursor::KeepAnchor,
                             std::max(1, static_cast<int>(length)));
    word.format.setUnderlineStyle(QTextCharFormat::WaveUnderline);
    word.format.setUnderlineColor(theme().error);
    marks << line << word;
  }
  setExtraSelections(marks);
  gutter_->update();
}

void CodeEditor::setLineCosts(std::map<int, LineFigure> costs, bool isStale) {
  gutter_->setCosts(std::move(costs), isStale);
  layOutAroundText();
}

QTextCursor CodeEditor::cursorAt(int line, int column) const {
  const QTextBlock block = document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1);
  QTextCursor cursor(block);
  cursor.setPosition(block.position() +
                     static_cast<int>(QString::fromUtf8(block.text().toUtf8().left(std::max(0, column - 1))).size()));
  return cursor;
}

void CodeEditor::goToLine(int line, int column) {
  setTextCursor(cursorAt(line, column));
  setFocus();
}

QString CodeEditor::explanationAt(const QPoint& point) const {
  QTextCursor word = cursorForPosition(point);
  const int line = word.blockNumber() + 1;
  if (line == errorLine_) {
    return errorMessage_;
  }
  if (std::abs(cursorRect(word).x() - point.x()) > fontMetrics().averageCharWidth()) {
    return {};
  }
  word.select(QTextCursor::WordUnderCursor);
  const QString code = toPlainText();
  const bool isMember = QStringView(code).left(word.selectionStart()).endsWith('.');
  // To the right of its own assignment, a name still has its earlier value.
  const bool isRead = word.block().text().left(word.selectionStart() - word.block().position()).contains('=');
  QStringList items;
  int assignedAt = 0;
  for (const VariableInfo& variable : variables_) {
    if (!isMember && toQString(variable.name).section('[', 0, 0) == word.selectedText() &&
        variable.line <= line - (isRead ? 1 : 0)) {
      if (std::exchange(assignedAt, variable.line) != variable.line) {
        items.clear();
      }
      items << describeVariable(variable);
    }
  }
  if (!items.isEmpty()) {
    return items.join('\n');
  }
  const auto name = nameEndingAt(code, word.selectionEnd(), assistant_->definitions());
  return name ? name->signature() + '\n' + name->help : QString();
}

QString CodeEditor::variablesAtCursor() const {
  QStringList texts;
  for (const VariableInfo& variable : variables_) {
    if (variable.line == textCursor().blockNumber() + 1) {
      texts << describeVariable(variable);
    }
  }
  return texts.join("; ");
}

void CodeEditor::growWithText() {
  setFont(codeFont(11));
  growsWithText_ = true;
  layOutAroundText();
}

bool CodeEditor::event(QEvent* event) {
  if ((event->type() == QEvent::FocusOut || event->type() == QEvent::Hide) && assistant_ != nullptr) {
    isTyping_ = false;
    assistant_->close();
  }
  if (event->type() == QEvent::ShortcutOverride) {
    const auto* key = static_cast<QKeyEvent*>(event);
    if (key->key() == Qt::Key_Escape && assistant_->isOpen()) {
      event->accept();
      return true;
    }
    if (key->matches(QKeySequence::Undo) || key->keyCombination() == (Qt::CTRL | Qt::Key_K) ||
        key->matches(QKeySequence::Redo) || key->keyCombination() == (Qt::CTRL | Qt::Key_E)) {
      event->ignore();
      return false;
    }
  }
  return QPlainTextEdit::event(event);
}

bool CodeEditor::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainToolTip(explanationAt(help->pos())), this);
    return true;
  }
  return QPlainTextEdit::viewportEvent(event);
}

void CodeEditor::changeEvent(QEvent* event) {
  QPlainTextEdit::changeEvent(event);
  if (event->type() == QEvent::StyleChange && highlighter_ != nullptr) {
    highlighter_->rehighlight();
    if (errorLine_ > 0) {
      markError();
    }
  }
}

void CodeEditor::keyPressEvent(QKeyEvent* event) {
  if (isReadOnly()) {
    QPlainTextEdit::keyPressEvent(event);
  } else if (!assistant_->takeKey(*event)) {
    editWithKey(event);
    if (event->key() != Qt::Key_Escape) {
      assistant_->followKey(*event);
    }
  }
}

void CodeEditor::editWithKey(QKeyEvent* event) {
  const int key = event->key();
  const int column = textCursor().positionInBlock();
  const bool followsIndent = column > 0 && column % indentWidth == 0 && column <= indentOf(textCursor().block().text());
  if (key == Qt::Key_Backspace && followsIndent && !textCursor().hasSelection()) {
    shiftLines(false);
  } else if (event->modifiers().testFlag(Qt::ControlModifier)) {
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
  assistant_->close();
  QPlainTextEdit::mousePressEvent(event);
}

void CodeEditor::breakLine() {
  const QString before = textCursor().block().text().left(textCursor().positionInBlock());
  isTyping_ = false;
  static const QRegularExpression opens(R"([:(\[{]\s*$)");
  static const QRegularExpression leaves(R"(^\s*(return|raise|pass|break|continue)\b.*(?<![,\\\s])\s*$)");
  const int change = before.contains(opens) ? indentWidth : before.contains(leaves) ? -indentWidth : 0;
  insertPlainText('\n' + QString(std::max(0, indentOf(before) + change), ' '));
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
    setFixedHeight(std::clamp(blockCount(), 2, 48) * qCeil(QFontMetricsF(font()).lineSpacing()) + frameAndScrollBar);
  }
  const int width = gutter_->sizeHint().width();
  setViewportMargins(width, 0, 0, 0);
  gutter_->setGeometry(viewport()->x() - width, viewport()->y(), width, viewport()->height());
}

std::vector<std::pair<int, double>> CodeEditor::visibleLines() const {
  std::vector<std::pair<int, double>> lines;
  for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
    const double top = blockBoundingGeometry(block).translated(contentOffset()).top();
    if (top > gutter_->height()) {
      break;
    }
    lines.emplace_back(block.blockNumber() + 1, top);
  }
  return lines;
}

} // namespace millrace
