#pragma once

#include "engine/document/document.h"

namespace millrace {

/// The start of a captured document's definitions. Its functions are listings of raw ops, so it is not checked or run.
constexpr std::string_view capturedMarker = "# Captured from TensorFlow.";
constexpr std::string_view whyCapturesCannotRun = "this pipeline was captured, so its functions are only lists of raw "
                                                  "ops; change the script that it came from, and capture it again";

inline bool isCaptured(const Document& document) { return document.definitions().starts_with(capturedMarker); }

} // namespace millrace
