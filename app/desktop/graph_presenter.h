#pragma once

#include "app/desktop/workspace.h"
#include "widgets/canvas/canvas_graph.h"

namespace millrace {

/// The document as the canvas draws it, with the latest types, problems and heat.
CanvasGraph presentGraph(const Workspace& workspace);

} // namespace millrace
