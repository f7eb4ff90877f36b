#include "widgets/inspector/code_assistant.h"

namespace millrace {

CodeAssistant::CodeAssistant(QPlainTextEdit& editor)
    : QObject(&editor), editor_(&editor), completions_(new CompletionPopup(&editor)),
      hint_(new SignatureHint(&editor)) {
  connect(completions_, &CompletionPopup::clicked, this, &CodeAssistant::complete);
}

bool CodeAssistant::takeKey(const QKeyEvent& key) {
  if (key.keyCombination() == (Qt::CTRL | Qt::Key_Space)) {
    showHint();
    offerCompletions(true);
    return true;
  }
  if (key.key() == Qt::Key_Escape && isOpen()) {
    close();
    return true;
  }
  if (!completions_->isVisible()) {
    return false;
  }
  switch (key.key()) {
  case Qt::Key_Up:
  case Qt::Key_Down:
    completions_->moveBy(key.key() == Qt::Key_Up ? -1 : 1);
    return true;
  case Qt::Key_PageUp:
  case Qt::Key_PageDown:
    completions_->moveBy(key.key() == Qt::Key_PageUp ? -8 : 8);
    return true;
  case Qt::Key_Tab:
    complete();
    return true;
  case Qt::Key_Return:
  case Qt::Key_Enter:
    return complete();
  default:
    return false;
  }
}

void CodeAssistant::followKey(const QKeyEvent& key) {
  if (key.key() == Qt::Key_Shift || key.key() == Qt::Key_Control) {
    return;
  }
  const QChar typed = key.text().isEmpty() ? QChar() : key.text().back();
  if (typed.isPrint() || hint_->isVisible()) {
    showHint();
  }
  if (typed.isLetterOrNumber() || typed == '_' || typed == '.' ||
      (key.key() == Qt::Key_Backspace && completions_->isVisible())) {
    offerCompletions(false);
  } else {
    completions_->hide();
  }
}

void CodeAssistant::close() {
  completions_->hide();
  hint_->hide();
}

void CodeAssistant::offerCompletions(bool wasAsked) {
  const QString code = editor_->toPlainText();
  const int position = editor_->textCursor().position();
  const Completions found = completionsAt(code, position, definitions_);
  const bool followsDot = QStringView(code).left(position - found.prefix.size()).endsWith('.');
  const bool isFinished = found.names.size() == 1 && found.names.front().name == found.prefix;
  if (!found.names.isEmpty() && (wasAsked || (!isFinished && (followsDot || found.prefix.size() >= 2)))) {
    completions_->offer(found, cursorOnScreen());
  } else {
    completions_->hide();
  }
}

void CodeAssistant::showHint() {
  if (const auto call = openCallAt(editor_->toPlainText(), editor_->textCursor().position(), definitions_)) {
    hint_->explain(*call, cursorOnScreen());
  } else {
    hint_->hide();
  }
}

bool CodeAssistant::complete() {
  completions_->hide();
  if (completions_->currentName() == completions_->prefix()) {
    return false;
  }
  QTextCursor cursor = editor_->textCursor();
  cursor.setPosition(cursor.position() - static_cast<int>(completions_->prefix().size()), QTextCursor::KeepAnchor);
  cursor.insertText(completions_->currentName());
  return true;
}

QRect CodeAssistant::cursorOnScreen() const {
  return editor_->cursorRect().translated(editor_->viewport()->mapToGlobal(QPoint()));
}

} // namespace millrace
