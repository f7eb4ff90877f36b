#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// A laid-out document with the script's stages, its relative paths still starting at the environment's base
/// directory. Skipped statements are reported as warnings; a stage that cannot be built arrives with its source, and
/// planning the document marks it. Fails if the script does not parse or builds no dataset.
Document importScript(const Script& script, Environment& environment, const std::stop_token& stop = {});

} // namespace millrace
