#include "engine/analysis/profiler.h"

#include <ctime>
#include <future>

namespace millrace {

namespace {

constexpr double endlessSeconds = 10;
constexpr std::size_t mostThroughputSamples = 400;
constexpr std::chrono::milliseconds snapshotInterval(100);

double processCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }
std::int64_t wallNow() { return Clock::system().wall(); }

void halveSamples(std::vector<ThroughputSample>& samples) {
  for (std::size_t i = 0; 2 * i + 1 < samples.size(); ++i) {
    samples[i] = {samples[2 * i + 1].seconds,
                  (samples[2 * i].elementsPerSecond + samples[2 * i + 1].elementsPerSecond) / 2};
  }
  samples.resize(samples.size() / 2);
}

/// A filter or reader after an endless repeat has an unknown cardinality, but most likely never ends either.
bool looksEndless(const Dataset& dataset) {
  if (dataset.cardinality() != unknownCardinality ||
      (dataset.descriptor().op == "take" && dataset.integer("count") >= 0)) {
    return dataset.cardinality() == infiniteCardinality;
  }
  const auto endless = [](const DatasetPtr& input) { return looksEndless(*input); };
  const auto& inputs = dataset.inputs();
  if (dataset.descriptor().op == "zip") {
    return std::all_of(inputs.begin(), inputs.end(), endless);
  }
  return std::any_of(inputs.begin(), inputs.end() - (dataset.descriptor().op == "choose_from_datasets" ? 1 : 0),
                     endless);
}

} // namespace

Profiler::Profiler(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                   const ProfileRequest& request)
    : plan_(std::move(plan)), environment_(std::move(environment)), request_(request),
      supervisor_([this] { supervise(); }) {}

Profiler::~Profiler() {
  stop();
  supervisor_.join();
}

std::shared_ptr<const Profile> Profiler::snapshot() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

bool Profiler::wait(std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, timeout, [this] { return latest_->state != Profile::State::Running; });
}

void Profiler::supervise() {
  progress_.cores = availableCores();
  progress_.stepSeconds = request_.stepSeconds;
  startCpuSeconds_ = processCpuSeconds();
  startTime_ = wallNow();
  Profile::State outcome = Profile::State::Finished;
  bool timeIsUp = false;
  std::optional<Run> run;
  try {
    run.emplace(*plan_, *environment_, RunRequest{.shard = request_.shard, .stop = stop_.get_token()});
    const double limit = request_.seconds.value_or(looksEndless(run->dataset()) ? endlessSeconds : 1e9);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(std::min(limit, 1e9));
    auto consumer = std::async(std::launch::async, [&] { consume(*run); });
    const auto nextWake = [&] {
      const auto soon = std::chrono::steady_clock::now() + snapshotInterval;
      return timeIsUp || soon < deadline ? soon : deadline;
    };
    while (consumer.wait_until(nextWake()) == std::future_status::timeout) {
      if (std::chrono::steady_clock::now() >= deadline) {
        timeIsUp = true;
        stop();
      } else {
        publish(&*run, Profile::State::Running);
      }
    }
    consumer.get();
  } catch (...) {
    const Error error = currentError();
    if (error.code != ErrorCode::Cancelled) {
      progress_.error = error;
    }
    outcome = progress_.error ? Profile::State::Failed : timeIsUp ? Profile::State::Finished : Profile::State::Stopped;
  }
  if (run) {
    run->close();
  }
  publish(run ? &*run : nullptr, outcome);
}

void Profiler::consume(Run& run) {

  try {
    for (Element element; run.next(element);) {
      elements_.store(elements_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      if (request_.stepSeconds > 0) {
        steppingTime_ += static_cast<std::int64_t>(sleepFor(request_.stepSeconds, stop_.get_token()) * 1e9);
      }
    }
  } catch (...) {
    endTime_ = wallNow();
    throw;
  }
  endTime_ = wallNow();
}

void Profiler::publish(const Run* run, Profile::State state) {
  progress_.state = state;
  progress_.elements = elements_;
  progress_.seconds = static_cast<double>((endTime_ != 0 ? endTime_.load() : wallNow()) - startTime_) * 1e-9;
  progress_.cpuSeconds = processCpuSeconds() - startCpuSeconds_;
  progress_.consumerWaitSeconds = std::max(progress_.seconds - static_cast<double>(steppingTime_) * 1e-9, 0.0);

  // A point needs several elements, or a slow pipeline would be drawn as a comb.
  auto& samples = progress_.throughput;
  const double span = progress_.seconds - (samples.empty() ? 0 : samples.back().seconds);
  const std::int64_t gained = progress_.elements - elementsAtLastSample_;
  if ((span >= sampleSeconds_ && (gained >= 8 || span >= std::max(1.0, sampleSeconds_))) ||
      (samples.empty() && state != Profile::State::Running && span > 0)) {
    samples.push_back({progress_.seconds, static_cast<double>(gained) / span});
    elementsAtLastSample_ = progress_.elements;
    if (samples.size() == mostThroughputSamples) {
      halveSamples(samples);
      sampleSeconds_ = progress_.seconds / static_cast<double>(samples.size());
    }
  }

  auto profile = std::make_shared<Profile>(progress_);
  if (run != nullptr) {
    analyseCounters(run->context().counters(), *profile);
    if (const StatsAggregator* statistics = run->context().statistics()) {
      profile->statistics = statistics->snapshot();
    }
  }
  const std::lock_guard lock(mutex_);
  latest_ = std::move(profile);
  ended_.notify_all();
}

} // namespace millrace
