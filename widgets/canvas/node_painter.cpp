#include "widgets/canvas/node_painter.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <cmath>

namespace millrace {

namespace {

constexpr double nodePadding = 13;

QRectF nodeLine(const CanvasNode& node, double top, double height = 18) {
  return {node.position.x() + nodePadding, node.position.y() + top, nodeSize.width() - 2 * nodePadding, height};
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
  fillRounded(painter, track, 4, theme().border);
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
  // A long name gets smaller letters, and then the room of the coloured square.
  int size = 14;
  do {
    painter.setFont(uiFont(size, QFont::DemiBold));
  } while (textWidth(painter, node.name) > title.width() - 21 && --size >= 11);
  const double squareWidth = size < 11 ? 3 : 14;
  fillRounded(painter, {title.left() - (size < 11 ? 7 : 0), title.top() + 3, squareWidth, 14}, 4, node.color);
  const QRectF nameBox = size < 11 ? title.adjusted(0, 0, 8, 0) : title.adjusted(21, 0, 0, 0);
  drawElided(painter, nameBox, node.name, theme().text);
  const QRectF kindBox = nameBox.adjusted(textWidth(painter, node.name) + 6, 1, 0, 0);
  painter.setFont(uiFont(11));
  if (kindBox.width() >= 36) {
    drawElided(painter, kindBox, node.kind, theme().muted, Qt::AlignRight);
  }
  painter.setFont(uiFont(12));
  const QRectF summary = nodeLine(node, 35).adjusted(node.inner.empty() ? 0 : 14, 0, 0, 0);
  drawElided(painter, summary, partsThatFit(painter, node.summary, " · ", summary.width()), theme().muted);
  if (!node.problem.isEmpty()) {
    drawElided(painter, nodeLine(node, 61), node.problem, theme().error);
  } else if (node.isBypassed) {
    return;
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

void paintToggle(QPainter& painter, const CanvasNode& node) {
  painter.save();
  painter.translate(toggleRect(node).center());
  painter.rotate(node.isOpen ? 90 : 0);
  painter.setPen(Qt::NoPen);
  painter.setBrush(theme().accent);
  painter.drawPolygon(QPolygonF({QPointF(-3, -5), QPointF(5, 0), QPointF(-3, 5)}));
  painter.restore();
}

void paintInnerStages(QPainter& painter, const CanvasNode& node, bool isStale) {
  for (int index = 0; index < std::ssize(node.inner); ++index) {
    const InnerStage& inner = node.inner[index];
    const QRectF box = innerRect(node, index);
    if (index > 0) {
      painter.setPen(QPen(theme().muted, 1.7));
      painter.drawLine(QPointF(box.left() + 12, innerRect(node, index - 1).bottom()), box.topLeft() + QPointF(12, 0));
    }
    painter.setPen(QPen(theme().border, 1));
    painter.setBrush(theme().well);
    painter.drawRoundedRect(box, 6, 6);
    fillRounded(painter, {box.topLeft() + QPointF(7, 7), QSizeF(10, 10)}, 3, inner.color);
    const QRectF title(box.left() + 23, box.top() + 3, box.width() - 30, 17);
    painter.setFont(uiFont(12, QFont::DemiBold));
    drawElided(painter, title.adjusted(0, 0, inner.heat ? -34 : 0, 0), inner.name, theme().text);
    painter.setFont(uiFont(11));
    if (inner.heat) {
      const QColor color = isStale ? theme().faint : node.isHot && *inner.heat >= 0.25 ? theme().hot : theme().good;
      drawElided(painter, title, QString::number(std::lround(*inner.heat * 100)) + '%', color, Qt::AlignRight);
      fillRounded(painter, {box.left() + 6, box.bottom() - 3, (box.width() - 12) * *inner.heat, 2}, 1, color);
    }
    drawElided(painter, title.translated(0, 15).adjusted(-16, 0, 0, 0), inner.type, theme().muted);
  }
}

/// The wire runs on through the stage.
void paintBypass(QPainter& painter, const CanvasNode& node) {
  const double y = nodeLine(node, 61).center().y();
  QPainterPath path(inputPort(node, 0));
  path.cubicTo({14, path.currentPosition().y()}, {4, y}, {26, y});
  path.lineTo(nodeSize.width() - 26, y);
  path.cubicTo({nodeSize.width() - 4, y}, outputPort(node) - QPointF(14, 0), outputPort(node));
  painter.strokePath(path, QPen(theme().muted, 1.7));
  const QRectF tag(nodeSize.width() / 2 - 35, y - 9, 70, 18);
  fillRounded(painter, tag, 9, theme().muted);
  painter.setFont(uiFont(11, QFont::DemiBold));
  drawElided(painter, tag, "bypassed", theme().well, Qt::AlignHCenter);
}

/// The two differ in shape as well as in colour.
void paintBadge(QPainter& painter, const CanvasNode& node) {
  const QRectF badge(nodeRect(node).topRight() - QPointF(13, 7), QSizeF(20, 20));
  if (node.problem.isEmpty()) {
    painter.setPen(QPen(theme().warning, 3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(theme().warning);
    painter.drawPolygon(QPolygonF({badge.bottomLeft() + QPointF(1, -3), badge.bottomRight() - QPointF(1, 3),
                                   QPointF(badge.center().x(), badge.top() + 1)}));
  } else {
    fillRounded(painter, badge, 10, theme().error);
  }
  painter.setFont(uiFont(13, QFont::Bold));
  drawElided(painter, badge.translated(0, node.problem.isEmpty() ? 1 : 0), "!", theme().well, Qt::AlignHCenter);
}

void paintDistantFace(QPainter& painter, const CanvasNode& node) {
  fillRounded(painter, {12, 12, nodeSize.width() - 24, 14}, 7,
              node.isHot           ? theme().hot
              : node.isTrainingJob ? theme().faint
                                   : node.color);
  painter.setFont(uiFont(26, QFont::DemiBold));
  drawElided(painter, nodeLine(node, 34, 46), node.name, theme().text);
}

} // namespace

void fillRounded(QPainter& painter, const QRectF& box, double radius, const QColor& color) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(box, radius, radius);
}

double textWidth(const QPainter& painter, const QString& text) {
  return std::ceil(QFontMetricsF(painter.font()).horizontalAdvance(text)) + 1;
}

void paintNode(QPainter& painter, CanvasNode node, const NodeLook& look) {
  node.position = {};
  const bool isHollow = node.isTrainingJob || node.isBypassed;
  const double weight = look.isDistant ? 3 : 1;
  const QPen outline(!node.problem.isEmpty() ? theme().error
                     : node.isBypassed       ? theme().faint
                                             : theme().border,
                     1.2 * weight, isHollow ? Qt::DashLine : Qt::SolidLine);
  painter.setPen(look.isSelected ? QPen(theme().accent, 2 * weight) : outline);
  painter.setBrush(node.isBypassed ? theme().well : node.isTrainingJob ? theme().panel : theme().card);
  painter.drawRoundedRect(nodeRect(node), 9, 9);
  painter.setOpacity(node.isBypassed ? 0.5 : 1);
  if (look.isDistant) {
    paintDistantFace(painter, node);
  } else if (node.isTrainingJob) {
    paintJobText(painter, node, look.isHeatStale);
  } else {
    paintStageText(painter, node, look.isHeatStale);
  }
  painter.setOpacity(1);
  if (!node.inner.empty() && !look.isDistant) {
    paintToggle(painter, node);
  }
  if (node.isOpen) {
    paintInnerStages(painter, node, look.isHeatStale);
  }
  if (node.isBypassed && node.problem.isEmpty()) {
    paintBypass(painter, node);
  }
  paintPorts(painter, node);
  if (!node.problem.isEmpty() || !node.warning.isEmpty()) {
    paintBadge(painter, node);
  }
}

std::size_t nodeContent(const CanvasNode& node, const NodeLook& look) {
  std::size_t hash =
      qHashMulti(0, node.name, node.kind, node.summary, node.figure, node.problem, node.warning, node.color.rgb(),
                 node.inputPorts, node.wiredInputs, node.heat.value_or(-1), node.isOpen, node.isBypassed, node.isHot,
                 node.isTrainingJob, look.isSelected, look.isHeatStale, look.isDistant);
  for (const InnerStage& inner : node.inner) {
    hash = qHashMulti(hash, inner.name, inner.type, inner.color.rgb(), inner.heat.value_or(-1));
  }
  return hash;
}

void paintNote(QPainter& painter, const CanvasNote& note, bool isSelected) {
  painter.setPen(isSelected ? QPen(theme().accent, 2) : QPen(blended(theme().well, theme().warning, 0.45F), 1.2));
  painter.setBrush(blended(theme().well, theme().warning, 0.12F));
  painter.drawRoundedRect(note.box, 6, 6);
  painter.setPen(QPen(theme().faint, 1.2));
  const QPointF corner = note.box.bottomRight() - QPointF(4, 4);
  for (const double length : {4.0, 9.0}) {
    painter.drawLine(corner - QPointF(length, 0), corner - QPointF(0, length));
  }
  painter.setFont(uiFont(13));
  painter.setPen(theme().text);
  painter.drawText(note.box.adjusted(10, 8, -10, -6), Qt::TextWordWrap, note.text);
}

} // namespace millrace
