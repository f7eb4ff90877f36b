#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// Fills in the profile's stages and resources from what the nodes gained over `part`, which starts at its
/// `startSeconds`.
void deriveStages(const RunSample& part, Profile& profile);

} // namespace millrace
