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
    if (range.size() < 2.5) {
      multiples = {1, 1.5, 2, 3, 4, 5, 6, 8};
    } else if (range.size() < 6) {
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

LatencyChart::LatencyChart() : ZoomChart("latencyChart", 0.05), bars_(new QCPBars(plot().xAxis, plot().yAxis)) {
  bars_->setPen(Qt::NoPen);
  bars_->setBrush(theme().accent);
  plot().xAxis->setTicker(QSharedPointer<LatencyTicker>::create());
  plot().xAxis->setBasePen(QPen(theme().border));
  plot().yAxis->ticker()->setTickCount(3);
  plot().axisRect()->setMinimumMargins({18, 20, 22, 4});
  setRun({});
}

void LatencyChart::setRun(const ShownRun& run) {
  plot().clearItems();
  bars_->data()->clear();
  const StageProfile* stage = run.stageInFocus();
  setTitle(stage == nullptr ? "Latency" : "Latency of “" + toQString(stage->name) + "” (elements by time taken)");
  if (stage == nullptr) {
    showHint(!run.part ? "Press F5, then select a stage to see how its time per element is spread."
             : run.part->stages.empty()
                 ? run.part->tensorflow ? "TensorFlow traces the stages at the end of a run." : "No stage has run."
             : run.selectedId.empty() ? "Select a stage."
                                      : "This stage was not part of the run.");
  } else if (stage->latency.total() == 0) {
    showHint("This stage gave no timed element in this part of the run. Drag across a time chart to choose another.");
  } else {
    if (std::exchange(stageId_, stage->id) != stage->id) {
      resetZoom();
    }
    plotStage(*stage);
  }
}

void LatencyChart::plotStage(const StageProfile& stage) {
  constexpr double bucketsPerDoubling = 8;
  const std::vector<LatencyHistogram::Bucket>& buckets = buckets_ = stage.latency.buckets();
  // The slow tail matters, but a few very fast elements must not squeeze the rest into a corner.
  constexpr double doublingsBelowMedian = 5;
  const double least = latencyCoordinate(stage.latency.percentile(0.5)) - doublingsBelowMedian;
  const auto firstShown = std::find_if(buckets.begin(), buckets.end() - 1, [&](const LatencyHistogram::Bucket& bucket) {
    return bucket.count > 0 && latencyCoordinate(bucket.toSeconds) >= least;
  });
  const double first = latencyCoordinate(firstShown->fromSeconds);
  std::int64_t hidden = 0;
  const double last = latencyCoordinate(std::max(buckets.back().toSeconds, stage.maxLatencySeconds));
  double tallest = 1;
  for (const LatencyHistogram::Bucket& bucket : buckets) {
    hidden += bucket.fromSeconds < firstShown->fromSeconds ? bucket.count : 0;
    bars_->addData(latencyCoordinate((bucket.fromSeconds + bucket.toSeconds) / 2), static_cast<double>(bucket.count));
    tallest = std::max(tallest, static_cast<double>(bucket.count));
  }
  bars_->setWidth(0.8 / bucketsPerDoubling);
  const double margin = std::max((3.5 - (last - first)) / 2, 0.25);
  setExtent(first - margin, last + margin);
  // Counts are whole, and so must the ticks be.
  const double top = std::max(tallest * 1.05, 3.0);
  plot().yAxis->setRange(0, top);
  markPercentiles(stage, top);
  if (hidden > 0) {
    addLabel("← " + toQString(formatQuantity(static_cast<double>(hidden))) + " faster", {first - margin, tallest * 0.5},
             Qt::AlignLeft | Qt::AlignVCenter, theme().muted)
        ->setClipToAxisRect(true);
  }
  showPlot();
}

/// The lines are often close together, so their labels stand in a row above, told apart by colour.
void LatencyChart::markPercentiles(const StageProfile& stage, double top) {
  // A percentile is placed within its bucket, and so may lie above the true maximum.
  const auto percentile = [&](double fraction) {
    return std::min(stage.latency.percentile(fraction), stage.maxLatencySeconds);
  };
  const std::array<std::tuple<const char*, double, QColor>, 4> marks = {{{"max ", stage.maxLatencySeconds, theme().hot},
                                                                         {"p99 ", percentile(0.99), theme().warning},
                                                                         {"p90 ", percentile(0.9), theme().good},
                                                                         {"p50 ", percentile(0.5), theme().text}}};
  QCPItemText* next = nullptr;
  for (const auto& [name, seconds, color] : marks) {
    addDashedLine({latencyCoordinate(seconds), 0}, {latencyCoordinate(seconds), top}, color);
    QCPItemText* label =
        addLabel(name + toQString(formatDuration(seconds)), {}, Qt::AlignRight | Qt::AlignBottom, color);
    if (next == nullptr) {
      label->position->setType(QCPItemPosition::ptAxisRectRatio);
      label->position->setCoords(1, 0);
    } else {
      label->position->setParentAnchor(next->bottomLeft);
      label->position->setCoords(-2, 0);
    }
    next = label;
  }
}

QString LatencyChart::explanationAt(const QPoint& point) const {
  const double seconds = latencyAtCoordinate(coordinateAt(point.x()));
  const auto bucket = std::ranges::upper_bound(buckets_, seconds, {}, &LatencyHistogram::Bucket::toSeconds);
  if (bucket == buckets_.end() || seconds < bucket->fromSeconds) {
    return {};
  }
  return counted(bucket->count, "element") +
         toQString(
             fmt::format(" took {} to {}", formatDuration(bucket->fromSeconds), formatDuration(bucket->toSeconds)));
}

double LatencyChart::plottedElements() const {
  double total = 0;
  for (const QCPBarsData& bar : *bars_->data()) {
    total += bar.value;
  }
  return total;
}

} // namespace millrace
