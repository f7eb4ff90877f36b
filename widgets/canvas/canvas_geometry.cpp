#include "widgets/canvas/canvas_geometry.h"

#include <QLineF>
#include <cmath>

namespace millrace {

namespace {

constexpr double portReach = 13;
constexpr double loopWidth = 34;
constexpr double innerPitch = 48;

bool isAtPort(const QPointF& port, const QPointF& point) { return QLineF(port, point).length() <= portReach; }

double distanceToSegment(const QPointF& point, const QPointF& from, const QPointF& to) {
  const QPointF along = to - from;
  const double squaredLength = QPointF::dotProduct(along, along);
  const double part =
      squaredLength > 0 ? std::clamp(QPointF::dotProduct(point - from, along) / squaredLength, 0.0, 1.0) : 0;
  return QLineF(point, from + along * part).length();
}

WireRoute routeBelow(const QPointF& from, const QPointF& to, double lane) {
  constexpr double bend = 36;
  QPainterPath path(from);
  path.cubicTo(from + QPointF(bend, 0), {from.x() + bend, lane}, {from.x() + 2 * bend, lane});
  path.lineTo(to.x() - 2 * bend, lane);
  path.cubicTo({to.x() - bend, lane}, to - QPointF(bend, 0), to);
  return {path, {(from.x() + to.x()) / 2, lane}, to.x() - from.x() - 4 * bend};
}

} // namespace

QRectF nodeRect(const CanvasNode& node) {
  return {node.position, nodeSize + QSizeF(0, node.isOpen ? node.inner.size() * innerPitch : 0)};
}

QRectF toggleRect(const CanvasNode& node) { return {node.position + QPointF(5, 32), QSizeF(24, 24)}; }

QRectF innerRect(const CanvasNode& node, int index) {
  return {node.position + QPointF(9, nodeSize.height() - 2 + index * innerPitch),
          QSizeF(nodeSize.width() - 18, innerPitch - 8)};
}

QRectF noteGrip(const CanvasNote& note) { return {note.box.bottomRight() - QPointF(18, 18), QSizeF(18, 18)}; }

QRectF itemRect(const CanvasGraph& graph, const QString& id) {
  if (const CanvasNode* node = graph.findNode(id)) {
    return nodeRect(*node);
  }
  const CanvasNote* note = graph.findNote(id);
  return note != nullptr ? note->box : QRectF();
}

QStringList itemIds(const CanvasGraph& graph) {
  QStringList ids;
  for (const CanvasNode& node : graph.nodes) {
    ids << node.id;
  }
  for (const CanvasNote& note : graph.notes) {
    ids << note.id;
  }
  return ids;
}

void makeRoomForOpenNodes(CanvasGraph& graph) {
  for (const CanvasNode& node : graph.nodes) {
    if (node.isOpen) {
      double& gap = graph.gaps[node.position.y() + nodeSize.height()];
      gap = std::max(gap, nodeRect(node).height() - nodeSize.height());
    }
  }
  const auto lowered = [&](const QPointF& point) {
    QPointF moved = point;
    for (const auto& [top, gap] : graph.gaps) {
      moved.ry() += point.y() >= top ? gap : 0;
    }
    return moved;
  };
  for (CanvasNode& node : graph.nodes) {
    node.position = lowered(node.position);
  }
  for (CanvasNote& note : graph.notes) {
    note.box.moveTopLeft(lowered(note.box.topLeft()));
  }
}

QPoint documentPoint(const CanvasGraph& graph, const QPointF& point) {
  double y = point.y();
  for (const auto& [top, gap] : graph.gaps) {
    y -= std::clamp(y - top, 0.0, gap);
  }
  return QPointF(point.x(), y).toPoint();
}

QPointF outputPort(const CanvasNode& node) { return node.position + QPointF(nodeSize.width(), nodeSize.height() / 2); }

QPointF inputPort(const CanvasNode& node, int slot) {
  return node.position + QPointF(0, nodeSize.height() * (slot + 1) / (std::max(node.inputPorts, 1) + 1));
}

QRectF graphBounds(const CanvasGraph& graph) {
  QRectF bounds;
  for (const CanvasNode& node : graph.nodes) {
    bounds |= nodeRect(node);
  }
  for (const CanvasNote& note : graph.notes) {
    bounds |= note.box;
  }
  return bounds.adjusted(-loopWidth - 12, -18, loopWidth + 12, 18);
}

WireRoute routeBetween(const QPointF& from, const QPointF& to) {

  QPainterPath path(from);
  const QPointF middle = (from + to) / 2;
  const double span = to.x() - from.x();
  if (span >= 0) {
    const QPointF pull(std::max(span / 2, std::min(40.0, std::abs(to.y() - from.y()))), 0);
    path.cubicTo(from + pull, to - pull, to);
    return {path, middle, span - 12};
  }
  const bool rowsAreApart = std::abs(to.y() - from.y()) > nodeSize.height() + 20;
  // Just above the row that it enters, so that it clears the side branches of the row that it leaves.
  const double lane = rowsAreApart ? std::max(middle.y(), to.y() - nodeSize.height())
                                   : std::max(from.y(), to.y()) + nodeSize.height() / 2 + 30;
  const double bulge = loopWidth * 4 / 3;
  path.cubicTo(from + QPointF(bulge, 0), {from.x() + bulge, lane}, {from.x(), lane});
  path.lineTo(to.x(), lane);
  path.cubicTo({to.x() - bulge, lane}, to - QPointF(bulge, 0), to);
  return {path, {middle.x(), lane}, -span};
}

WireRoute routeOf(const CanvasGraph& graph, const WireEnds& wire) {
  const CanvasNode* from = graph.findNode(wire.from);
  const CanvasNode* to = graph.findNode(wire.to);
  if (from == nullptr || to == nullptr) {
    return {};
  }
  const QPointF start = outputPort(*from);
  const QPointF end = inputPort(*to, wire.slot);
  if (end.x() - start.x() > nodeSize.width() && std::abs(end.y() - start.y()) < nodeSize.height() / 2) {
    // Behind the stages that it skips, it would seem to feed them. A loose stage may be about to be dropped on it.
    const QRectF course = QRectF(start, end).normalized().adjusted(1, -1, -1, 1);
    QRectF skipped;
    for (const CanvasNode& node : graph.nodes) {
      if (node.wiredInputs > 0 && course.intersects(nodeRect(node))) {
        skipped |= nodeRect(node);
      }
    }
    if (!skipped.isNull()) {
      return routeBelow(start, end, skipped.bottom() + 26);
    }
  }
  return routeBetween(start, end);
}

CanvasHit nodeAt(const CanvasGraph& graph, const QPointF& point) {
  CanvasHit hit;
  for (const CanvasNode& node : graph.nodes) {
    if (!nodeRect(node).adjusted(-portReach, 0, portReach, 0).contains(point)) {
      continue;
    }
    if (nodeRect(node).contains(point)) {
      hit = {CanvasHit::Part::Body, &node};
    }
    for (int index = 0; node.isOpen && index < std::ssize(node.inner); ++index) {
      if (innerRect(node, index).contains(point)) {
        hit = {CanvasHit::Part::Inner, &node, index};
      }
    }
    if (!node.isTrainingJob && isAtPort(outputPort(node), point)) {
      hit = {CanvasHit::Part::Output, &node};
    }
    for (int slot = 0; slot < node.inputPorts; ++slot) {
      if (isAtPort(inputPort(node, slot), point)) {
        hit = {CanvasHit::Part::Input, &node, slot};
      }
    }
    if (!node.inner.empty() && toggleRect(node).adjusted(3, 0, 0, 0).contains(point)) {
      hit = {CanvasHit::Part::Toggle, &node};
    }
  }
  return hit;
}

CanvasHit portNear(const CanvasGraph& graph, const QPointF& point, CanvasHit::Part kind, double reach) {
  const bool isInput = kind == CanvasHit::Part::Input;
  CanvasHit hit;
  for (const CanvasNode& node : graph.nodes) {
    const int ports = isInput ? node.inputPorts : static_cast<int>(!node.isTrainingJob);
    for (int slot = 0; slot < ports; ++slot) {
      const double distance = QLineF(point, isInput ? inputPort(node, slot) : outputPort(node)).length();
      if (distance < reach) {
        reach = distance;
        hit = {kind, &node, slot};
      }
    }
  }
  return hit;
}

const CanvasNote* noteAt(const CanvasGraph& graph, const QPointF& point) {
  const auto found = std::find_if(graph.notes.rbegin(), graph.notes.rend(),
                                  [&](const CanvasNote& note) { return note.box.contains(point); });
  return found == graph.notes.rend() ? nullptr : &*found;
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
