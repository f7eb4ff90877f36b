#pragma once

#include "widgets/canvas/canvas_geometry.h"
#include "widgets/canvas/sprite_cache.h"
#include <QSet>

namespace millrace {

/// What the pointer and the selection add to the picture of a graph.
struct CanvasMarks {
  /// Nodes and notes.
  QSet<QString> selected;
  std::optional<WireEnds> selectedWire;
  /// The wire that a drop would splice into.
  std::optional<WireEnds> targetWire;
  /// The wire being carried to another input, which is left out.
  std::optional<WireEnds> liftedWire;
  /// From an output to an input.
  std::optional<QLineF> looseWire;
  /// The port to which the loose wire has snapped.
  std::optional<QPointF> snappedPort;
  /// Why the loose wire cannot be dropped where it is.
  QString refusal;
  std::optional<QRectF> selectionBox;
};

/// These draw in the graph's coordinates, and skip what lies outside `visible`.
void paintGrid(QPainter& painter, const QRectF& visible);
/// With `sprites`, it draws for the screen: from the cache, and without what is too small to read.
void paintGraph(QPainter& painter, const CanvasGraph& graph, const CanvasMarks& marks, const QRectF& visible,
                SpriteCache* sprites = nullptr);

} // namespace millrace
