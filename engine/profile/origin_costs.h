#pragma once

#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"

namespace millrace {

/// The lines of a function that was printed from its graph, under a comment that says where they came from.
struct OriginCost {
  /// Such as "data.py:29, random_rotation".
  std::string origin;
  /// The line of the first such comment, with the share of all of them.
  LineCost cost;
};

/// The costliest first. Empty if the stage has no such function.
std::vector<OriginCost> costsByOrigin(const StageProfile& stage, const Document& document);

} // namespace millrace
