#include "widgets/charts/time_chart.h"

#include "engine/core/text.h"
#include "engine/profile/profile_export.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

constexpr int legendRowHeight = 15;
constexpr int legendColumnWidth = 112;

class Painting final : public QCPLayerable {
public:
  Painting(QCustomPlot& plot, const QString& layer, std::function<void(QPainter&)> paint)
      : QCPLayerable(&plot, layer), paint_(std::move(paint)) {}

protected:
  void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
  void draw(QCPPainter* painter) override { paint_(*painter); }

private:
  std::function<void(QPainter&)> paint_;
};

class SecondsTicker final : public QCPAxisTicker {
protected:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return QString::number(tick, 'f', 7).remove(QRegularExpression(R"(\.?0+$)")) + " s";
  }
};

QColor translucent(QColor color, int alpha) {
  color.setAlpha(alpha);
  return color;
}

QString shortNameOf(const ProfileEvent& event) {
  if (event.setting == ProfileEvent::Setting::StepSeconds) {
    return "step " + toQString(formatDuration(event.value));
  }
  return (event.setting == ProfileEvent::Setting::Parallelism ? "parallelism " : "buffer ") +
         toQString(formatQuantity(event.value));
}

} // namespace

TimeChart::TimeChart(const QString& name) : ZoomChart(name, 1e-6) {
  plot().xAxis->setTicker(QSharedPointer<SecondsTicker>::create());
  addCommand("Use the time in view as the range", "R",
             [this] { chooseRange(shownExtent().first, shownExtent().second); });
  rangeCommands_ = {addCommand("Zoom to the range", "Z", [this] { zoomTo(run_.range->first, run_.range->second); }),
                    addCommand("Clear the range", "Esc", [this] { emit rangeCleared(); })};
  for (QAction* command : rangeCommands_) {
    command->setEnabled(false);
  }
  addPainting("axes", [this](QPainter& painter) {
    paintLegend(painter);
    paintMarks(painter);
  });
  connect(&plot(), &QCustomPlot::beforeReplot, this,
          [this] { plot().plotLayout()->setMargins({0, 0, legendColumns() * legendColumnWidth, 0}); });
}

void TimeChart::setRun(const ShownRun& run) {
  // No two runs give their first element at the same nanosecond.
  const std::optional<double> warmUp = run_.whole ? run_.whole->recording.warmUpSeconds : std::nullopt;
  if (!run.whole || (warmUp && warmUp != run.whole->recording.warmUpSeconds)) {
    resetZoom();
  }
  run_ = run;
  for (QAction* command : rangeCommands_) {
    command->setEnabled(run.range.has_value());
  }
  if (run.whole) {
    setExtent(0, std::max(run.whole->runSeconds(), run.whole->state == Profile::State::Running ? 3 : 1e-3));
  }
  plotRun();
}

void TimeChart::changeEvent(QEvent* event) {
  ZoomChart::changeEvent(event);
  if (event->type() == QEvent::StyleChange && run_.whole) {
    plotRun();
  }
}

void TimeChart::addPainting(const QString& layer, std::function<void(QPainter&)> paint) {
  new Painting(plot(), layer, std::move(paint));
}

void TimeChart::drag(double from, double to, bool isDone) {
  draggedRange_ = isDone ? std::nullopt : std::optional(std::pair(std::min(from, to), std::max(from, to)));
  plot().replot(QCustomPlot::rpQueuedReplot);
  if (isDone) {
    chooseRange(std::min(from, to), std::max(from, to));
  }
}

void TimeChart::chooseRange(double from, double to) {
  from = std::max(from, shownExtent().first);
  to = std::min({to, shownExtent().second, run_.whole ? run_.whole->runSeconds() : 0});
  if (from < to) {
    emit rangeChosen(from, to);
  }
}

double TimeChart::warmUpSeconds() const {
  return run_.whole->recording.warmUpSeconds.value_or(run_.whole->runSeconds());
}

void TimeChart::paintMarks(QPainter& painter) const {
  if (!run_.whole) {
    return;
  }
  const QRectF area = plot().axisRect()->rect();
  const auto band = [&](double from, double to) {
    const auto edge = [&](double seconds) { return std::clamp(pixelOf(seconds), area.left() - 2, area.right() + 2); };
    return QRectF(QPointF(edge(from), area.top()), QPointF(edge(to), area.bottom()));
  };
  const auto tag = [&](double left, double top, const QString& text, const QColor& color) {
    QRectF box(left + 2, top, painter.fontMetrics().horizontalAdvance(text) + 6, 14);
    box.moveRight(std::min(box.right(), area.right()));
    painter.fillRect(box, translucent(theme().well, 215));
    drawElided(painter, box, text, color, Qt::AlignHCenter);
    return box.right();
  };
  painter.setClipRect(area);
  painter.setFont(uiFont(10));
  if (const QRectF warmUp = band(0, warmUpSeconds()); warmUp.right() > area.left()) {
    painter.fillRect(warmUp, translucent(theme().faint, 50));
    painter.setPen(QPen(theme().faint, 1, Qt::DotLine));
    painter.drawLine(warmUp.topRight(), warmUp.bottomRight());
    tag(area.left(), area.bottom() - 15, "warm-up", theme().muted);
  }
  if (const auto range = draggedRange_ ? draggedRange_ : run_.range) {
    const QRectF chosen = band(range->first, range->second);
    painter.fillRect(chosen, translucent(theme().accent, 30));
    painter.setPen(theme().accent);
    painter.drawLine(chosen.topLeft(), chosen.bottomLeft());
    painter.drawLine(chosen.topRight(), chosen.bottomRight());
  }
  double taggedUntil = area.left();
  for (const ProfileEvent& event : run_.whole->recording.events) {
    if (const double x = event.isByUser ? pixelOf(event.seconds) : -1; x >= area.left() && x <= area.right()) {
      painter.setPen(QPen(theme().warning, 1, Qt::DashLine));
      painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
      taggedUntil = x < taggedUntil ? taggedUntil : tag(x, area.bottom() - 30, shortNameOf(event), theme().warning);
    }
  }
}

QString TimeChart::explanationAt(const QPoint& point) const {
  if (!run_.whole || !plot().axisRect()->rect().contains(point)) {
    return {};
  }
  QStringList lines = {explainData(point)};
  for (const ProfileEvent& event : run_.whole->recording.events) {
    if (event.isByUser && std::abs(pixelOf(event.seconds) - point.x()) <= 4) {
      lines << toQString(describeEvent(*run_.whole, event));
    }
  }
  if (coordinateAt(point.x()) < warmUpSeconds()) {
    lines << "Warm-up: no element had come out yet.";
  }
  return lines.join('\n').trimmed();
}

void TimeChart::setLegend(std::vector<LegendEntry> entries) { legend_ = std::move(entries); }
int TimeChart::legendRows() const { return std::max(plot().viewport().height() / legendRowHeight, 1); }
int TimeChart::legendColumns() const {
  return std::min((static_cast<int>(legend_.size()) + legendRows() - 1) / legendRows(), 3);
}

QRect TimeChart::legendBox(int entry) const {
  return {plot().viewport().width() - (legendColumns() - entry / legendRows()) * legendColumnWidth,
          entry % legendRows() * legendRowHeight, legendColumnWidth, legendRowHeight};
}

std::string TimeChart::stageAt(const QPoint& point) const {
  for (int entry = 0; entry < std::ssize(legend_); ++entry) {
    if (legendBox(entry).contains(point)) {
      return legend_[entry].stageId;
    }
  }
  return {};
}

void TimeChart::paintTriangle(QPainter& painter, const QPointF& tip, const QColor& color) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawPolygon(QPolygonF({tip, tip + QPointF(-4, -7), tip + QPointF(4, -7)}));
}

void TimeChart::paintLegend(QPainter& painter) const {
  painter.setFont(uiFont(11));
  for (int position = 0; position < std::min<int>(static_cast<int>(legend_.size()), legendRows() * legendColumns());
       ++position) {
    const LegendEntry& entry = legend_[position];
    const QRect box = legendBox(position);
    const bool isSelected = !entry.stageId.empty() && entry.stageId == run_.selectedId;
    if (isSelected) {
      painter.fillRect(box, theme().selection);
    }
    if (entry.mark == LegendEntry::Mark::Triangle) {
      paintTriangle(painter, {box.left() + 8.0, box.top() + 11.0}, entry.color);
    } else {
      const int height = entry.mark == LegendEntry::Mark::Line ? 2 : 10;
      painter.fillRect(box.left() + 3, box.top() + 8 - height / 2, 10, height, entry.color);
    }
    drawElided(painter, box.adjusted(18, 0, 0, 0), entry.text, isSelected ? theme().text : theme().muted);
  }
}

} // namespace millrace
