#include "engine/profile/profiler.h"

#include "engine/runtime/stage_facts.h"
#include <ctime>
#include <fstream>
#include <future>
#include <unistd.h>

namespace millrace {

namespace {

constexpr double endlessSeconds = 10;
constexpr double snapshotSeconds = 0.1;

} // namespace

double processCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::int64_t residentBytes() {
  std::int64_t mappedPages = 0;
  std::int64_t residentPages = 0;
  std::ifstream("/proc/self/statm") >> mappedPages >> residentPages;
  return residentPages * sysconf(_SC_PAGESIZE);
}

ProfileRequest requestFrom(const proto::Simulation& simulation) {
  const auto inRange = [](double value) { return value > 0 ? std::min(value, 1e9) : 0; };
  return {.seconds = simulation.seconds() > 0 ? std::optional(inRange(simulation.seconds())) : std::nullopt,
          .stepSeconds = inRange(simulation.step_ms()) / 1e3,
          .storage = {inRange(simulation.storage_latency_ms()) / 1e3,
                      inRange(simulation.storage_megabytes_per_second()) * 1e6}};
}

Profiler::Profiler(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                   const ProfileRequest& request)
    : plan_(std::move(plan)), environment_(std::move(environment)), request_(request),
      stepSeconds_(request.stepSeconds), supervisor_([this] { supervise(); }) {}

Profiler::~Profiler() {
  stop();
  supervisor_.join();
}

void Profiler::change(ProfileEvent::Setting setting, const std::string& stageId, double value) {
  const std::lock_guard lock(mutex_);
  changes_.push_back(
      {0, stageId, setting, std::max(value, setting == ProfileEvent::Setting::StepSeconds ? 0.0 : 1.0), true});
}

std::shared_ptr<const Profile> Profiler::snapshot() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

bool Profiler::wait(std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, timeout, [this] { return latest_->state != Profile::State::Running; });
}

double Profiler::secondsSinceStart() const { return static_cast<double>(Clock::system().wall() - startTime_) * 1e-9; }

RunSample Profiler::sampleNow() const {
  return {secondsSinceStart(), elements_,    processCpuSeconds() - startCpuSeconds_,
          steppingSeconds_,    stepSeconds_, residentBytes()};
}

void Profiler::supervise() {
  startCpuSeconds_ = processCpuSeconds();
  Profile::State outcome = Profile::State::Stopped;
  std::optional<Run> run;
  try {
    run.emplace(
        *plan_, *environment_,
        RunRequest{
            .shard = request_.shard, .stop = stop_.get_token(), .trace = request_.trace, .storage = request_.storage});
    startTime_ = run->context().counters().journal().startTime();
    outcome = watch(*run) ? Profile::State::Finished : Profile::State::Stopped;
  } catch (...) {
    if (const Error error = currentError(); error.code != ErrorCode::Cancelled) {
      error_ = error;
      outcome = Profile::State::Failed;
    }
  }
  if (run && lastSample_) {
    // A sample may have been taken just after the consumer's last moment.
    std::erase_if(recording_.samples, [this](const auto& sample) { return sample->seconds > lastSample_->seconds; });
    // The levels are those of the running pipeline; the totals are final only once its threads have ended.
    Recording open = recording_;
    open.addSample(run->context().counters(), *lastSample_);
    run->close();
    recording_.addSample(run->context().counters(), *lastSample_);
    RunSample final = *recording_.samples.back();
    for (std::size_t node = 0; node < open.nodes.size(); ++node) {
      const NodeTotals& level = open.samples.back()->nodes[node];
      std::tie(final.nodes[node].heldElements, final.nodes[node].heldBytes, final.nodes[node].fillTime) =
          std::tie(level.heldElements, level.heldBytes, level.fillTime);
    }
    recording_.samples.back() = std::make_shared<const RunSample>(std::move(final));
  }
  publish(run ? &*run : nullptr, outcome);
}

/// False if the run was stopped before its end and before its time was up.
bool Profiler::watch(Run& run) {
  const double limit = request_.seconds.value_or(endingOf(run.dataset()) != Ending::Ends ? endlessSeconds : 1e9);
  double nextSample = recording_.sampleInterval();
  auto consumer = std::async(std::launch::async, [&] { consume(run); });
  bool timeIsUp = false;
  double nextSnapshot = snapshotSeconds;
  while (consumer.wait_for(std::chrono::duration<double>(
             timeIsUp ? 1 : std::min({nextSample, nextSnapshot, limit}) - secondsSinceStart())) ==
         std::future_status::timeout) {
    const double now = secondsSinceStart();
    if (now >= limit) {
      timeIsUp = true;
      stop();
      continue;
    }
    const std::lock_guard lock(recordingMutex_);
    applyChanges(run);
    if (now >= nextSample) {
      recording_.addSample(run.context().counters(), sampleNow());
      nextSample = now + recording_.sampleInterval();
    }
    if (now >= nextSnapshot) {
      publish(&run, Profile::State::Running);
      nextSnapshot = now + snapshotSeconds;
    }
  }
  try {
    consumer.get();
  } catch (const Error& error) {
    if (error.code != ErrorCode::Cancelled) {
      throw;
    }
    return timeIsUp;
  }
  return true;
}

void Profiler::consume(Run& run) {
  pthread_setname_np(pthread_self(), "millrace-job");
  try {
    const bool isEndless = neverEnds(run.dataset());
    const std::int64_t steps = isEndless && request_.epochs > 1 ? request_.stepsPerEpoch : 0;
    for (std::int64_t epoch = 0; epoch < request_.epochs; ++epoch) {
      if (epoch > 0 && !isEndless) {
        run.startNextPass();
      }
      consumeEpoch(run, steps);
      if (request_.epochs > 1) {
        const std::lock_guard lock(recordingMutex_);
        recording_.epochEnds.push_back(secondsSinceStart());
      }
    }
  } catch (...) {
    lastSample_ = sampleNow();
    throw;
  }
  lastSample_ = sampleNow();
}

void Profiler::consumeEpoch(Run& run, std::int64_t steps) {
  const std::int64_t last = steps > 0 ? elements_ + steps : -1;
  for (Element element; elements_.load(std::memory_order_relaxed) != last && run.next(element);) {
    const std::int64_t count = elements_.load(std::memory_order_relaxed) + 1;
    elements_.store(count, std::memory_order_relaxed);
    if (count == 1) {
      const std::lock_guard lock(recordingMutex_);
      recording_.addSample(run.context().counters(), sampleNow());
    }
    if (const double step = stepSeconds_.load(std::memory_order_relaxed); step > 0) {
      steppingSeconds_ += sleepFor(step, stop_.get_token());
    }
  }
}

void Profiler::applyChanges(Run& run) {
  const std::lock_guard lock(mutex_);
  for (; changesApplied_ < changes_.size(); ++changesApplied_) {
    ProfileEvent& event = changes_[changesApplied_];
    event.seconds = secondsSinceStart();
    if (event.setting == ProfileEvent::Setting::StepSeconds) {
      stepSeconds_ = event.value;
    } else {
      run.context().counters().choose(event.stageId,
                                      event.setting == ProfileEvent::Setting::Parallelism ? &Counters::chosenParallelism
                                                                                          : &Counters::chosenCapacity,
                                      static_cast<std::int64_t>(event.value));
    }
  }
}

void Profiler::publish(const Run* run, Profile::State state) {
  auto profile = std::make_shared<Profile>(Profile{.state = state,
                                                   .error = error_,
                                                   .stepSeconds = stepSeconds_,
                                                   .cores = availableCores(),
                                                   .storage = request_.storage,
                                                   .recording = recording_});
  if (run != nullptr) {
    const RunContext& context = run->context();
    Recording& recording = profile->recording;
    // The trace is taken first, so that the sample knows every node in it.
    recording.trace = context.counters().journal().contents();
    if (state == Profile::State::Running || recording.samples.empty()) {
      recording.addSample(context.counters(), sampleNow());
    }
    profile->poolThreads = context.settings().workerThreads;
    profile->statistics = context.statistics() != nullptr ? context.statistics()->snapshot() : std::vector<Statistic>();
    recording.traceDetail = context.settings().trace;

    for (const Decision& decision : std::exchange(recording.trace.decisions, {})) {

      recording.events.push_back({static_cast<double>(decision.time) * 1e-9, recording.nodes[decision.node].identity.id,
                                  decision.setting == Decision::Setting::Parallelism
                                      ? ProfileEvent::Setting::Parallelism
                                      : ProfileEvent::Setting::BufferSize,
                                  static_cast<double>(decision.value)});
    }
    const std::lock_guard lock(mutex_);
    recording.events.insert(recording.events.end(), changes_.begin(),
                            changes_.begin() + static_cast<std::ptrdiff_t>(changesApplied_));
    std::ranges::stable_sort(recording.events, {}, &ProfileEvent::seconds);
  }
  analyse(*profile);
  const std::lock_guard lock(mutex_);
  latest_ = std::move(profile);
  ended_.notify_all();
}

std::shared_ptr<const Profile> profileToEnd(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                            const ProfileRequest& request, const std::stop_token& stop,
                                            const std::function<void(const Profile&)>& onProgress) {
  Profiler profiler(std::move(plan), std::move(environment), request);
  const std::stop_callback onStop(stop, [&] { profiler.stop(); });
  while (!profiler.wait(std::chrono::milliseconds(250))) {
    if (onProgress) {
      onProgress(*profiler.snapshot());
    }
  }
  checkStop(stop);
  auto profile = profiler.snapshot();
  if (profile->error) {
    throw Error(*profile->error);
  }
  return profile;
}

} // namespace millrace
