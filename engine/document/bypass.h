#pragma once

#include "engine/document/document.h"
#include <optional>

namespace millrace {

/// Why the stage cannot be bypassed, as a sentence; nothing if it can.
std::optional<std::string> bypassRefusal(const proto::Stage& stage);
/// The pipeline that runs: whatever read from a bypassed stage reads from that stage's first input.
Document withoutBypassedStages(Document document);

} // namespace millrace
