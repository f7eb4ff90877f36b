#pragma once

#include "engine/export/export_python.h"

namespace millrace {

/// The first output alone, with each string literal that starts with a mapped prefix changed to name the local sample.
/// This is what TensorFlow runs for Millrace, which so opens no connection. Fails if a remote path remains.
Document withLocalData(Document document, const std::filesystem::path& baseDirectory);

/// The export of that, for a pipeline.py in `directory`.
PythonListing localPython(const Document& document, const std::filesystem::path& baseDirectory,
                          const std::filesystem::path& directory, const std::stop_token& stop);

} // namespace millrace
