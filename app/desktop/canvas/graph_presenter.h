#pragma once

#include "app/desktop/workspace/workspace.h"
#include "engine/document/document_edits.h"
#include "widgets/canvas/canvas_graph.h"
#include <QSet>

namespace millrace {

/// The document as the canvas draws it, with the latest types, problems and heat.
CanvasGraph presentGraph(const Workspace& workspace, const QSet<QString>& openStages);

} // namespace millrace
