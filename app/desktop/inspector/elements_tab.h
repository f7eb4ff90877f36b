#pragma once

#include "app/desktop/workspace/workspace.h"
#include <QWidget>

namespace millrace {

/// The view of the selected stage's elements, bound to the workspace.
QWidget* makeElementsTab(Workspace& workspace);

} // namespace millrace
