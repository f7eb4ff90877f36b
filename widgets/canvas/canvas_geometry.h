#pragma once

#include "widgets/canvas/canvas_graph.h"
#include <QPainterPath>

namespace millrace {

constexpr QSizeF nodeSize(176, 92);

inline QRectF nodeRect(const CanvasNode& node) { return {node.position, nodeSize}; }
QPointF outputPort(const CanvasNode& node);
QPointF inputPort(const CanvasNode& node, int slot);
/// With room for the wires that loop around.
QRectF graphBounds(const CanvasGraph& graph);

struct WireRoute {
  QPainterPath path;
  /// The space for a label, above the middle of the wire.
  QRectF labelBox;
};

/// A wire that runs backwards goes around, between the two rows.
WireRoute routeBetween(const QPointF& from, const QPointF& to);
WireRoute routeOf(const CanvasGraph& graph, const WireEnds& wire);

struct CanvasHit {
  enum class Part : std::uint8_t { Nothing, Body, Input, Output };

  Part part = Part::Nothing;
  const CanvasNode* node = nullptr;
  int slot = 0;
};

/// The topmost node or port at a point.
CanvasHit nodeAt(const CanvasGraph& graph, const QPointF& point);
/// The nearest wire within `reach`, or null.
const CanvasWire* wireNear(const CanvasGraph& graph, const QPointF& point, double reach);

} // namespace millrace
