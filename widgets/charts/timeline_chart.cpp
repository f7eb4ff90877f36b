#include "widgets/charts/timeline_chart.h"

#include "engine/core/text.h"
#include "engine/profile/profile_export.h"
#include "widgets/charts/stage_colors.h"
#include "widgets/common/theme.h"
#include <QScrollBar>
#include <qcustomplot.h>

namespace millrace {

namespace {

constexpr int threadNameWidth = 84;
constexpr int threadGap = 3;
constexpr int leastThreadHeight = 12;
constexpr int narrowestSpanPixels = 3;

std::int64_t nanosecondsOf(double seconds) { return std::llround(seconds * 1e9); }

void paintZigzag(QPainter& painter, const QRect& box) {
  QPolygon line;
  for (int x = box.left(); x <= box.right(); x += 4) {
    line << QPoint(x, box.center().y() + (line.size() % 2 == 0 ? -1 : 2));
  }
  painter.setPen(QPen(theme().well, 0));
  painter.drawPolyline(line);
}

} // namespace

TimelineChart::TimelineChart() : TimeChart("timelineChart"), scrollBar_(new QScrollBar(Qt::Vertical, &plot())) {
  plot().yAxis->setVisible(false);
  plot().xAxis->grid()->setVisible(true);
  plot().xAxis->ticker()->setTickCount(8);
  plot().axisRect()->setMinimumMargins({threadNameWidth, 0, 16, 4});
  addPainting("main", [this](QPainter& painter) {
    paintThreads(painter);
    paintLevels(painter);
  });
  scrollBar_->setAccessibleName("Threads");
  connect(scrollBar_, &QScrollBar::valueChanged, this, [this] { plot().replot(QCustomPlot::rpQueuedReplot); });
  connect(&plot(), &QCustomPlot::afterLayout, this, &TimelineChart::fitScrollBar);
  addCommand("Scroll up", "Up", [this] { scrollDown(-30); });
  addCommand("Scroll down", "Down", [this] { scrollDown(30); });
  setRun({});
}

void TimelineChart::setSpans(std::shared_ptr<const SpanIndex> index, std::shared_ptr<const Profile> traced) {
  index_ = std::move(index);
  traced_ = std::move(traced);
  rows_.clear();
  if (index_) {
    for (const auto& [place, spans] : index_->rows()) {
      Row row{&spans, place.first, 0, static_cast<int>(rows_.size())};
      if (!rows_.empty()) {
        const bool isSameThread = rows_.back().thread == row.thread;
        row.threadOrdinal = rows_.back().threadOrdinal + (isSameThread ? 0 : 1);
        row.firstOfThread = isSameThread ? rows_.back().firstOfThread : row.firstOfThread;
      }
      rows_.push_back(row);
    }
  }
  plot().replot(QCustomPlot::rpQueuedReplot);
}

void TimelineChart::plotRun() {
  const Profile* whole = run().whole.get();
  const std::int64_t dropped = whole != nullptr ? whole->recording.trace.droppedSpans : 0;
  const QString title =
      whole != nullptr && whole->tensorflow ? "Threads over time, in the traced pass" : "Threads over time";
  setTitle(dropped > 0 ? title + " (the trace is full: the last " + counted(dropped, "span") + " went unrecorded)"
                       : title);
  buffers_.clear();
  if (whole == nullptr || whole->stages.empty()) {
    showHint("Press F5 to see what each thread does, how full the buffers are, and what AUTOTUNE decides.");
    return;
  }
  using Mark = LegendEntry::Mark;
  std::vector<LegendEntry> legend = {{"working", theme().muted},
                                     {"waiting", theme().muted, {}, Mark::Line},
                                     {"AUTOTUNE", theme().muted, {}, Mark::Triangle}};
  const StageColors colors(whole->recording);
  for (const StageProfile& stage : whole->stages) {
    legend.push_back({toQString(stage.name), colors.of(stage.id), stage.id});
    // TensorFlow's trace gives a buffer's mean fill only.
    if (stage.bufferCapacity > 0 && !whole->tensorflow) {
      buffers_.push_back({stage.id, stage.name, levelsOf(*whole, stage.id)});
    }
  }
  setLegend(std::move(legend));
  showPlot();
}

QRect TimelineChart::levelsBox() const {
  QRect box = plot().axisRect()->rect();
  box.setTop(box.bottom() - std::clamp(box.height() / 5, 24, 90));
  return box;
}

QRect TimelineChart::threadsBox() const {
  return plot().axisRect()->rect().adjusted(0, 0, 0, -levelsBox().height() - threadGap);
}

int TimelineChart::rowHeight() const {
  const int gaps = rows_.empty() ? 0 : rows_.back().threadOrdinal * threadGap;
  return std::clamp((threadsBox().height() - gaps) / std::max(static_cast<int>(rows_.size()), 1),
                    leastThreadHeight - threadGap, 18);
}

QRect TimelineChart::rowBox(int row) const {
  const QRect area = threadsBox();
  return {area.left(),
          area.top() + 2 + row * rowHeight() + rows_.at(row).threadOrdinal * threadGap - scrollBar_->value(),
          area.width(), rowHeight() - 1};
}

void TimelineChart::fitScrollBar() {
  const QRect area = threadsBox();
  const int hidden =
      rows_.empty() ? 0 : rowBox(static_cast<int>(rows_.size()) - 1).bottom() + scrollBar_->value() - area.bottom();
  scrollBar_->setRange(0, std::max(hidden, 0));
  scrollBar_->setPageStep(area.height());
  scrollBar_->setGeometry(area.right() + 3, area.top(), 10, area.height());
  scrollBar_->setVisible(hidden > 0);
}

void TimelineChart::scrollDown(int pixels) { scrollBar_->setValue(scrollBar_->value() + pixels); }

QString TimelineChart::threadName(int thread) const {
  const std::vector<std::string>& names = traced_->recording.trace.threadNames;
  if (thread >= std::ssize(names)) {
    return QString("thread %1").arg(thread + 1);
  }
  const QString name = toQString(names[thread]).remove("millrace-");
  return name == "job"
             ? "training job"
             : name + ' ' + QString::number(std::count(names.begin(), names.begin() + thread + 1, names[thread]));
}

const StageIdentity& TimelineChart::identityOf(std::int32_t node) const {
  // A stage can leave a span before a sample has seen it.
  static const StageIdentity unseen{"", "a new stage"};
  const std::vector<RecordedNode>& nodes = traced_->recording.nodes;
  return node >= 0 && node < std::ssize(nodes) ? nodes[node].identity : unseen;
}

std::vector<SpanBlock> TimelineChart::blocksOf(const Row& row) const {
  const auto [from, to] = shownExtent();
  return row.spans->blocksWithin(nanosecondsOf(from), nanosecondsOf(to),
                                 nanosecondsOf((to - from) * narrowestSpanPixels / std::max(threadsBox().width(), 1)));
}

void TimelineChart::paintThreads(QPainter& painter) const {
  const QRect area = threadsBox();
  painter.setFont(uiFont(10));
  if (rows_.empty()) {
    const bool hasSpans = run().whole && !run().whole->recording.trace.spans.empty();
    const bool isTraced = run().whole && run().whole->recording.traceDetail.stages;
    painter.setFont(uiFont());
    drawElided(painter, area,
               hasSpans ? "Reading the trace…"
               : isTraced
                   ? "No call was long enough to be traced."
                   : "This run has no trace: its trace level was too low, or it is an old run whose spans were let go.",
               theme().muted, Qt::AlignHCenter);
    return;
  }
  const StageColors colors(traced_->recording);
  const bool hasSelection = traced_->findStage(run().selectedId) != nullptr;
  std::vector<QColor> nodeColors;
  for (const RecordedNode& node : traced_->recording.nodes) {
    const bool standsOut =
        !hasSelection || node.identity.id == run().selectedId || node.identity.enclosingId == run().selectedId;
    nodeColors.push_back(blended(theme().well, colors.of(node.identity.id), standsOut ? 1 : 0.6F));
  }
  std::vector<std::pair<QRect, std::int32_t>> named;
  for (int position = 0; position < std::ssize(rows_); ++position) {
    const QRect box = rowBox(position);
    // Waits that are scrolled out below still dim the calls above them.
    if (box.bottom() < area.top() || rowBox(rows_[position].firstOfThread).top() > area.bottom()) {
      continue;
    }
    painter.setClipRect(area.adjusted(-threadNameWidth, 0, 0, 0));
    if (rows_[position].firstOfThread == position) {
      painter.fillRect(area.left() - threadNameWidth, box.top() - 2, area.width() + threadNameWidth, 1, theme().border);
      drawElided(painter,
                 QRect(area.left() - threadNameWidth, box.top() - 2, threadNameWidth - 4,
                       std::max(box.height() + 4, leastThreadHeight)),
                 threadName(rows_[position].thread), theme().muted);
    }
    painter.setClipRect(area);
    paintRow(painter, position, nodeColors, named);
  }
  QColor backing = theme().well;
  backing.setAlpha(150);
  for (const auto& [box, node] : named) {
    const QString name = toQString(identityOf(node).name);
    const QRect label(box.left() + 2, box.center().y() - 5,
                      std::min(painter.fontMetrics().horizontalAdvance(name) + 6, box.width() - 4), 12);
    painter.fillRect(label & box, backing);
    drawElided(painter, label, name, theme().text, Qt::AlignHCenter);
  }
  painter.setClipping(false);
}

void TimelineChart::paintRow(QPainter& painter, int position, const std::vector<QColor>& nodeColors,
                             std::vector<std::pair<QRect, std::int32_t>>& named) const {
  const QRect row = rowBox(position);
  const int threadTop = rowBox(rows_[position].firstOfThread).top();
  const auto edge = [&](std::int64_t time) {
    return qRound(std::clamp(pixelOf(static_cast<double>(time) * 1e-9), row.left() - 1.0, row.right() + 2.0));
  };
  QColor veil = theme().well;
  veil.setAlpha(185);
  for (const SpanBlock& block : blocksOf(rows_[position])) {
    const int left = edge(block.start);
    const int width = edge(block.end) - left;
    const QRect box(left, row.top(), std::max(block.count == 1 && width > narrowestSpanPixels ? width - 1 : width, 1),
                    row.height());
    const QColor color =
        block.node >= 0 && block.node < std::ssize(nodeColors) ? nodeColors[block.node] : theme().faint;
    if (isWait(block.kind)) {
      // The calls around a wait are not working either.
      painter.fillRect(left, threadTop, box.width(), row.top() - threadTop, veil);
      painter.fillRect(left, box.center().y(), box.width(), 2, color);
    } else {
      painter.fillRect(
          block.kind == Span::Kind::Storage ? box.adjusted(0, row.height() / 4, 0, -row.height() / 4) : box, color);
    }
    if (block.count > 1 && block.kind == Span::Kind::Work && width >= 8) {
      paintZigzag(painter, box);
    } else if (block.count == 1 && block.kind == Span::Kind::Work && width >= 48 && row.height() >= 10) {
      named.emplace_back(box, block.node);
    }
  }
}

void TimelineChart::paintLevels(QPainter& painter) const {
  if (!run().whole) {
    return;
  }
  const QRect area = levelsBox();
  painter.setFont(uiFont(10));
  painter.fillRect(area.left() - threadNameWidth, area.top() - 1, area.width() + threadNameWidth, 1, theme().border);
  drawElided(painter, QRect(area.left() - threadNameWidth, area.top(), threadNameWidth - 2, area.height()),
             "buffers, 0–100%", theme().muted);
  if (run().whole->tensorflow) {
    drawElided(painter, area.adjusted(6, 0, 0, -12),
               "TensorFlow gives only each buffer’s mean fill, which Stages shows.", theme().faint);
  }
  painter.setClipRect(area);
  const StageColors colors(run().whole->recording);
  const auto heightOf = [&](const LevelSample& level) {
    const double fill =
        static_cast<double>(level.heldElements) / static_cast<double>(std::max<std::int64_t>(level.bufferCapacity, 1));
    return area.bottom() - 1 - std::clamp(fill, 0.0, 1.0) * (area.height() - 10);
  };
  for (const Buffer& buffer : buffers_) {
    QPolygonF steps;
    for (const LevelSample& level : buffer.levels) {
      const double x = std::clamp(pixelOf(level.seconds), area.left() - 2.0, area.right() + 2.0);
      steps << QPointF(steps.isEmpty() ? area.left() : steps.back().x(), heightOf(level))
            << QPointF(x, heightOf(level));
    }
    painter.setPen(QPen(colors.of(buffer.stageId), 0));
    painter.drawPolyline(steps);
    if (buffer.stageId == run().selectedId) {
      painter.drawPolyline(steps.translated(0, 1));
    }
  }
  double drawnUntil = area.left() - 4;
  for (const ProfileEvent& event : run().whole->recording.events) {
    if (const double x = pixelOf(event.seconds); !event.isByUser && x >= drawnUntil && x <= area.right() + 4) {
      paintTriangle(painter, {x, area.top() + 8.0}, colors.of(event.stageId));
      drawnUntil = x + 3;
    }
  }
}

std::optional<std::pair<TimelineChart::Row, SpanBlock>> TimelineChart::blockAt(const QPoint& point) const {
  for (int position = 0; position < std::ssize(rows_) && threadsBox().contains(point); ++position) {
    if (rowBox(position).adjusted(0, 0, 0, 1).contains(point)) {
      const std::vector<SpanBlock> blocks = blocksOf(rows_[position]);
      const std::int64_t time = nanosecondsOf(coordinateAt(point.x()));
      const auto distance = [&](const SpanBlock& block) {
        return std::max<std::int64_t>({block.start - time, time - block.end, 0});
      };
      const auto nearest = std::ranges::min_element(blocks, {}, distance);
      if (nearest != blocks.end() && distance(*nearest) <= nanosecondsOf(coordinateAt(point.x() + 2)) - time) {
        return std::pair(rows_[position], *nearest);
      }
    }
  }
  return std::nullopt;
}

std::string TimelineChart::stageAt(const QPoint& point) const {
  const auto found = blockAt(point);
  return found ? identityOf(found->second.node).id : TimeChart::stageAt(point);
}

QString TimelineChart::explainData(const QPoint& point) const {
  const auto found = blockAt(point);
  if (!found) {
    return levelsBox().contains(point) ? explainLevels(point) : QString();
  }
  const auto& [row, block] = *found;
  const std::string what = fmt::format("“{}”: {}", identityOf(block.node).name, spanKindName(block.kind));
  const std::string length = formatDuration(static_cast<double>(block.end - block.start) * 1e-9);
  return toQString(block.count == 1 ? what + ", " + length
                                    : fmt::format("{} spans in {}, such as {}. Zoom in to tell them apart.",
                                                  block.count, length, what)) +
         toQString(fmt::format("\nFrom {:.6f} s, on ", static_cast<double>(block.start) * 1e-9)) +
         threadName(row.thread);
}

QString TimelineChart::explainLevels(const QPoint& point) const {
  constexpr int mostLines = 12;
  QStringList lines;
  for (const ProfileEvent& event : run().whole->recording.events) {
    if (!event.isByUser && std::abs(pixelOf(event.seconds) - point.x()) <= 5) {
      lines << toQString(describeEvent(*run().whole, event));
    }
  }
  for (const Buffer& buffer : buffers_) {
    const auto level = std::ranges::lower_bound(buffer.levels, coordinateAt(point.x()), {}, &LevelSample::seconds);
    if (level != buffer.levels.end()) {
      lines << toQString(fmt::format("“{}” holds {} of {}", buffer.name, level->heldElements, level->bufferCapacity));
    }
  }
  return lines.mid(0, mostLines).join('\n') +
         (lines.size() > mostLines ? QString("\nand %1 more").arg(lines.size() - mostLines) : "");
}

} // namespace millrace
