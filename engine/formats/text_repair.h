#pragma once

#include "engine/core/diagnostic.h"
#include <filesystem>

namespace millrace {

/// Why TensorFlow will not find the lines that the author of a file meant, given its first block.
std::optional<Diagnostic> diagnoseLines(const std::string& path, std::string_view start);

/// Rewrites the file atomically. PlainText makes it plain UTF-8: it drops the mark, decodes UTF-16, or turns line
/// ends of CR alone into LF. Every other character stays, and so do blank lines inside quotes.
void repairTextFile(const std::filesystem::path& file, TextRepair::Kind kind);

} // namespace millrace
