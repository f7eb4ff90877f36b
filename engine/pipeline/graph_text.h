#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// A line for each stage, inputs first: its op, its inputs' positions, its spec and its arguments. Names, the bodies of
/// functions, and settings that only affect speed are left out.
std::vector<std::string> graphLines(const DatasetPtr& dataset);

/// What a stage's line leaves out: its functions, with the constants and datasets that they use.
std::uint64_t fingerprintOfFunctions(const Dataset& stage);

/// The plan's graph as text. Fails on a stateful op that the options do not allow to be serialized.
std::string serializeGraph(const Plan& plan, Environment& environment);

} // namespace millrace
