#pragma once

#include "app/desktop/open_document.h"

class QToolBar;

namespace millrace {

/// The document's own settings; one that has none is profiled with a step of 20 ms, for up to 15 s.
proto::Simulation simulationOf(const Document& document);
/// Training step and Stop after, which edit those settings.
void addSimulationFields(QToolBar& bar, OpenDocument& document);

} // namespace millrace
