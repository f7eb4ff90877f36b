#pragma once

#include "engine/profile/profile.h"
#include "widgets/inspector/code_gutter.h"

namespace millrace {

/// Each line's part in the function time of the stages that run code from this source. `profile` may be null.
std::map<int, LineFigure> presentLineCosts(const Profile* profile, std::string_view source);

} // namespace millrace
