#pragma once

#include <QPlainTextEdit>

namespace millrace {

/// Python with highlighting, line numbers and a marked error line. It leaves undo to the window.
class CodeEditor : public QPlainTextEdit {
  Q_OBJECT

public:
  explicit CodeEditor(const QString& name);

  /// Keeps the cursor and scroll position, and emits nothing.
  void setCode(const QString& code);
  /// Lines count from 1; 0 marks none.
  void setErrorLine(int line);
  int errorLine() const { return errorLine_; }
  void goToLine(int line);
  /// Makes the editor as tall as its text, for a form that scrolls as a whole.
  void growWithText();

signals:
  /// `continues` is true while the user keeps typing in one place, which should undo as one step.
  void codeEdited(const QString& code, bool continues);

protected:
  bool event(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

private:
  void reportEdit();
  void layOutAroundText();
  void paintGutter();
  void breakLine();
  void shiftLines(bool inwards);

  QWidget* gutter_;
  /// As last set or reported, and as the editor shows it: it changes line endings and hard spaces.
  QString code_;
  QString shownCode_;
  int errorLine_ = 0;
  bool isTyping_ = false;
  bool growsWithText_ = false;
};

} // namespace millrace
