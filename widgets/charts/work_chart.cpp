#include "widgets/charts/work_chart.h"

#include "engine/core/text.h"
#include "engine/profile/rates.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

/// The `count` stages that work most, in the pipeline's order.
std::vector<const StageProfile*> busiestStages(const Profile& profile, std::size_t count) {
  std::vector<const StageProfile*> stages;
  stages.reserve(profile.stages.size());
  for (const StageProfile& stage : profile.stages) {
    stages.push_back(&stage);
  }
  const auto weight = [&](const StageProfile* stage) {
    return std::pair(stage->id == profile.verdict.bottleneckId, stage->workSeconds);
  };
  std::sort(stages.begin(), stages.end(),
            [&](const StageProfile* a, const StageProfile* b) { return weight(a) > weight(b); });
  stages.resize(std::min(count, stages.size()));
  std::sort(stages.begin(), stages.end());
  return stages;
}

void markRow(QCustomPlot& plot, double row) {
  auto* mark = new QCPItemRect(&plot);
  mark->setLayer("grid");
  mark->setClipToAxisRect(false);
  mark->setPen(Qt::NoPen);
  mark->setBrush(theme().selection);
  mark->topLeft->setTypeX(QCPItemPosition::ptViewportRatio);
  mark->bottomRight->setTypeX(QCPItemPosition::ptViewportRatio);
  mark->topLeft->setCoords(0, row - 0.5);
  mark->bottomRight->setCoords(1, row + 0.5);
}

} // namespace

WorkChart::WorkChart()
    : ZoomChart("workChart", 1e-4, Anchor::LeftEdge), work_(addBars(theme().good)), bottleneck_(addBars(theme().hot)) {
  bottleneck_->moveAbove(work_);
  plot().xAxis->setVisible(false);
  for (QCPAxis* axis : {plot().yAxis, plot().yAxis2}) {
    axis->setVisible(true);
    axis->setRangeReversed(true);
    axis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
    axis->setTickLabelFont(uiFont(12));
    axis->setTickLabelColor(theme().text);
    axis->setTickLabelPadding(10);
  }
  setRun({});
}

QCPBars* WorkChart::addBars(const QColor& color) {
  auto* bars = new QCPBars(plot().yAxis, plot().xAxis);
  bars->setPen(Qt::NoPen);
  bars->setBrush(color);
  bars->setWidth(0.6);
  return bars;
}

void WorkChart::setRun(const ShownRun& run) {
  run_ = run;
  plotProfile();
}

std::string WorkChart::stageAt(const QPoint& point) const {
  return stageIds_.value(qRound(plot().yAxis->pixelToCoord(point.y()))).toStdString();
}

QString WorkChart::explanationAt(const QPoint& point) const {
  const StageProfile* stage = run_.part ? run_.part->findStage(stageAt(point)) : nullptr;
  if (stage == nullptr) {
    return {};
  }
  const auto each = [&](double seconds) { return formatDuration(seconds / static_cast<double>(run_.part->elements)); };
  return toQString(fmt::format("For each {} of the pipeline, “{}” works {}.\nIt waits {} for input, {} for room, "
                               "{} for a CPU and {} for storage.",
                               rateUnitOf(*run_.part).singular, stage->name, each(stage->workSeconds),
                               each(stage->waitSeconds), each(stage->roomWaitSeconds), each(stage->cpuWaitSeconds),
                               each(stage->storageWaitSeconds)));
}

void WorkChart::resizeEvent(QResizeEvent* /*event*/) { plotProfile(); }

void WorkChart::plotProfile() {
  constexpr int titleHeight = 36;
  constexpr int leastRowHeight = 13;
  const std::size_t mostBars = std::max(3, (height() - titleHeight) / leastRowHeight);
  const Profile* profile = run_.part.get();
  plot().clearItems();
  setTitle("Each stage’s work");
  stageIds_.clear();
  for (QCPBars* bars : {work_, bottleneck_}) {
    bars->data()->clear();
  }
  if (profile == nullptr || profile->elements == 0) {
    showHint(profile == nullptr                               ? "Press F5 to see how long each stage works."
             : profile->tensorflow && profile->stages.empty() ? "TensorFlow traces the stages at the end of a run."
                                                              : "The pipeline gave no element in this time.");
    return;
  }
  setTitle((profile->stages.size() > mostBars ? QString("The %1 busiest stages’ work").arg(mostBars) : title()) +
           " (ms per " + toQString(rateUnitOf(*profile).singular) + ')');
  const double scale = 1000 / static_cast<double>(profile->elements);
  QMap<double, QString> names;
  QMap<double, QString> figures;
  double longest = 1e-9;
  for (const StageProfile* stage : busiestStages(*profile, mostBars)) {
    const auto row = static_cast<double>(stageIds_.size());
    const double work = stage->workSeconds * scale;
    const bool isBottleneck = stage->id == profile->verdict.bottleneckId && !profile->verdict.keepsUp;
    work_->addData(row, isBottleneck ? 0 : work);
    bottleneck_->addData(row, isBottleneck ? work : 0);
    longest = std::max(longest, work);
    names[row] = fontMetrics().elidedText(toQString(stage->name), Qt::ElideRight, 120);
    figures[row] =
        work < 0.001 ? "< 0.001" : toQString(work < 0.1 ? fmt::format("{:.3f}", work) : formatQuantity(work));
    stageIds_ << toQString(stage->id);
    if (stage->id == run_.selectedId) {
      markRow(plot(), row);
    }
  }
  for (const auto& [axis, labels] : {std::pair(plot().yAxis, names), std::pair(plot().yAxis2, figures)}) {
    axis->ticker().staticCast<QCPAxisTickerText>()->setTicks(labels);
    axis->setRange(-0.5, std::max(static_cast<double>(labels.size()), 4.0) - 0.5);
  }
  setExtent(0, longest);
  showPlot();
}

QList<WorkChart::Bar> WorkChart::plottedBars() const {
  const QMap<double, QString> names = plot().yAxis->ticker().staticCast<QCPAxisTickerText>()->ticks();
  QList<Bar> bars;
  for (int row = 0; row < work_->dataCount(); ++row) {
    const double hot = bottleneck_->dataMainValue(row);
    bars.push_back({names.value(row), work_->dataMainValue(row) + hot, hot > 0});
  }
  return bars;
}

} // namespace millrace
