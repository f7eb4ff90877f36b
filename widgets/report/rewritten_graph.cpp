#include "widgets/report/rewritten_graph.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QPainter>
#include <QPainterPath>
#include <map>
#include <set>

namespace millrace {

namespace {

constexpr int chipHeight = 56;
constexpr int chipGap = 22;
constexpr int graphMargin = 8;

class StageChip final : public QAbstractButton {
public:
  StageChip(const RewrittenStage& stage, bool isRewritten, QWidget* parent)
      : QAbstractButton(parent), op_(toQString(stage.op)), detail_(toQString(stage.detail)),
        isAdded_(stage.stageIds.empty()), isRewritten_(isRewritten) {
    setObjectName("rewritten " + toQString(stage.name));
    setAccessibleName(toQString(stage.name));
    setToolTip(plainToolTip(
        QStringList{accessibleName(), op_, detail_, isAdded_ ? "Added by a rewrite." : ""}.join('\n').trimmed()));
    setCheckable(true);
    setEnabled(!isAdded_);
    setCursor(Qt::PointingHandCursor);
    const QFontMetrics small(uiFont(11));
    const int textWidth = std::max({QFontMetrics(uiFont(12, QFont::DemiBold)).horizontalAdvance(accessibleName()),
                                    small.horizontalAdvance(op_), small.horizontalAdvance(detail_)});
    resize(std::clamp(textWidth + 24, 72, 240), chipHeight);
  }

private:
  /// The window's selection decides what is checked.
  void nextCheckState() override {}

  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const QColor mark = isAdded_ ? theme().good : isRewritten_ ? theme().violet : theme().border;
    painter.setPen(
        QPen(isChecked() || hasFocus() ? theme().accent : mark, 1.2, isAdded_ ? Qt::DashLine : Qt::SolidLine));
    painter.setBrush(isChecked() ? theme().selection : theme().card);
    painter.drawRoundedRect(QRectF(rect()).adjusted(1, 1, -1, -1), 7, 7);
    const QRectF line(10, detail_.isEmpty() ? 12 : 5, width() - 20, 16);
    painter.setFont(uiFont(12, QFont::DemiBold));
    drawElided(painter, line, accessibleName(), theme().text);
    painter.setFont(uiFont(11));
    drawElided(painter, line.translated(0, 15), op_, theme().muted);
    drawElided(painter, line.translated(0, 30), detail_, isAdded_ || isRewritten_ ? mark : theme().muted);
  }

  QString op_;
  QString detail_;
  bool isAdded_;
  bool isRewritten_;
};

} // namespace

void RewrittenGraph::setReport(const RewriteReport& report) {
  for (const Node& node : std::exchange(nodes_, {})) {
    delete node.chip;
  }
  std::set<std::string> changed;
  for (const RewritePassReport& pass : report.passes) {
    for (const RewriteChange& change : pass.changes) {
      changed.insert(change.stageIds.begin(), change.stageIds.end());
    }
  }
  for (const RewrittenStage& stage : report.graph) {
    auto* chip = new StageChip(stage,
                               std::any_of(stage.stageIds.begin(), stage.stageIds.end(),
                                           [&](const std::string& id) { return changed.contains(id); }),
                               this);
    connect(chip, &QAbstractButton::clicked, this, [this, stage] { chooseStageIn(stage); });
    chip->show();
    nodes_.push_back({stage, chip});
  }
  assignColumns();
  placeChips();
  setSelectedStage(selectedId_);
}

void RewrittenGraph::setSelectedStage(const QString& id) {
  selectedId_ = id;
  for (const Node& node : nodes_) {
    node.chip->setChecked(std::count(node.stage.stageIds.begin(), node.stage.stageIds.end(), id.toStdString()) > 0);
  }
}

/// Each click on fused stages chooses the next of them.
void RewrittenGraph::chooseStageIn(const RewrittenStage& stage) {
  const std::vector<std::string>& ids = stage.stageIds;
  const std::size_t next = std::find(ids.begin(), ids.end(), selectedId_.toStdString()) - ids.begin() + 1;
  emit stageChosen(toQString(ids.at(next < ids.size() ? next : 0)));
}

void RewrittenGraph::assignColumns() {
  // They count down from the last stage's 0.
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    for (const int input : node->stage.inputs) {
      nodes_[input].column = std::min(nodes_[input].column, node->column - 1);
    }
  }
  std::map<int, int> lanes;
  for (Node& node : nodes_) {
    node.lane = lanes[node.column]++;
  }
}

void RewrittenGraph::placeChips() {
  std::map<int, std::vector<Node*>> columns;
  for (Node& node : nodes_) {
    columns[node.column].push_back(&node);
  }
  QPoint corner(graphMargin, graphMargin);
  int bottom = 0;
  for (const auto& [column, members] : columns) {
    int columnWidth = 0;
    for (const Node* node : members) {
      columnWidth = std::max(columnWidth, node->chip->width());
    }
    if (corner.x() > graphMargin && corner.x() + columnWidth + graphMargin > width()) {
      corner = {graphMargin, bottom + chipGap};
    }
    for (Node* node : members) {
      node->lineTop = corner.y();
      node->chip->setGeometry(corner.x(), corner.y() + node->lane * (chipHeight + 8), columnWidth, chipHeight);
      bottom = std::max(bottom, node->chip->y() + chipHeight);
    }
    corner.rx() += columnWidth + chipGap;
  }
  setMinimumHeight(bottom + graphMargin);
  update();
}

void RewrittenGraph::resizeEvent(QResizeEvent* /*event*/) { placeChips(); }

void RewrittenGraph::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(theme().well);
  painter.drawRoundedRect(rect(), 9, 9);
  const QPen wire(theme().faint, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin);
  constexpr double halfGap = chipGap / 2.0;
  for (const Node& node : nodes_) {
    const QPointF to(node.chip->x(), node.chip->y() + chipHeight / 2.0);
    for (const int index : node.stage.inputs) {
      const Node& input = nodes_[index];
      const QPointF from(input.chip->x() + input.chip->width(), input.chip->y() + chipHeight / 2.0);
      // A wire to anything but the next column runs through the gap above its line.
      const double level =
          input.lineTop == node.lineTop && input.column + 1 == node.column ? to.y() : node.lineTop - halfGap;
      QPainterPath path;
      path.addPolygon(QPolygonF({from,
                                 {from.x() + halfGap, from.y()},
                                 {from.x() + halfGap, level},
                                 {to.x() - halfGap, level},
                                 {to.x() - halfGap, to.y()},
                                 to}));
      path.addPolygon(QPolygonF({to + QPointF(-5, -4), to - QPointF(1, 0), to + QPointF(-5, 4)}));
      painter.strokePath(path, wire);
    }
  }
}

} // namespace millrace
