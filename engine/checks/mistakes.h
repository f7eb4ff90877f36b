#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

struct MistakeRequest {
  /// Above 1, the output is checked as auto-sharding would split it.
  std::int64_t workers = 1;
  /// This machine's if unset.
  std::optional<std::int64_t> memoryBytes;
  std::stop_token stop;
};

/// Finds what runs without an error, but not as its author meant. It checks every stage, wired to the output or not,
/// and may read a few records. Only Cancelled is thrown.
Diagnostics findMistakes(const Plan& plan, const Environment& environment, const MistakeRequest& request = {});
void warnOfSilentMistakes(const Plan& plan, Environment& environment, const MistakeRequest& request = {});

/// Each process that runs the stage gets another order from it.
bool drawsWithoutSeed(const Dataset& stage);

} // namespace millrace
