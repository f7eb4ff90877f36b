#include "widgets/charts/throughput_chart.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

class QuantityTicker final : public QCPAxisTicker {
public:
  explicit QuantityTicker(QString unit) : unit_(std::move(unit)) { setTickCount(4); }

protected:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    if (tick >= 1e6) {
      return QString::number(tick / 1e6) + 'M' + unit_;
    }
    return (tick >= 1e4 ? QString::number(tick / 1e3) + 'k' : QString::number(tick)) + unit_;
  }

private:
  QString unit_;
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

ThroughputChart::ThroughputChart() : ChartCard("throughputChart") {
  plot().addGraph()->setPen(QPen(theme().faint, 1.6));
  QCPGraph* current = plot().addGraph();
  current->setPen(QPen(theme().accent, 2));
  QColor wash = theme().accent;
  wash.setAlpha(26);
  current->setBrush(wash);
  plot().xAxis->setTicker(QSharedPointer<QuantityTicker>::create(" s"));
  plot().yAxis->setTicker(QSharedPointer<QuantityTicker>::create(""));
  plot().yAxis->grid()->setVisible(true);
  setTitle("Throughput (elements/s)");
  setProfiles(nullptr, nullptr);
}

void ThroughputChart::setProfiles(const Profile* profile, const Profile* previous) {
  plot().clearItems();
  const QPointF before = plotSamples(*plot().graph(0), previous);
  const QPointF now = plotSamples(*plot().graph(1), profile);
  if (profile == nullptr) {
    showHint("Press F5 to see whether the pipeline gives elements as fast as the model takes them.");
    return;
  }
  const double needed = profile->stepSeconds > 0 ? 1 / profile->stepSeconds : 0;
  const double end = std::max({now.x(), before.x(), profile->state == Profile::State::Running ? 3 : 1e-3});
  const double top = 1.22 * std::max({now.y(), before.y(), needed, 1e-3});
  plot().xAxis->setRange(0, end);
  plot().yAxis->setRange(0, top);
  if (needed > 0) {

    addLabel("the model needs " + toQString(formatQuantity(needed)), {0, needed}, Qt::AlignLeft | Qt::AlignBottom,
             theme().hot);
    addDashedLine({0, needed}, {end, needed}, theme().hot);
  }
  QCPItemText* current = addLabel("this run: " + toQString(formatQuantity(profile->elementsPerSecond())), {end, top},
                                  Qt::AlignRight | Qt::AlignVCenter, theme().accent);
  if (previous != nullptr) {
    QCPItemText* earlier = addLabel("previous run: " + toQString(formatQuantity(previous->elementsPerSecond())), {},
                                    Qt::AlignRight | Qt::AlignVCenter, theme().muted);
    earlier->position->setParentAnchor(current->left);
    earlier->position->setCoords(-6, 0);
  }
  showPlot();
}

QList<QPointF> ThroughputChart::pointsOf(int graph) const {
  QList<QPointF> points;
  for (const QCPGraphData& point : *plot().graph(graph)->data()) {
    points.emplace_back(point.key, point.value);
  }
  return points;
}

} // namespace millrace
