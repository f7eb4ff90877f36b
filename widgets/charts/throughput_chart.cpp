#include "widgets/charts/throughput_chart.h"

#include "engine/core/text.h"
#include "engine/profile/rates.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

class QuantityTicker final : public QCPAxisTicker {
public:
  QuantityTicker() { setTickCount(4); }

protected:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    if (tick >= 1e6) {
      return QString::number(tick / 1e6) + 'M';
    }
    return tick >= 1e4 ? QString::number(tick / 1e3) + 'k' : QString::number(tick);
  }
};

/// Gives the latest time and the highest rate.
QPointF plotSamples(QCPGraph& graph, const Profile* profile) {
  graph.data()->clear();
  QPointF extent;
  if (profile == nullptr || profile->throughput.empty()) {
    return extent;
  }
  // Each sample is the mean since the one before, so the first holds from the start.
  graph.addData(0, profile->throughput.front().elementsPerSecond);
  for (const ThroughputSample& sample : profile->throughput) {
    graph.addData(sample.seconds, sample.elementsPerSecond);
    extent = {sample.seconds, std::max(extent.y(), sample.elementsPerSecond)};
  }
  return extent;
}

} // namespace

ThroughputChart::ThroughputChart() : TimeChart("throughputChart") {
  plot().addGraph()->setPen(QPen(theme().faint, 1.6));
  QCPGraph* current = plot().addGraph();
  current->setPen(QPen(theme().accent, 2));
  QColor wash = theme().accent;
  wash.setAlpha(26);
  current->setBrush(wash);
  plot().addGraph()->setPen(QPen(theme().hot, 1.3, Qt::DashLine));
  plot().yAxis->setTicker(QSharedPointer<QuantityTicker>::create());
  plot().yAxis->grid()->setVisible(true);
  setRuns({}, nullptr);
}

void ThroughputChart::setRuns(const ShownRun& run, const Profile* previous, bool isBaseline) {
  isBaseline_ = isBaseline;
  previousExtent_ = plotSamples(*plot().graph(0), previous);
  previousRate_ = previous != nullptr ? std::optional(previous->steadyElementsPerSecond) : std::nullopt;
  setRun(run);
}

double ThroughputChart::plotNeededRate() {
  QCPGraph& graph = *plot().graph(2);
  graph.data()->clear();
  double from = 0;
  double highest = 0;
  for (const auto& sample : run().whole->recording.samples) {
    const double needed = sample->stepSeconds > 0 ? 1 / sample->stepSeconds : qQNaN();
    graph.addData({std::exchange(from, sample->seconds), sample->seconds}, {needed, needed}, true);
    highest = std::fmax(highest, needed);
  }
  return highest;
}

void ThroughputChart::plotRun() {
  plot().clearItems();
  const Profile* whole = run().whole.get();
  setTitle(whole == nullptr ? "Throughput" : "Throughput (" + toQString(rateUnitOf(*whole).perSecond()) + ')');
  const QPointF now = plotSamples(*plot().graph(1), whole);
  if (whole == nullptr) {
    showHint("Press F5 to see whether the pipeline gives data as fast as the model takes it.");
    return;
  }
  plot().yAxis->setRange(0, 1.35 * std::max({now.y(), previousExtent_.y(), plotNeededRate(), 1e-3}));
  QCPItemText* rightmost = nullptr;
  const auto addRate = [&](const QString& name, double rate, const QColor& color) {
    QCPItemText* label =
        addLabel(name + ' ' + toQString(formatQuantity(rate)), {}, Qt::AlignRight | Qt::AlignTop, color);
    if (rightmost == nullptr) {
      label->position->setType(QCPItemPosition::ptAxisRectRatio);
      label->position->setCoords(1, -0.05);
    } else {
      label->position->setParentAnchor(rightmost->topLeft);
      label->position->setCoords(-2, 0);
    }
    rightmost = label;
  };
  addRate(run().range ? "in the range" : "this run", run().part->elementsPerSecond(), theme().accent);
  if (previousRate_) {
    addRate(isBaseline_ ? "baseline" : "previous", *previousRate_, theme().muted);
  }
  if (run().part->stepSeconds > 0) {
    addRate("the model needs", 1 / run().part->stepSeconds, theme().hot);
  }
  showPlot();
}

QString ThroughputChart::explainData(const QPoint& point) const {
  const std::vector<ThroughputSample>& samples = run().whole->throughput;
  const auto sample = std::ranges::lower_bound(samples, coordinateAt(point.x()), {}, &ThroughputSample::seconds);
  return sample == samples.end()
             ? QString()
             : toQString(fmt::format("{}, up to {}", rateUnitOf(*run().whole).full(sample->elementsPerSecond),
                                     formatDuration(sample->seconds)));
}

QList<QPointF> ThroughputChart::pointsOf(int graph) const {
  QList<QPointF> points;
  for (const QCPGraphData& point : *plot().graph(graph)->data()) {
    points.emplace_back(point.key, point.value);
  }
  return points;
}

} // namespace millrace
