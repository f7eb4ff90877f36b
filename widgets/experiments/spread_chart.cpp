#include "widgets/experiments/spread_chart.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

class FormattedValueTicker final : public QCPAxisTicker {
public:
  explicit FormattedValueTicker(std::string (*format)(double)) : format_(format) { setTickCount(3); }

protected:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return tick == 0 ? "0" : toQString(format_(tick));
  }

private:
  std::string (*format_)(double);
};

} // namespace

SpreadChart::SpreadChart(const QString& name, const QColor& color)
    : ChartCard(name), whiskers_(new QCPErrorBars(plot().xAxis, plot().yAxis)) {
  QCPGraph* medians = plot().addGraph();
  medians->setPen(QPen(color, 2));
  medians->setScatterStyle(QCPScatterStyle(QCPScatterStyle::ssDisc, 4));
  QCPGraph* ring = plot().addGraph();
  ring->setPen(QPen(theme().text, 1.4));
  ring->setScatterStyle(QCPScatterStyle(QCPScatterStyle::ssCircle, 13));
  whiskers_->setDataPlottable(medians);
  whiskers_->setPen(QPen(theme().muted, 1.3));
  whiskers_->setSymbolGap(0);
  plot().yAxis->grid()->setVisible(true);
  connect(&plot(), &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
    if (const int point = pointUnder(event->pos());
        event->button() == Qt::LeftButton && point >= 0 && point < points_.size()) {
      emit pointChosen(point);
    }
  });
}

int SpreadChart::pointUnder(const QPoint& place) const { return qRound(plot().xAxis->pixelToCoord(place.x())); }
QString SpreadChart::explanationAt(const QPoint& place) const { return points_.value(pointUnder(place)).toolTip; }

void SpreadChart::setSeries(const SpreadSeries& series, int chosen, const QString& hint) {
  setTitle(series.title);
  points_ = series.points;
  plot().clearItems();
  plot().graph(0)->data()->clear();
  plot().graph(1)->data()->clear();
  whiskers_->data()->clear();
  if (points_.isEmpty()) {
    showHint(hint);
    return;
  }
  QPen pen = plot().graph(0)->pen();
  pen.setStyle(series.isEstimate ? Qt::DotLine : Qt::SolidLine);
  plot().graph(0)->setPen(pen);
  whiskers_->setVisible(!series.isEstimate);
  const auto labels = QSharedPointer<QCPAxisTickerText>::create();
  const qsizetype labelStride = (points_.size() + 9) / 10;
  double top = 0;
  for (int index = 0; index < points_.size(); ++index) {
    const SpreadPoint& point = points_[index];
    plot().graph(0)->addData(index, point.median);
    whiskers_->addData(point.median - point.least, point.most - point.median);
    top = std::max(top, point.most);
    if (index % labelStride == 0) {
      labels->addTick(index, point.label);
    }
  }
  const double end = static_cast<double>(points_.size()) - 0.5;
  if (series.needed > 0 && series.needed < 3 * top) {
    top = std::max(top, series.needed);
    addLabel("the model needs " + toQString(formatQuantity(series.needed)), {-0.5, series.needed},
             Qt::AlignLeft | Qt::AlignBottom, theme().hot)
        ->setBrush(Qt::NoBrush);
    addDashedLine({-0.5, series.needed}, {end, series.needed}, theme().hot);
  }
  if (chosen >= 0 && chosen < points_.size()) {
    plot().graph(1)->addData(chosen, points_[chosen].median);
    const SpreadPoint& point = points_[chosen];
    // The model's line is usually above the high points.
    const bool isHigh = point.least > top / 2;
    QCPItemText* label = addLabel(toQString(series.format(point.median)),
                                  {static_cast<double>(chosen), isHigh ? point.least : point.most},
                                  Qt::AlignHCenter | (isHigh ? Qt::AlignTop : Qt::AlignBottom), theme().text);
    label->setBrush(Qt::NoBrush);
    label->setPadding({0, 8, 0, 8});
  }
  plot().xAxis->setTicker(labels);
  plot().xAxis->setRange(-0.5, end);
  plot().yAxis->setTicker(QSharedPointer<FormattedValueTicker>::create(series.format));
  plot().yAxis->setRange(0, top > 0 ? 1.25 * top : 4);
  showPlot();
}

QList<SpreadPoint> SpreadChart::plottedPoints() const {
  QList<SpreadPoint> plotted;
  for (int index = 0; index < whiskers_->dataCount(); ++index) {
    const double median = plot().graph(0)->dataMainValue(index);
    const QCPErrorBarsData& whisker = whiskers_->data()->at(index);
    plotted.push_back({points_[index].label, median - whisker.errorMinus, median, median + whisker.errorPlus});
  }
  return plotted;
}

QPoint SpreadChart::placeOf(int point) const { return plot().graph(0)->dataPixelPosition(point).toPoint(); }

} // namespace millrace
