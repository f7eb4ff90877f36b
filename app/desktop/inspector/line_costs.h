#pragma once

#include "engine/document/document.h"
#include "engine/profile/profile.h"
#include "widgets/inspector/code_gutter.h"

namespace millrace {

/// Each line's part in the function time of the stages that run code from this source. `profile` may be null.
std::map<int, LineFigure> presentLineCosts(const Profile* profile, std::string_view source);
/// For a function that was printed from its graph: a sum for each of the user's lines or layers, beside its comment.
std::map<int, LineFigure> presentOriginCosts(const Profile* profile, const Document& document,
                                             const proto::Stage& stage, std::string_view source);

} // namespace millrace
