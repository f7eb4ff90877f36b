#pragma once

#include <QPlainTextEdit>
#include <functional>

namespace millrace {

/// Edits a text where it is drawn. Enter or leaving it accepts, and Escape cancels. It deletes itself.
class InlineEditor : public QPlainTextEdit {
public:
  using Acceptor = std::function<void(const QString&)>;

  /// With `takesLines`, Shift+Enter starts a new line.
  InlineEditor(QWidget& parent, const QString& text, bool takesLines, Acceptor accept);
  void cancel();

protected:
  void keyPressEvent(QKeyEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;

private:
  bool takesLines_;
  Acceptor accept_;
};

} // namespace millrace
