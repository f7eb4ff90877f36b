#include "widgets/canvas/canvas_geometry.h"

#include <QLineF>
#include <cmath>

namespace millrace {

namespace {

constexpr double portReach = 13;
constexpr double loopWidth = 34;

bool isAtPort(const QPointF& port, const QPointF& point) { return QLineF(port, point).length() <= portReach; }

double distanceToSegment(const QPointF& point, const QPointF& from, const QPointF& to) {
  const QPointF along = to - from;
  const double squaredLength = QPointF::dotProduct(along, along);
  const double part =
      squaredLength > 0 ? std::clamp(QPointF::dotProduct(point - from, along) / squaredLength, 0.0, 1.0) : 0;
  return QLineF(point, from + along * part).length();
}

} // namespace

QPointF outputPort(const CanvasNode& node) { return node.position + QPointF(nodeSize.width(), nodeSize.height() / 2); }

QPointF inputPort(const CanvasNode& node, int slot) {
  return node.position + QPointF(0, nodeSize.height() * (slot + 1) / (std::max(node.inputPorts, 1) + 1));
}

QRectF graphBounds(const CanvasGraph& graph) {
  QRectF bounds;
  for (const CanvasNode& node : graph.nodes) {
    bounds |= nodeRect(node);
  }
  return bounds.adjusted(-loopWidth - 12, -18, loopWidth + 12, 18);
}

WireRoute routeBetween(const QPointF& from, const QPointF& to) {
  constexpr double labelHeight = 16;
  QPainterPath path(from);
  const QPointF middle = (from + to) / 2;
  const double span = to.x() - from.x();
  if (span >= 0) {
    const QPointF pull(std::max(span / 2, std::min(40.0, std::abs(to.y() - from.y()))), 0);
    path.cubicTo(from + pull, to - pull, to);
    const double width = std::max(span - 8, 0.0);
    return {path, {middle.x() - width / 2, middle.y() - labelHeight - 5, width, labelHeight}};
  }
  const bool rowsAreApart = std::abs(to.y() - from.y()) > nodeSize.height() + 20;
  // Just above the row that it enters, so that it clears the side branches of the row that it leaves.
  const double lane = rowsAreApart ? std::max(middle.y(), to.y() - nodeSize.height())
                                   : std::max(from.y(), to.y()) + nodeSize.height() / 2 + 30;
  const double bulge = loopWidth * 4 / 3;
  path.cubicTo(from + QPointF(bulge, 0), {from.x() + bulge, lane}, {from.x(), lane});
  path.lineTo(to.x(), lane);
  path.cubicTo({to.x() - bulge, lane}, to - QPointF(bulge, 0), to);
  return {path, {to.x(), lane - labelHeight - 3, -span, labelHeight}};
}

WireRoute routeOf(const CanvasGraph& graph, const WireEnds& wire) {
  const CanvasNode* from = graph.findNode(wire.from);
  const CanvasNode* to = graph.findNode(wire.to);
  return from != nullptr && to != nullptr ? routeBetween(outputPort(*from), inputPort(*to, wire.slot)) : WireRoute();
}

CanvasHit nodeAt(const CanvasGraph& graph, const QPointF& point) {
  CanvasHit hit;
  for (const CanvasNode& node : graph.nodes) {
    if (nodeRect(node).contains(point)) {
      hit = {CanvasHit::Part::Body, &node};
    }
    if (!node.isTrainingJob && isAtPort(outputPort(node), point)) {
      hit = {CanvasHit::Part::Output, &node};
    }
    for (int slot = 0; slot < node.inputPorts; ++slot) {
      if (isAtPort(inputPort(node, slot), point)) {
        hit = {CanvasHit::Part::Input, &node, slot};
      }
    }
  }
  return hit;
}

const CanvasWire* wireNear(const CanvasGraph& graph, const QPointF& point, double reach) {
  const CanvasWire* nearest = nullptr;
  for (const CanvasWire& wire : graph.wires) {
    const QPainterPath path = routeOf(graph, wire.ends).path;
    if (!path.controlPointRect().adjusted(-reach, -reach, reach, reach).contains(point)) {
      continue;
    }
    for (const QPolygonF& line : path.toSubpathPolygons()) {
      for (qsizetype i = 1; i < line.size(); ++i) {
        const double distance = distanceToSegment(point, line[i - 1], line[i]);
        if (distance < reach) {
          reach = distance;
          nearest = &wire;
        }
      }
    }
  }
  return nearest;
}

} // namespace millrace
