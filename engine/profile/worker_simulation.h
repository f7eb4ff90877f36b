#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

struct SimulationRequest {
  std::int64_t workers = 2;
  /// Each worker sleeps this long after each element, like a training step.
  double stepSeconds = 0;
  /// The simulation ends after this long, if the data has not.
  double seconds = 10;
  std::stop_token stop;
};

struct SimulatedWorker {
  std::int64_t steps = 0;
  double seconds = 0;
  /// For its own pipeline.
  double inputWaitSeconds = 0;
  /// For the slowest of the others; 0 without a `collective_graph_key`.
  double peerWaitSeconds = 0;
};

constexpr std::int64_t mostSimulatedWorkers = 256;

/// Runs every worker's shard at once, on this machine's cores. Fails with the first worker's error.
std::vector<SimulatedWorker> simulateWorkers(const Plan& plan, Environment& environment,
                                             const SimulationRequest& request);
/// A sentence on what the slowest worker costs the others.
std::string describeStraggler(const std::vector<SimulatedWorker>& workers);

} // namespace millrace
