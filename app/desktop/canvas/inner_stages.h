#pragma once

#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"
#include "widgets/canvas/canvas_graph.h"

namespace millrace {

/// The stages that each stage's functions build, in order, by the id of the stage that holds them. `profile` may be
/// null.
std::map<std::string, std::vector<InnerStage>> presentInnerStages(const Document& document, const Plan& plan,
                                                                  const Profile* profile);

} // namespace millrace
