#pragma once

#include "widgets/canvas/canvas_graph.h"
#include <QPainterPath>

namespace millrace {

/// Of a closed node.
constexpr QSizeF nodeSize(176, 92);
constexpr QSizeF leastNoteSize(80, 40);

QRectF nodeRect(const CanvasNode& node);
/// What opens and closes a node that has inner stages.
QRectF toggleRect(const CanvasNode& node);
QRectF innerRect(const CanvasNode& node, int index);
QPointF outputPort(const CanvasNode& node);
QPointF inputPort(const CanvasNode& node, int slot);
/// The box of a node or a note; null if there is none.
QRectF itemRect(const CanvasGraph& graph, const QString& id);
/// The ids of the nodes, then those of the notes.
QStringList itemIds(const CanvasGraph& graph);
/// With room for the wires that loop around.
QRectF graphBounds(const CanvasGraph& graph);

/// Moves down what lies below open nodes, and records that in the graph's gaps.
void makeRoomForOpenNodes(CanvasGraph& graph);
/// Where the document has what is drawn at the point.
QPoint documentPoint(const CanvasGraph& graph, const QPointF& point);

struct WireRoute {
  QPainterPath path;
  /// Where its label goes, and how wide that may be.
  QPointF middle;
  double labelWidth = 0;
};

/// A wire that runs backwards goes around, between the two rows.
WireRoute routeBetween(const QPointF& from, const QPointF& to);
WireRoute routeOf(const CanvasGraph& graph, const WireEnds& wire);

struct CanvasHit {
  enum class Part : std::uint8_t { Nothing, Body, Input, Output, Toggle, Inner };

  Part part = Part::Nothing;
  const CanvasNode* node = nullptr;
  /// Which input or inner stage.
  int slot = 0;
};

/// The topmost node or port at a point.
CanvasHit nodeAt(const CanvasGraph& graph, const QPointF& point);
/// The nearest input or output within `reach`.
CanvasHit portNear(const CanvasGraph& graph, const QPointF& point, CanvasHit::Part kind, double reach);
const CanvasNote* noteAt(const CanvasGraph& graph, const QPointF& point);
/// The corner by which a note is resized.
QRectF noteGrip(const CanvasNote& note);
/// The nearest wire within `reach`, or null.
const CanvasWire* wireNear(const CanvasGraph& graph, const QPointF& point, double reach);

} // namespace millrace
