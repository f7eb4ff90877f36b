#include "widgets/canvas/canvas_painter.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <cmath>

namespace millrace {

namespace {

constexpr double nodePadding = 13;

QRectF nodeLine(const CanvasNode& node, double top, double height = 18) {
  return {node.position.x() + nodePadding, node.position.y() + top, nodeSize.width() - 2 * nodePadding, height};
}

void fillRounded(QPainter& painter, const QRectF& box, double radius, const QColor& color) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(box, radius, radius);
}

double textWidth(const QPainter& painter, const QString& text) {
  return std::ceil(QFontMetricsF(painter.font()).horizontalAdvance(text)) + 1;
}

/// Leaves out whole trailing parts, which reads better than cutting one in the middle.
QString partsThatFit(const QPainter& painter, QString text, const QString& separator, double width) {
  while (textWidth(painter, text) > width && text.contains(separator)) {
    text.truncate(text.lastIndexOf(separator));
  }
  return text;
}

void paintHeat(QPainter& painter, const CanvasNode& node, double heat, bool isStale) {
  const QRectF line = nodeLine(node, 61);
  const QRectF track(line.left(), line.center().y() - 4, line.width() - (isStale ? 64 : 42), 8);
  const QColor liveColor = node.isHot ? theme().hot : theme().good;
  fillRounded(painter, track, 4, theme().well);
  fillRounded(painter, {track.topLeft(), QSizeF(std::max(track.width() * heat, 5.0), 8)}, 4,
              isStale ? theme().faint : liveColor);
  const QString share = QString::number(std::lround(heat * 100)) + '%';
  if (isStale) {
    painter.setFont(uiFont(11));
    drawElided(painter, line, share + " stale", theme().muted, Qt::AlignRight);
  } else {
    painter.setFont(uiFont(12, QFont::DemiBold));
    drawElided(painter, line, share, node.isHot ? theme().hot : theme().text, Qt::AlignRight);
  }
}

void paintStageText(QPainter& painter, const CanvasNode& node, bool isStale) {
  const QRectF title = nodeLine(node, 11, 20);
  fillRounded(painter, {title.left(), title.top() + 3, 14, 14}, 4, node.color);
  painter.setFont(uiFont(14, QFont::DemiBold));
  const QRectF nameBox = title.adjusted(21, 0, 0, 0);
  drawElided(painter, nameBox, node.name, theme().text);
  const QRectF kindBox = nameBox.adjusted(textWidth(painter, node.name) + 6, 1, 0, 0);
  painter.setFont(uiFont(11));
  if (kindBox.width() >= 36) {
    drawElided(painter, kindBox, node.kind, theme().muted, Qt::AlignRight);
  }
  painter.setFont(uiFont(12));
  const QRectF summary = nodeLine(node, 35);
  drawElided(painter, summary, partsThatFit(painter, node.summary, " · ", summary.width()), theme().muted);
  if (!node.problem.isEmpty()) {
    drawElided(painter, nodeLine(node, 61), node.problem, theme().error);
  } else if (node.heat) {
    paintHeat(painter, node, *node.heat, isStale);
  } else {
    painter.setFont(uiFont(11));
    drawElided(painter, nodeLine(node, 61), node.figure, blended(theme().faint, theme().muted, 0.4F));
  }
}

void paintJobText(QPainter& painter, const CanvasNode& node, bool isStale) {
  painter.setFont(uiFont(14, QFont::DemiBold));
  drawElided(painter, nodeLine(node, 11, 20), node.name, theme().text);
  if (node.figure.isEmpty()) {
    painter.setFont(uiFont(12));
    painter.setPen(theme().muted);
    painter.drawText(nodeLine(node, 37, 48), Qt::TextWordWrap, node.summary);
    return;
  }
  const QRectF rate = nodeLine(node, 33, 28);
  painter.setFont(uiFont(23, QFont::DemiBold));
  drawElided(painter, rate, node.figure, isStale ? theme().faint : theme().text);
  const QRectF unit = rate.adjusted(textWidth(painter, node.figure) + 5, 7, 0, 0);
  painter.setFont(uiFont(12));
  drawElided(painter, unit, node.kind, theme().muted);
  drawElided(painter, nodeLine(node, 63), node.summary, node.isHot && !isStale ? theme().hot : theme().muted);
}

void paintPorts(QPainter& painter, const CanvasNode& node) {
  painter.setBrush(theme().well);
  for (int slot = 0; slot < node.inputPorts; ++slot) {
    painter.setPen(QPen(slot < node.wiredInputs ? theme().muted : theme().faint, 1.6));
    painter.drawEllipse(inputPort(node, slot), 5, 5);
  }
  if (!node.isTrainingJob) {
    painter.setPen(QPen(theme().muted, 1.6));
    painter.drawEllipse(outputPort(node), 5, 5);
  }
}

void paintNode(QPainter& painter, const CanvasNode& node, bool isSelected, bool isStale) {
  QPen outline(node.problem.isEmpty() ? theme().border : theme().error, 1.2,
               node.isTrainingJob ? Qt::DashLine : Qt::SolidLine);
  painter.setPen(isSelected ? QPen(theme().accent, 2) : outline);
  painter.setBrush(node.isTrainingJob ? theme().panel : theme().card);
  painter.drawRoundedRect(nodeRect(node), 9, 9);
  if (node.isTrainingJob) {
    paintJobText(painter, node, isStale);
  } else {
    paintStageText(painter, node, isStale);
  }
  paintPorts(painter, node);
  if (!node.problem.isEmpty()) {
    const QRectF badge(nodeRect(node).topRight() - QPointF(13, 7), QSizeF(20, 20));
    fillRounded(painter, badge, 10, theme().error);
    painter.setFont(uiFont(13, QFont::Bold));
    drawElided(painter, badge, "!", theme().well, Qt::AlignHCenter);
  }
}

void paintWire(QPainter& painter, const CanvasWire& wire, const WireRoute& route, bool isMarked) {
  painter.strokePath(route.path, isMarked ? QPen(theme().accent, 3) : QPen(theme().muted, 1.7));
  painter.setFont(uiFont(11));
  for (const QString& label : wire.labels) {
    if (const double spare = route.labelBox.width() - textWidth(painter, label); spare >= 0) {
      // A sloping wire would run through its own label.
      fillRounded(painter, route.labelBox.adjusted(spare / 2, 0, -spare / 2, 0), 3, theme().well);
      drawElided(painter, route.labelBox, label, isMarked ? theme().text : theme().muted, Qt::AlignHCenter);
      return;
    }
  }
}

} // namespace

void paintGrid(QPainter& painter, const QRectF& visible) {
  const double pitch = painter.transform().m11() < 0.5 ? 104 : 26;
  QPolygonF dots;
  const QPointF first(std::ceil(visible.left() / pitch) * pitch, std::ceil(visible.top() / pitch) * pitch);
  for (int row = 0; row * pitch < visible.height(); ++row) {
    for (int column = 0; column * pitch < visible.width(); ++column) {
      dots << first + QPointF(column, row) * pitch;
    }
  }
  QPen pen(theme().card, 2);
  pen.setCosmetic(true);
  painter.setPen(pen);
  painter.drawPoints(dots);
}

void paintGraph(QPainter& painter, const CanvasGraph& graph, const CanvasMarks& marks, const QRectF& visible) {
  const QRectF reach = visible.adjusted(-30, -30, 30, 30);
  for (const CanvasWire& wire : graph.wires) {
    const WireRoute route = routeOf(graph, wire.ends);
    if (wire.ends != marks.liftedWire && reach.intersects(route.path.controlPointRect().adjusted(-1, -1, 1, 1))) {
      paintWire(painter, wire, route, wire.ends == marks.selectedWire || wire.ends == marks.targetWire);
    }
  }
  for (const CanvasNode& node : graph.nodes) {
    if (reach.intersects(nodeRect(node))) {
      paintNode(painter, node, marks.selectedNodes.contains(node.id), graph.isHeatStale);
    }
  }
  if (marks.looseWire) {
    painter.strokePath(routeBetween(marks.looseWire->p1(), marks.looseWire->p2()).path,
                       QPen(marks.refusal.isEmpty() ? theme().accent : theme().error, 2.2));
  }
  if (marks.selectionBox) {
    QColor wash = theme().accent;
    wash.setAlpha(28);
    painter.setPen(QPen(theme().accent, 0));
    painter.setBrush(wash);
    painter.drawRect(*marks.selectionBox);
  }
}

} // namespace millrace
