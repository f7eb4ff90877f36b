#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// Whether the file is among the names that the plan's stages and functions hold, as after matching a pattern.
bool namesFile(const Plan& plan, const Environment& environment, const std::filesystem::path& file);

} // namespace millrace
