#pragma once

#include "widgets/inspector/code_lookup.h"
#include <QFrame>
#include <QLabel>
#include <QListWidget>

namespace millrace {

/// A small window by an editor's cursor, which never takes the focus.
class CodePopup : public QFrame {
public:
  CodePopup(QWidget* editor, const QString& name);

protected:
  /// `cursor` is in screen coordinates.
  void showBy(const QRect& cursor, bool isAbove);
  void paintEvent(QPaintEvent* event) override;
};

/// The names that fit at the cursor, with the signature and help of the current one.
class CompletionPopup : public CodePopup {
  Q_OBJECT

public:
  explicit CompletionPopup(QWidget* editor);

  void offer(const Completions& completions, const QRect& cursor);
  const QString& prefix() const { return completions_.prefix; }
  QString currentName() const { return completions_.names.value(list_->currentRow()).name; }
  void moveBy(int rows);

signals:
  void clicked();

private:
  Completions completions_;
  QListWidget* list_;
  QLabel* help_;
};

/// The signature of the call that the cursor is in, with the current parameter stressed.
class SignatureHint : public CodePopup {
public:
  explicit SignatureHint(QWidget* editor);
  void explain(const OpenCall& call, const QRect& cursor);

private:
  QLabel* text_;
};

} // namespace millrace
