#pragma once

#include <QDockWidget>
#include <QMainWindow>

namespace millrace {

/// A dockable panel with a slim grip for a title bar. Behind another panel's tab, its content counts as hidden.
class DockPanel : public QDockWidget {
public:
  /// `name` identifies it in saved layouts. Content that `explainsItself` needs no title while it is docked alone.
  DockPanel(QMainWindow& host, const QString& name, const QString& title, QWidget* content, bool explainsItself);

  /// Shows it, also if it was closed or behind another.
  void reveal();
  /// Reveals it, and moves the keyboard's focus to its first control, or that of one `part`.
  void takeFocus(const QWidget* part = nullptr);
  /// Shows the title unless a tab or the content says what this is.
  void updateTitleBar();

private:
  QWidget* titleRow_;
  bool explainsItself_;
};

} // namespace millrace
