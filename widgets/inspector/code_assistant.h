#pragma once

#include "widgets/inspector/code_popups.h"
#include <QPlainTextEdit>

namespace millrace {

/// Completion and signature hints for one editor, which passes its keys through here.
class CodeAssistant : public QObject {
public:
  explicit CodeAssistant(QPlainTextEdit& editor);

  void setDefinitions(const QString& definitions) { definitions_ = definitions; }
  const QString& definitions() const { return definitions_; }
  bool isOpen() const { return completions_->isVisible() || hint_->isVisible(); }
  /// True if the key was meant for a popup.
  bool takeKey(const QKeyEvent& key);
  /// Call once the editor has handled the key.
  void followKey(const QKeyEvent& key);
  void close();

private:
  void offerCompletions(bool wasAsked);
  void showHint();
  /// False if the name is already written in full.
  bool complete();
  QRect cursorOnScreen() const;

  QPlainTextEdit* editor_;
  CompletionPopup* completions_;
  SignatureHint* hint_;
  QString definitions_;
};

} // namespace millrace
