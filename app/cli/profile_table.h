#pragma once

#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"

namespace millrace {

/// The verdict, a line of totals and a row per stage.
std::string profileTable(const Profile& profile, const Verdict& verdict, const Plan& plan, const Document& document);

} // namespace millrace
