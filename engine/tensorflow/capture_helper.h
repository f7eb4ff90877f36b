#pragma once

#include <filesystem>

namespace millrace {

/// Writes millrace_capture.py into the folder, and gives its path.
std::filesystem::path writeCaptureHelper(const std::filesystem::path& folder);

} // namespace millrace
