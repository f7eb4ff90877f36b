#pragma once

#include <QLabel>
#include <QStackedWidget>

namespace millrace {

/// Shows a view, or in its place a message that says why there is nothing to see and what to do.
class EmptyState : public QStackedWidget {
public:
  explicit EmptyState(QWidget* content);

  void showMessage(const QString& title, const QString& hint);
  void showContent() { setCurrentIndex(0); }

private:
  QLabel* title_;
  QLabel* hint_;
};

} // namespace millrace
