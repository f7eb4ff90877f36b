#pragma once

#include "app/desktop/workspace/workspace.h"
#include <QWidget>

namespace millrace {

/// Charts of the selected stage's examples or of the outputs', which it scans in the background while it is in view.
QWidget* makeDataTab(Workspace& workspace);

} // namespace millrace
