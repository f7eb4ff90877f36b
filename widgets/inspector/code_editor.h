#pragma once

#include "engine/pipeline/function_inspection.h"
#include "widgets/inspector/code_gutter.h"
#include <QPlainTextEdit>

namespace millrace {

class CodeAssistant;
class PythonHighlighter;

/// Python with highlighting, completion, a marked error and explanations on hover. It leaves undo to the window.
/// Lines and columns count from 1.
class CodeEditor : public QPlainTextEdit {
  Q_OBJECT

public:
  explicit CodeEditor(const QString& name);

  /// Keeps the scroll position, and emits no edit.
  void setCode(const QString& code);
  /// The shared code whose names are offered too.
  void setDefinitions(const QString& definitions);
  void setVariables(std::vector<VariableInfo> variables) { variables_ = std::move(variables); }
  /// Line 0 marks none. The column counts bytes of UTF-8, as the engine does.
  void setError(int line, int column = 0, const QString& message = {});
  int errorLine() const { return errorLine_; }
  /// Shows a figure beside each of these lines, dimmed if it is stale.
  void setLineCosts(std::map<int, LineFigure> costs, bool isStale);
  void goToLine(int line, int column = 0);
  /// Makes the editor as tall as its text, for a form that scrolls as a whole.
  void growWithText();

  /// The error, variable or function at a point of the viewport; empty if there is none.
  QString explanationAt(const QPoint& point) const;
  /// The variables that the cursor's line sets.
  QString variablesAtCursor() const;
  /// The number of each line in view, and where its top lies.
  std::vector<std::pair<int, double>> visibleLines() const;

signals:
  /// `continues` is true while the user keeps typing in one place, which should undo as one step.
  void codeEdited(const QString& code, bool continues);

protected:
  bool event(QEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void changeEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

private:
  void reportEdit();
  void layOutAroundText();
  void markError();
  QTextCursor cursorAt(int line, int column) const;
  void editWithKey(QKeyEvent* event);
  void breakLine();
  void shiftLines(bool inwards);

  CodeGutter* gutter_;
  PythonHighlighter* highlighter_ = nullptr;
  CodeAssistant* assistant_ = nullptr;
  /// As last set or reported, and as the editor shows it: it changes line endings and hard spaces.
  QString code_;
  QString shownCode_;
  std::vector<VariableInfo> variables_;
  int errorLine_ = 0;
  int errorColumn_ = 0;
  QString errorMessage_;
  bool isTyping_ = false;
  bool growsWithText_ = false;
};

} // namespace millrace
