#pragma once

#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"
#include "engine/profile/rates.h"

namespace millrace {

/// Times are CPU seconds for one element of the pipeline's output.
struct StageEstimate {
  std::string id;
  std::string name;
  double seconds = 0;
  /// The part that goes on calling its functions and starting their ops, whatever the size of the data. Batching first
  /// divides it by the batch size.
  double callSeconds = 0;
  /// How often its functions are called for one element of the output.
  double calls = 0;
};

/// An estimate, never a measurement.
struct TensorFlowEstimate {
  const StageEstimate* findStage(std::string_view id) const;

  /// With the profile's cores, step and storage. 0 unless the plan runs and the profile has built-in elements to go by.
  double elementsPerSecond = 0;
  /// Sources first.
  std::vector<StageEstimate> stages;
  /// The stage with the largest part in what binds.
  std::string bottleneckId;
  /// Set if the pipeline is much slower in TensorFlow than here, largely for this stage's calls and their like.
  std::string callBoundId;
  /// How many times this rate a job would get from `millrace.accelerate`.
  double engineGain = 0;
  /// The name of a stage that `accelerate` would leave in TensorFlow, to keep its seeded draws. No gain is then given.
  std::string seededStage;
  RateUnit unit;
};

/// How TensorFlow 2 would do what `builtin`, a profile of `plan` on the built-in engine, covers. The counts are the
/// profile's, so a cache pays off only in a profile that goes past the first pass.
TensorFlowEstimate estimateTensorFlow(const Plan& plan, const Profile& builtin);

/// The profile's own verdict, unless TensorFlow, on which the user trains, should be held back by another stage, or
/// should not keep up. Then the headline is about that.
Verdict verdictForTraining(const Profile& builtin, const TensorFlowEstimate& estimate);
/// A sentence; empty if there is no estimate.
std::string describeEngineGain(const TensorFlowEstimate& estimate);
/// One or two sentences of plain text; empty if there is no estimate.
std::string describeEstimate(const TensorFlowEstimate& estimate);

} // namespace millrace
