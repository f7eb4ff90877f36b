#pragma once

#include "app/desktop/workspace/workspace.h"

class QWidget;

namespace millrace {

/// Lets the user say which local samples stand for data that is elsewhere. Accepting it is one edit.
void askForPathMappings(Workspace& workspace, QWidget* parent);

} // namespace millrace
