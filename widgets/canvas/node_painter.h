#pragma once

#include "widgets/canvas/canvas_geometry.h"
#include <QPainter>

namespace millrace {

struct NodeLook {
  bool isSelected = false;
  bool isHeatStale = false;
  /// Too small to read, so it shows only its name and colours.
  bool isDistant = false;
};

/// Draws with the node's top left corner at the origin.
void paintNode(QPainter& painter, CanvasNode node, const NodeLook& look);
/// A hash of all that `paintNode` shows.
std::size_t nodeContent(const CanvasNode& node, const NodeLook& look);
void paintNote(QPainter& painter, const CanvasNote& note, bool isSelected);

void fillRounded(QPainter& painter, const QRectF& box, double radius, const QColor& color);
double textWidth(const QPainter& painter, const QString& text);

} // namespace millrace
