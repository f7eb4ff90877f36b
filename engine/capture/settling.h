#pragma once

#include "engine/document/document.h"
#include <stop_token>

namespace millrace {

/// Finishes a document as millrace_capture.py wrote it, which only the tracer can do. Each function keeps the user's
/// own text where the engine runs that, and else takes the one printed from its graph. Stand-ins that no stage needs
/// go. Any other document is given back as it is.
Document settleCapture(Document document, const std::filesystem::path& baseDirectory, const std::stop_token& stop = {});

/// Loads a document and settles it. Arrays that were moved together with it are found beside it.
Document openDocumentFile(const std::filesystem::path& path, const std::stop_token& stop = {});

} // namespace millrace
