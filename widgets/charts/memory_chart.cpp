#include "widgets/charts/memory_chart.h"

#include "engine/core/text.h"
#include "widgets/charts/stage_colors.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

class BytesTicker final : public QCPAxisTicker {
public:
  BytesTicker() { setTickCount(4); }

protected:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return toQString(formatBytes(tick));
  }
};

} // namespace

MemoryChart::MemoryChart() : TimeChart("memoryChart") {
  plot().yAxis->setTicker(QSharedPointer<BytesTicker>::create());
  plot().yAxis2->setTicker(QSharedPointer<BytesTicker>::create());
  plot().yAxis->grid()->setVisible(true);
  setTitle("Memory held in buffers");
  setRun({});
}

void MemoryChart::gatherBands() {
  constexpr std::size_t mostBands = 7;
  const Profile& whole = *run().whole;
  std::vector<const StageProfile*> holders;
  for (const StageProfile& stage : whole.stages) {
    if (stage.peakBytes > 0) {
      holders.push_back(&stage);
    }
  }
  std::ranges::stable_sort(holders, std::greater(), &StageProfile::peakBytes);
  times_.clear();
  for (const auto& sample : whole.recording.samples) {
    times_ << sample->seconds;
  }
  bands_.clear();
  for (const StageProfile* stage : holders) {
    if (bands_.size() < mostBands) {
      bands_.push_back({stage->id, toQString(stage->name), QList<double>(times_.size())});
    } else {
      bands_.back().stageId.clear();
      bands_.back().name = "other stages";
    }
    for (int sample = 0; const LevelSample& level : levelsOf(whole, stage->id)) {
      bands_.back().bytes[sample++] += static_cast<double>(level.heldBytes);
    }
  }
}

void MemoryChart::plotRun() {
  plot().clearGraphs();
  plot().clearItems();
  if (!run().whole || run().whole->recording.samples.empty()) {
    showHint("Press F5 to see which stages hold memory, and when.");
    return;
  }
  gatherBands();
  const StageColors colors(run().whole->recording);
  std::vector<LegendEntry> legend;
  QList<double> stack(times_.size());
  QCPGraph* below = nullptr;
  for (const Band& band : bands_) {
    std::ranges::transform(stack, band.bytes, stack.begin(), std::plus());
    QCPGraph* graph = plot().addGraph();
    graph->setData(times_, stack, true);
    QColor color = colors.of(band.stageId);
    legend.insert(legend.begin(), {band.name, color, band.stageId});
    graph->setPen(QPen(color, 1));
    color.setAlpha(!band.stageId.empty() && band.stageId == run().selectedId ? 225 : 110);
    graph->setBrush(color);
    graph->setChannelFillGraph(std::exchange(below, graph));
  }
  QList<double> resident;
  for (const auto& sample : run().whole->recording.samples) {
    resident << static_cast<double>(sample->residentBytes);
  }
  const double mostHeld = std::ranges::max(stack);
  const double mostResident = std::ranges::max(resident);
  // On one scale, a large process would flatten its buffers.
  const bool hasOwnAxis = mostHeld > 0 && mostResident > 4 * mostHeld;
  QCPGraph* process = plot().addGraph(plot().xAxis, hasOwnAxis ? plot().yAxis2 : plot().yAxis);
  process->setData(times_, resident, true);
  process->setPen(QPen(theme().text, 1));
  legend.insert(legend.begin(),
                {hasOwnAxis ? "process (right)" : "process", theme().text, {}, LegendEntry::Mark::Line});
  plot().yAxis2->setVisible(hasOwnAxis);
  plot().yAxis2->setRange(0, 1.08 * std::max(mostResident, 4.0));
  plot().yAxis->setRange(0, hasOwnAxis ? std::max(1.5 * mostHeld, 4.0) : 1.2 * std::max({mostHeld, mostResident, 4.0}));
  if (mostHeld > 0) {
    const double when = times_[stack.indexOf(mostHeld)];
    addLabel("highest sample " + toQString(formatBytes(mostHeld)), {when, mostHeld},
             (when < times_.back() / 2 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignBottom, theme().muted)
        ->setClipToAxisRect(true);
  }
  setLegend(std::move(legend));
  showPlot();
}

int MemoryChart::sampleAt(const QPoint& point) const {
  const double seconds = coordinateAt(point.x());
  return static_cast<int>(std::ranges::min_element(times_, {}, [&](double time) { return std::abs(time - seconds); }) -
                          times_.begin());
}

QString MemoryChart::explainData(const QPoint& point) const {
  const int sample = sampleAt(point);
  const RunSample& moment = *run().whole->recording.samples.at(sample);
  QString text = toQString(fmt::format("At {}, the process has {} resident.", formatDuration(moment.seconds),
                                       formatBytes(static_cast<double>(moment.residentBytes))));
  for (const Band& band : bands_) {
    text += '\n' + band.name + ": " + toQString(formatBytes(band.bytes[sample]));
  }
  return text;
}

std::string MemoryChart::stageAt(const QPoint& point) const {
  if (!plot().axisRect()->rect().contains(point)) {
    return TimeChart::stageAt(point);
  }
  double above = plot().yAxis->pixelToCoord(point.y());
  for (const Band& band : bands_) {
    above -= band.bytes[sampleAt(point)];
    if (above <= 0) {
      return band.stageId;
    }
  }
  return {};
}

} // namespace millrace
