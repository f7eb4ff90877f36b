#pragma once

#include "engine/analysis/profile.h"
#include "engine/pipeline/run.h"
#include <condition_variable>
#include <thread>

namespace millrace {

struct ProfileRequest {
  /// Stop after this long. If unset, one full pass, or ten seconds of an endless pipeline.
  std::optional<double> seconds;
  /// The consumer sleeps this long after each element, like a training step.
  double stepSeconds = 0;
  std::optional<WorkerShard> shard;
};

/// Drains a plan on a thread of its own. No method but `wait` and the destructor waits for the engine.
class Profiler {
public:
  /// Starts at once. Any failure, a problem in the plan included, ends up in the profile.
  Profiler(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment, const ProfileRequest& request);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  void stop() { stop_.request_stop(); }
  /// The latest profile, renewed ten times a second. Once its state is not Running, it is final and all threads are
  /// idle.
  std::shared_ptr<const Profile> snapshot() const;
  /// True if the run ended within the time.
  bool wait(std::chrono::milliseconds timeout) const;

private:
  void supervise();
  void consume(Run& run);
  void publish(const Run* run, Profile::State state);

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Environment> environment_;
  ProfileRequest request_;
  std::stop_source stop_;
  std::atomic<std::int64_t> elements_ = 0;
  std::atomic<std::int64_t> steppingTime_ = 0;
  std::atomic<std::int64_t> endTime_ = 0;
  std::int64_t startTime_ = 0;
  double startCpuSeconds_ = 0;
  Profile progress_;
  std::int64_t elementsAtLastSample_ = 0;
  double sampleSeconds_ = 0.02;

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  std::shared_ptr<const Profile> latest_ = std::make_shared<Profile>();
  std::thread supervisor_;
};

} // namespace millrace
