#pragma once

#include "engine/function/function.h"
#include "engine/profile/profile.h"
#include "engine/runtime/stage_descriptor.h"

namespace millrace {

/// What TensorFlow spends on something: a fixed time each time, and a multiple of the work that the built-in engine
/// does beyond its own fixed time.
struct TensorFlowCost {
  double fixedSeconds = 0;
  double builtinFixedSeconds = 0;
  double workFactor = 1;
};

/// The fixed costs of TensorFlow's machinery, in seconds.
struct TensorFlowOverheads {
  /// Of calling a function: on the consumer's thread, in a parallel map, and in a fused map and batch.
  double sequentialCall, parallelCall, fusedCall;
  /// Of copying one more of an element's tensors into a batch.
  double component;
  /// Of starting on an inner dataset.
  double opening;
  /// Of passing an element to another thread: through a long buffer, through one so short that each wakes a thread, and
  /// in a parallel interleave.
  double handOver, wakingHandOver, interleavedHandOver;
  /// Of giving an element to the training step.
  double consumer;
};

const TensorFlowOverheads& tensorFlowOverheads();
/// For each element. A stage that was not calibrated costs what the usual stage with its flow does.
TensorFlowCost costOfStage(const StageDescriptor& stage, bool readsCompressed);
/// The fixed times of the ops of one call.
TensorFlowCost costOfOps(const Function& function);
/// For a stage that spends its time in these functions, divided among their lines as `lines` says.
double workFactorOf(const std::vector<const Function*>& functions, const std::vector<LineCost>& lines);

} // namespace millrace
