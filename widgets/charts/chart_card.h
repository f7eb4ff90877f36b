#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/common/plain_text.h"
#include <QFrame>
#include <QList>

class QCPItemText;
class QCustomPlot;

namespace millrace {

/// A titled card that holds one themed plot, or says why there is nothing to plot. Whatever the plot draws in the
/// theme's colours follows a change of theme.
class ChartCard : public QFrame {
public:
  QString title() const { return title_->text(); }

protected:
  explicit ChartCard(const QString& name);

  void changeEvent(QEvent* event) override;

  QCustomPlot& plot() const { return *plot_; }
  void setTitle(const QString& title) {
    title_->setFullText(title);
    setAccessibleName(title);
  }
  void showHint(const QString& hint) { state_->showMessage({}, hint); }
  /// Redraws once the event loop is free.
  void showPlot();
  /// A text at plot coordinates. `alignment` says which of its corners lies there.
  QCPItemText* addLabel(const QString& text, const QPointF& at, Qt::Alignment alignment, const QColor& color);
  void addDashedLine(const QPointF& from, const QPointF& to, const QColor& color);

private:
  QCustomPlot* plot_;
  ElidedLabel* title_;
  EmptyState* state_;
};

} // namespace millrace
