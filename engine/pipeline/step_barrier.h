#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

namespace millrace {

/// Stands in for the collective ops of a distributed job: its members begin each step together.
class StepBarrier {
public:
  void join();
  /// The others no longer wait for this member.
  void leave();
  /// Returns once every member has its input for the step, with the step's id. Throws Cancelled on `stop`.
  std::int64_t arrive(const std::stop_token& stop);

private:
  void advanceIfAllArrived();

  std::mutex mutex_;
  std::condition_variable_any advanced_;
  int members_ = 0;
  int arrived_ = 0;
  std::int64_t stepId_ = 0;
};

/// The simulated workers of one job. Start all their runs before reading from any.
class WorkerGroup {
public:
  StepBarrier& barrierFor(std::int64_t collectiveGraphKey);

private:
  std::mutex mutex_;
  std::map<std::int64_t, StepBarrier> barriers_;
};

} // namespace millrace
