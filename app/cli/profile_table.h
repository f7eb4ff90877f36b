#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// The verdict, a line of totals and a row per stage.
std::string profileTable(const Profile& profile);

} // namespace millrace
