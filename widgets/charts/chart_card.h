#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/common/plain_text.h"
#include <QFrame>
#include <QList>
#include <functional>

class QCPItemText;
class QCustomPlot;

namespace millrace {

/// A titled card that holds one themed plot, or says why there is nothing to plot. Whatever the plot draws in the
/// theme's colours follows a change of theme. Its menu and keys save it as PNG or PDF.
class ChartCard : public QFrame {
public:
  QString title() const { return title_->text(); }
  /// The widget in which the plot is drawn.
  QWidget& surface() const;
  /// The tooltip for a point of `surface`, as plain text.
  virtual QString explanationAt(const QPoint& /*point*/) const { return {}; }

protected:
  explicit ChartCard(const QString& name);

  void changeEvent(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;

  /// Adds to the chart's menu. The keys, separated by "; ", work while the chart has the focus.
  QAction* addCommand(const QString& text, const QString& keys, const std::function<void()>& run);

  QCustomPlot& plot() const { return *plot_; }
  void setTitle(const QString& title) {
    title_->setFullText(title);
    setAccessibleName(title);
  }
  void showHint(const QString& hint);
  /// Redraws once the event loop is free.
  void showPlot();
  /// A text at plot coordinates. `alignment` says which of its corners lies there.
  QCPItemText* addLabel(const QString& text, const QPointF& at, Qt::Alignment alignment, const QColor& color);
  void addDashedLine(const QPointF& from, const QPointF& to, const QColor& color);

private:
  void chooseFileAndSave(const QString& suffix);
  QCustomPlot* plot_;
  ElidedLabel* title_;
  EmptyState* state_;
  QList<QAction*> saveCommands_;
};

} // namespace millrace
