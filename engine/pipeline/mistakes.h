#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// Warns of pipelines that run, but not as their author meant.
void warnOfSilentMistakes(const Plan& plan, Environment& environment);

} // namespace millrace
