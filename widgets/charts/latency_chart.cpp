#include "widgets/charts/latency_chart.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

/// Doublings of a nanosecond, linear within each as the histogram's buckets are, so that all bars are equally wide.
double latencyCoordinate(double seconds) {
  int doublings = 0;
  const double fraction = std::frexp(std::max(seconds * 1e9, 1.0), &doublings);
  return doublings + 2 * fraction - 2;
}

double latencyAtCoordinate(double coordinate) {
  return std::ldexp(1 + coordinate - std::floor(coordinate), qFloor(coordinate)) * 1e-9;
}

class LatencyTicker final : public QCPAxisTicker {
protected:
  QVector<double> createTickVector(double /*step*/, const QCPRange& range) override {
    QVector<double> multiples = {1};
    if (range.size() < 6) {
      multiples = {1, 2, 5};
    } else if (range.size() < 10) {
      multiples = {1, 3};
    }
    QVector<double> ticks;
    for (int decade = -9; decade <= 3; decade += range.size() > 20 ? 3 : 1) {
      for (const double multiple : multiples) {
        ticks << latencyCoordinate(multiple * std::pow(10, decade));
      }
    }
    return ticks;
  }
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return toQString(formatDuration(latencyAtCoordinate(tick)));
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
  constexpr double bucketsPerDoubling = 8;
  const std::vector<LatencyHistogram::Bucket> buckets = stage->latency.buckets();
  // The slow tail matters, but a few very fast elements must not squeeze the rest into a corner.
  constexpr double doublingsBelowMedian = 5;
  const double least = latencyCoordinate(stage->latency.percentile(0.5)) - doublingsBelowMedian;
  const auto firstShown = std::find_if(buckets.begin(), buckets.end() - 1, [&](const LatencyHistogram::Bucket& bucket) {
    return bucket.count > 0 && latencyCoordinate(bucket.toSeconds) >= least;
  });
  const double first = latencyCoordinate(firstShown->fromSeconds);
  std::int64_t hidden = 0;
  const double last = latencyCoordinate(buckets.back().toSeconds);
  double tallest = 1;
  for (const LatencyHistogram::Bucket& bucket : buckets) {
    hidden += bucket.fromSeconds < firstShown->fromSeconds ? bucket.count : 0;
    bars_->addData(latencyCoordinate((bucket.fromSeconds + bucket.toSeconds) / 2), static_cast<double>(bucket.count));
    tallest = std::max(tallest, static_cast<double>(bucket.count));
  }
  bars_->setWidth(0.8 / bucketsPerDoubling);
  const double margin = std::max((3.5 - (last - first)) / 2, 0.25);
  plot().xAxis->setRange(first - margin, last + margin);
  plot().yAxis->setRange(0, tallest * 1.3);
  markPercentile("p50", stage->latency.percentile(0.5), tallest * 1.3);
  markPercentile("p99", stage->latency.percentile(0.99), tallest * 1.16);
  if (hidden > 0) {
    addLabel("← " + toQString(formatQuantity(static_cast<double>(hidden))) + " faster", {first - margin, tallest * 0.5},
             Qt::AlignLeft | Qt::AlignVCenter, theme().muted);
  }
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
