#include "engine/profile/worker_simulation.h"

#include "engine/core/text.h"
#include "engine/pipeline/step_barrier.h"
#include <future>

namespace millrace {

namespace {

using SteadyClock = std::chrono::steady_clock;

double secondsSince(SteadyClock::time_point start) {
  return std::chrono::duration<double>(SteadyClock::now() - start).count();
}

SimulatedWorker takeSteps(Run& run, double stepSeconds, const std::stop_source& stop) {
  const SteadyClock::time_point start = SteadyClock::now();
  SimulatedWorker worker;
  double stepping = 0;
  try {
    for (Element element; run.next(element); ++worker.steps) {
      stepping += sleepFor(stepSeconds, stop.get_token());
    }
  } catch (const Error& error) {
    if (error.code != ErrorCode::Cancelled) {
      stop.request_stop();
      throw;
    }
  }
  worker.seconds = secondsSince(start);
  worker.peerWaitSeconds = run.peerWaitSeconds();
  worker.inputWaitSeconds = std::max(worker.seconds - stepping - worker.peerWaitSeconds, 0.0);
  return worker;
}

} // namespace

std::vector<SimulatedWorker> simulateWorkers(const Plan& plan, Environment& environment,
                                             const SimulationRequest& request) {
  if (request.workers < 1 || request.workers > mostSimulatedWorkers) {
    invalid("from 1 to {} workers can be simulated, not {}", mostSimulatedWorkers, request.workers);
  }
  const std::stop_source stop;
  const std::stop_callback onRequestStop(request.stop, [&] { stop.request_stop(); });
  WorkerGroup group;
  std::deque<Run> runs;
  for (std::int64_t index = 0; index < request.workers; ++index) {
    runs.emplace_back(
        plan, environment,
        RunRequest{.shard = WorkerShard{request.workers, index}, .stop = stop.get_token(), .group = &group});
  }
  std::vector<std::future<SimulatedWorker>> running;
  for (Run& run : runs) {
    running.push_back(std::async(std::launch::async, [&] { return takeSteps(run, request.stepSeconds, stop); }));
  }
  const auto deadline = SteadyClock::now() + std::chrono::duration<double>(request.seconds);
  for (const auto& worker : running) {
    worker.wait_until(deadline);
  }
  stop.request_stop();
  std::vector<SimulatedWorker> workers;
  for (auto& worker : running) {
    workers.push_back(worker.get());
  }
  return workers;
}

std::string describeStraggler(const std::vector<SimulatedWorker>& workers) {
  const auto byInputWait = [](const SimulatedWorker& a, const SimulatedWorker& b) {
    return a.inputWaitSeconds < b.inputWaitSeconds;
  };
  const auto slowest = std::max_element(workers.begin(), workers.end(), byInputWait);
  double peerWait = 0;
  double seconds = 0;
  for (const SimulatedWorker& worker : workers) {
    peerWait += worker.peerWaitSeconds;
    seconds += worker.seconds;
  }
  return fmt::format("Worker {} waits longest for input, {}. ", slowest - workers.begin(),
                     formatDuration(slowest->inputWaitSeconds)) +
         (peerWait > 0 ? fmt::format("In step, the workers spend {:.0f}% of their time waiting for one another.",
                                     100 * peerWait / seconds)
                       : "The workers ran freely; set collective_graph_key in RunOptions to keep them in step.");
}

} // namespace millrace
