#include "widgets/charts/work_chart.h"

#include "engine/core/text.h"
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
    : ZoomChart("workChart", 1e-4, Anchor::LeftEdge), work_(addBars("working", theme().good)),
      bottleneck_(addBars("bottleneck", theme().hot)), wait_(addBars("waiting for input", theme().border)) {
  bottleneck_->moveAbove(work_);
  wait_->moveAbove(bottleneck_);
  plot().xAxis->setVisible(false);
  for (QCPAxis* axis : {plot().yAxis, plot().yAxis2}) {
    axis->setVisible(true);
    axis->setRangeReversed(true);
    axis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
    axis->setTickLabelFont(uiFont(12));
    axis->setTickLabelColor(theme().text);
    axis->setTickLabelPadding(10);
  }
  QCPLegend* legend = plot().legend;
  // In a row of its own, or its width would limit the plot's.
  auto* footer = new QCPLayoutGrid;
  plot().plotLayout()->addElement(1, 0, footer);
  footer->addElement(0, 0, legend);
  footer->addElement(0, 1, new QCPLayoutElement(&plot()));
  footer->setColumnStretchFactor(1, 0.001);
  plot().plotLayout()->setRowStretchFactor(1, 0.001);
  plot().plotLayout()->setRowSpacing(0);
  legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
  legend->setBrush(Qt::NoBrush);
  legend->setBorderPen(Qt::NoPen);
  legend->setFont(uiFont(11));
  legend->setTextColor(theme().muted);
  legend->setIconSize(14, 14);
  legend->setIconTextPadding(3);
  legend->setMargins({0, 0, 0, 2});
  legend->setMaximumSize(300, 20);
  legend->setVisible(true);
  setRun({});
}

QCPBars* WorkChart::addBars(const QString& name, const QColor& color) {
  auto* bars = new QCPBars(plot().yAxis, plot().xAxis);
  bars->setName(name);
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
  return toQString(fmt::format("For each element of the pipeline, “{}” works {}.\nIt waits {} for input, {} for room, "
                               "{} for a CPU and {} for storage.",
                               stage->name, each(stage->workSeconds), each(stage->waitSeconds),
                               each(stage->roomWaitSeconds), each(stage->cpuWaitSeconds),
                               each(stage->storageWaitSeconds)));
}

void WorkChart::resizeEvent(QResizeEvent* /*event*/) { plotProfile(); }

void WorkChart::plotProfile() {
  constexpr int titleAndLegendHeight = 56;
  constexpr int leastRowHeight = 13;
  const std::size_t mostBars = std::max(3, (height() - titleAndLegendHeight) / leastRowHeight);
  const Profile* profile = run_.part.get();
  plot().clearItems();
  setTitle("Where each stage’s time goes (ms per output element)");
  stageIds_.clear();
  for (QCPBars* bars : {work_, bottleneck_, wait_}) {
    bars->data()->clear();
  }
  if (profile == nullptr || profile->elements == 0) {
    showHint(profile == nullptr ? "Press F5 to see how long each stage works, and how long it only waits."
             : profile->tensorflow && profile->stages.empty() ? "TensorFlow traces the stages at the end of a run."
                                                              : "The pipeline gave no element in this time.");
    return;
  }
  if (profile->stages.size() > mostBars) {
    setTitle(QString("The %1 busiest stages (ms per output element)").arg(mostBars));
  }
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
    wait_->addData(row, stage->waitSeconds * scale);
    longest = std::max(longest, work + stage->waitSeconds * scale);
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
    bars.push_back({names.value(row), work_->dataMainValue(row) + hot, wait_->dataMainValue(row), hot > 0});
  }
  return bars;
}

} // namespace millrace
