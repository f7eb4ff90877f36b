#pragma once

#include <QToolBar>

namespace millrace {

/// Hides a toolbar's minor items while it is too narrow for all. Qt would hide the last ones, whatever they are.
class ToolBarFitter : public QObject {
public:
  /// The first of `minor` goes first. The bar owns the fitter.
  ToolBarFitter(QToolBar& bar, QList<QAction*> minor);

protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

private:
  int widthOf(QAction* item) const;

  QToolBar* bar_;
  QList<QAction*> minor_;
};

} // namespace millrace
