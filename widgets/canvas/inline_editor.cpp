#include "widgets/canvas/inline_editor.h"

#include <QKeyEvent>

namespace millrace {

InlineEditor::InlineEditor(QWidget& parent, const QString& text, bool takesLines, Acceptor accept)
    : QPlainTextEdit(text, &parent), takesLines_(takesLines), accept_(std::move(accept)) {
  setObjectName("inlineEditor");
  setAccessibleName(takesLines ? "Note" : "Stage name");
  setAttribute(Qt::WA_DeleteOnClose);
  setTabChangesFocus(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setLineWrapMode(takesLines ? WidgetWidth : NoWrap);
  moveCursor(QTextCursor::End, takesLines ? QTextCursor::MoveAnchor : QTextCursor::KeepAnchor);
}

void InlineEditor::cancel() {
  accept_ = nullptr;
  parentWidget()->setFocus();
  close();
}

void InlineEditor::keyPressEvent(QKeyEvent* event) {
  const bool isEnter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
  if (event->key() == Qt::Key_Escape) {
    cancel();
  } else if (!isEnter) {
    QPlainTextEdit::keyPressEvent(event);
  } else if (takesLines_ && event->modifiers().testFlag(Qt::ShiftModifier)) {
    insertPlainText("\n");
  } else {
    parentWidget()->setFocus();
  }
  // The canvas must not act on a key that the editor had no use for.
  event->accept();
}

void InlineEditor::focusOutEvent(QFocusEvent* event) {
  QPlainTextEdit::focusOutEvent(event);
  if (event->reason() == Qt::PopupFocusReason || event->reason() == Qt::ActiveWindowFocusReason) {
    return;
  }
  if (const Acceptor accept = std::exchange(accept_, nullptr)) {
    close();
    accept(takesLines_ ? toPlainText().trimmed() : toPlainText().simplified());
  }
}

} // namespace millrace
