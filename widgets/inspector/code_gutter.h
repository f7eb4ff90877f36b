#pragma once

#include <QWidget>
#include <map>

namespace millrace {

class CodeEditor;

/// What one line of a function costs.
struct LineFigure {
  /// From 0 to 1.
  double share = 0;
  /// Such as "76%".
  QString text;
};

/// The margin of an editor: line numbers, and a figure for each line that has one.
class CodeGutter : public QWidget {
public:
  explicit CodeGutter(CodeEditor& editor);
  void setCosts(std::map<int, LineFigure> costs, bool isStale);
  QSize sizeHint() const override;

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  int costWidth() const;

  CodeEditor* editor_;
  std::map<int, LineFigure> costs_;
  bool isStale_ = false;
};

} // namespace millrace
