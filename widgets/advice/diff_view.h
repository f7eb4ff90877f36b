#pragma once

#include "engine/user_code/line_alignment.h"
#include <QPlainTextEdit>

namespace millrace {

/// Lines of Python, with those that go and those that come marked. A gap may have a heading as its text.
class DiffView : public QPlainTextEdit {
public:
  explicit DiffView(const QString& accessibleName);
  void setLines(std::vector<DiffLine> lines);

protected:
  void changeEvent(QEvent* event) override;

private:
  void markLines();

  std::vector<DiffLine> lines_;
};

} // namespace millrace
