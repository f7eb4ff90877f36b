#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// Needs the profile's stages and resources.
Verdict judge(const Profile& profile);
/// A sentence with a space before it if the first element took a large part of the whole run, else "".
std::string describeWarmUp(const Profile& whole);
/// The first epoch beside the later ones; empty unless the run had several.
std::string describeEpochs(const Profile& whole);

} // namespace millrace
