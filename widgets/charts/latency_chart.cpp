#include "widgets/charts/latency_chart.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

/// The axis holds log10 of seconds, so that the histogram's buckets come out about equally wide.
double latencyCoordinate(double seconds) { return std::log10(std::max(seconds, 1e-9)); }

class LatencyTicker final : public QCPAxisTicker {
protected:
  QVector<double> createTickVector(double /*step*/, const QCPRange& range) override {
    QVector<double> multiples = {1};
    if (range.size() < 1.8) {
      multiples = {1, 2, 5};
    } else if (range.size() < 3) {
      multiples = {1, 3};
    }
    QVector<double> ticks;
    for (int decade = qFloor(range.lower); decade <= qCeil(range.upper); decade += range.size() > 6 ? 2 : 1) {
      for (const double multiple : multiples) {
        ticks << decade + std::log10(multiple);
      }
    }
    return ticks;
  }
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return toQString(formatDuration(std::pow(10, tick)));
  }
};

} // namespace

LatencyChart::LatencyChart() : ChartCard("latencyChart"), bars_(new QCPBars(plot().xAxis, plot().yAxis)) {
  bars_->setPen(Qt::NoPen);
  bars_->setBrush(theme().accent);
  plot().xAxis->setTicker(QSharedPointer<LatencyTicker>::create());
  plot().xAxis->setBasePen(QPen(theme().border));
  plot().yAxis->setVisible(false);
  plot().axisRect()->setMinimumMargins({18, 6, 22, 4});
}

void LatencyChart::setStage(const StageProfile* stage, const QString& hint) {
  plot().clearItems();
  bars_->data()->clear();
  setTitle(stage == nullptr ? "Latency" : "Latency of “" + toQString(stage->name) + "” per element");
  if (stage == nullptr || stage->latency.total() == 0) {
    showHint(stage == nullptr ? hint : "This stage has given no element.");
    return;
  }
  // There are eight buckets to a doubling.
  const double pitch = std::log10(2.0) / 8;
  const std::vector<LatencyHistogram::Bucket> buckets = stage->latency.buckets();
  const double first = latencyCoordinate(buckets.front().fromSeconds);
  const double last = latencyCoordinate(buckets.back().toSeconds);
  double tallest = 1;
  for (const LatencyHistogram::Bucket& bucket : buckets) {
    bars_->addData(latencyCoordinate((bucket.fromSeconds + bucket.toSeconds) / 2), static_cast<double>(bucket.count));
    tallest = std::max(tallest, static_cast<double>(bucket.count));
  }
  bars_->setWidth(pitch * 0.68);
  const double margin = std::max((1.1 - (last - first)) / 2, 0.08);
  plot().xAxis->setRange(first - margin, last + margin);
  plot().yAxis->setRange(0, tallest * 1.3);
  markPercentile("p50", stage->latency.percentile(0.5), tallest * 1.3);
  markPercentile("p99", stage->latency.percentile(0.99), tallest * 1.16);
  showPlot();
}

void LatencyChart::markPercentile(const QString& name, double seconds, double height) {
  const double at = latencyCoordinate(seconds);
  const QCPRange range = plot().xAxis->range();
  const bool fitsOnTheRight = at < range.lower + 0.8 * range.size();
  addDashedLine({at, 0}, {at, height}, theme().muted);
  addLabel(name + ' ' + toQString(formatDuration(seconds)), {at, height},
           (fitsOnTheRight ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignTop, theme().text);
}

double LatencyChart::plottedElements() const {
  double total = 0;
  for (const QCPBarsData& bar : *bars_->data()) {
    total += bar.value;
  }
  return total;
}

} // namespace millrace
