#pragma once

#include "engine/core/remedy.h"
#include <filesystem>

namespace millrace {

/// Rewrites the file atomically. Every other byte stays, and so do blank lines inside quotes.
void repairTextFile(const std::filesystem::path& file, TextRepair::Kind kind);

} // namespace millrace
