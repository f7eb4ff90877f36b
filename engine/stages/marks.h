#pragma once

#include <string_view>

namespace millrace {

/// The arguments by which rewrites tell a stage how to run. No user can give them.
namespace marks {

/// One stage with its input, as far as TensorFlow is concerned. Each keeps its own counters here.
constexpr std::string_view fused = "fused";
/// A rewrite, not the user, gave it num_parallel_calls.
constexpr std::string_view madeParallel = "made_parallel";
/// Its one random draw takes its seed from outside the function, which is then free of state.
constexpr std::string_view hoistedDraw = "hoisted_draw";
/// A fused map and batch that works ahead of its consumer.
constexpr std::string_view buffered = "buffered";
constexpr std::string_view parallelCopy = "parallel_copy";
constexpr std::string_view prefetchesInner = "prefetches_inner";
constexpr std::string_view slackPeriod = "slack_period";

} // namespace marks

} // namespace millrace
