#include "widgets/charts/chart_card.h"

#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

template <class Paint> Paint recolored(Paint paint) {
  paint.setColor(inPresentTheme(paint.color()));
  return paint;
}

void recolorPlot(QCustomPlot& plot) {
  plot.setBackground(theme().well);
  plot.legend->setTextColor(theme().muted);
  for (QCPAxis* axis : plot.axisRect()->axes()) {
    axis->setBasePen(recolored(axis->basePen()));
    axis->setTickLabelColor(inPresentTheme(axis->tickLabelColor()));
    axis->grid()->setPen(QPen(blended(theme().well, theme().border, 0.55F)));
    axis->grid()->setZeroLinePen(QPen(theme().border));
  }
  for (int index = 0; index < plot.plottableCount(); ++index) {
    QCPAbstractPlottable* series = plot.plottable(index);
    series->setPen(recolored(series->pen()));
    series->setBrush(recolored(series->brush()));
  }
  for (int index = 0; index < plot.itemCount(); ++index) {
    if (auto* label = qobject_cast<QCPItemText*>(plot.item(index))) {
      label->setColor(inPresentTheme(label->color()));
      label->setBrush(recolored(label->brush()));
    } else if (auto* line = qobject_cast<QCPItemLine*>(plot.item(index))) {
      line->setPen(recolored(line->pen()));
    }
  }
}

} // namespace

ChartCard::ChartCard(const QString& name)
    : plot_(new QCustomPlot), title_(new ElidedLabel("title")), state_(new EmptyState(plot_)) {
  setObjectName(name);
  setProperty("role", "card");

  plot_->setMinimumSize(180, 90);
  plot_->setFocusPolicy(Qt::NoFocus);
  plot_->axisRect()->setMinimumMargins({4, 6, 12, 4});
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis, plot_->yAxis2}) {
    axis->setBasePen(Qt::NoPen);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->setTickLabelFont(uiFont(11));
    axis->setTickLabelColor(theme().muted);
    axis->grid()->setVisible(false);
  }
  recolorPlot(*plot_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(13, 10, 8, 5);
  layout->setSpacing(4);
  layout->addWidget(title_);
  layout->addWidget(state_, 1);
}

void ChartCard::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    recolorPlot(*plot_);
    plot_->replot(QCustomPlot::rpQueuedReplot);
  }
  QFrame::changeEvent(event);
}

void ChartCard::showPlot() {
  state_->showContent();
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

QCPItemText* ChartCard::addLabel(const QString& text, const QPointF& at, Qt::Alignment alignment, const QColor& color) {
  auto* label = new QCPItemText(plot_);
  label->setText(text);
  label->setFont(uiFont(11));
  label->setColor(color);
  label->setBrush(theme().well);
  label->setPadding({4, 2, 4, 2});
  label->setClipToAxisRect(false);
  label->setPositionAlignment(alignment);
  label->position->setCoords(at);
  return label;
}

void ChartCard::addDashedLine(const QPointF& from, const QPointF& to, const QColor& color) {
  auto* line = new QCPItemLine(plot_);
  line->setPen(QPen(color, 1.3, Qt::DashLine));
  line->start->setCoords(from);
  line->end->setCoords(to);
}

} // namespace millrace
