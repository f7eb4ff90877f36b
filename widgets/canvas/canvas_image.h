#pragma once

#include "widgets/canvas/canvas_graph.h"

namespace millrace {

/// Writes the whole graph as SVG if the path ends in .svg, or as PNG if in .png. Fails with the cause.
void saveGraphImage(const CanvasGraph& graph, const QString& path);

} // namespace millrace
