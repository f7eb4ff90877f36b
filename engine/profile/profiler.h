#pragma once

#include "engine/pipeline/run.h"
#include "engine/profile/profile.h"
#include <condition_variable>
#include <thread>

namespace millrace {

struct ProfileRequest {
  /// Stop after this long. If unset, one full pass, or ten seconds of an endless pipeline.
  std::optional<double> seconds;
  /// The consumer sleeps this long after each element, like a training step.
  double stepSeconds = 0;
  std::optional<WorkerShard> shard;
  SimulatedStorage storage;
  /// Used where the plan's RunOptions leave `trace_level` unset.
  TraceDetail trace;
  /// Passes, with caches and shuffles going on from one to the next. Endless data has epochs only with `stepsPerEpoch`.
  std::int64_t epochs = 1;
  std::int64_t stepsPerEpoch = 0;
};

double processCpuSeconds();
std::int64_t residentBytes();

/// The request that a document stores.
ProfileRequest requestFrom(const proto::Simulation& simulation);

/// Drains a plan on a thread of its own. No method but `wait` and the destructor waits for the engine.
class Profiler {
public:
  /// Starts at once. Any failure, a problem in the plan included, ends up in the profile.
  Profiler(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment, const ProfileRequest& request);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  void stop() { stop_.request_stop(); }
  /// Changes the step, or a stage that has the setting live, for the rest of the run. The profile marks the moment.
  void change(ProfileEvent::Setting setting, const std::string& stageId, double value);
  /// The latest profile, renewed ten times a second. Once its state is not Running, it is final and all threads are
  /// idle.
  std::shared_ptr<const Profile> snapshot() const;
  /// True if the run ended within the time.
  bool wait(std::chrono::milliseconds timeout) const;

private:
  void supervise();
  bool watch(Run& run);
  void consume(Run& run);
  void consumeEpoch(Run& run, std::int64_t steps);
  double secondsSinceStart() const;
  RunSample sampleNow() const;
  void applyChanges(Run& run);
  void publish(const Run* run, Profile::State state);

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Environment> environment_;
  ProfileRequest request_;
  std::stop_source stop_;
  std::atomic<std::int64_t> elements_ = 0;
  std::atomic<double> stepSeconds_;
  std::atomic<double> steppingSeconds_ = 0;
  std::int64_t startTime_ = 0;
  double startCpuSeconds_ = 0;
  std::optional<RunSample> lastSample_;
  /// The consumer adds the sample that ends the warm-up.
  std::mutex recordingMutex_;
  Recording recording_;

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  std::vector<ProfileEvent> changes_;
  std::size_t changesApplied_ = 0;
  std::optional<Error> error_;
  std::shared_ptr<const Profile> latest_ = std::make_shared<Profile>();
  std::thread supervisor_;
};

/// Runs to the end, and fails with the run's error or Cancelled. `onProgress` may be empty.
std::shared_ptr<const Profile> profileToEnd(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                            const ProfileRequest& request, const std::stop_token& stop = {},
                                            const std::function<void(const Profile&)>& onProgress = {});

} // namespace millrace
