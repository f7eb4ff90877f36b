#pragma once

#include <QWidget>
#include <map>

namespace millrace {

class CodeEditor;

/// What one line of a function costs.
struct LineCost {
  /// From 0 to 1.
  double share = 0;
  /// Such as "76%".
  QString text;
};

/// The margin of an editor: line numbers, and a figure for each line that has one.
class CodeGutter : public QWidget {
public:
  explicit CodeGutter(CodeEditor& editor);
  void setCosts(std::map<int, LineCost> costs, bool isStale);
  QSize sizeHint() const override;

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  int costWidth() const;

  CodeEditor* editor_;
  std::map<int, LineCost> costs_;
  bool isStale_ = false;
};

} // namespace millrace
