#include "engine/runtime/run_context.h"

#include "engine/runtime/split_task.h"
#include "engine/runtime/state_archive.h"

namespace millrace {

namespace {

constexpr std::size_t unboundedThreads = std::numeric_limits<std::size_t>::max();

/// The run handler pool. Its gate decides which threads work, so their number needs no limit.
struct SharedPool {
  /// It lives as long as a run uses it.
  static std::shared_ptr<SharedPool> instance() {
    static std::mutex mutex;
    static std::weak_ptr<SharedPool> current;
    const std::lock_guard lock(mutex);
    std::shared_ptr<SharedPool> pool = current.lock();
    if (!pool) {
      current = pool = std::make_shared<SharedPool>();
    }
    return pool;
  }

  CpuGate gate{availableCores()};
  std::atomic<std::int64_t> arrivals = 0;
  ThreadSet threads{"millrace-shared", unboundedThreads};
};

} // namespace

RunContext::RunContext(Environment& environment, std::shared_ptr<const SiteTable> sites, const RunSettings& settings)
    : environment_(environment), sites_(std::move(sites)), settings_(settings),
      counters_(settings.trace, settings.clock->wall()), seed_(freshSeed()),
      drivers_("millrace-driver", unboundedThreads) {
  if (settings.sharedPoolPriority) {
    const auto pool = SharedPool::instance();
    workers_ = {pool, &pool->threads};
    tunedClient_ =
        fixedClient_ = {{pool, &pool->gate}, *settings.sharedPoolPriority, pool->arrivals++, limits::parallelism};
  } else {
    workers_ = std::make_shared<ThreadSet>("millrace-worker", settings.workerThreads);
    // A budget of all the cores holds by itself.
    tunedClient_.gate = settings.cpuBudget < availableCores() ? std::make_shared<CpuGate>(settings.cpuBudget) : nullptr;
  }
  tunedClient_.limit = settings.cpuBudget;
  if (settings.statistics) {
    statistics_ = std::make_unique<StatsAggregator>(settings.statistics->prefix, settings.statistics->counterPrefix);
  }
  for (const auto& site : sites_->sites) {
    if (site->isTopLevel && site->descriptor->makeState != nullptr) {
      states_[site->ordinal] = site->descriptor->makeState();
    }
  }
}

WorkSplitter RunContext::splitter(int threads, Counters& counters) {
  // Helpers take no turn, so they would work around a gate.
  if (threads <= 1 || tunedClient_.gate) {
    return {};
  }
  return [this, threads, &counters](std::int64_t count, const RangeTask& task) {
    runSplit(*workers_, threads - 1, *settings_.clock, counters, count, task);
  };
}

void RunContext::noteRead(Counters& counters, std::int64_t bytes, bool isFirstRead, const std::stop_token& stop) const {
  Counters::add(counters.bytesRead, bytes);
  if (settings_.storage.isOn()) {
    const CpuGate::Pause pause;
    sleepFor(settings_.storage.secondsFor(bytes, isFirstRead), stop);
  }
}

DatasetState& RunContext::stateOf(const Dataset& dataset) {
  return dataset.site().isTopLevel ? *states_.at(dataset.site().ordinal) : *dataset.ownState();
}

std::int64_t RunContext::reserveMemory(std::int64_t held, std::int64_t wanted) {
  std::int64_t total = reservedBytes_.load();
  std::int64_t granted = 0;
  do {
    granted = std::min(wanted, settings_.ramBudget - (total - held));
  } while (!reservedBytes_.compare_exchange_weak(total, total - held + granted));
  return granted;
}

void RunContext::transfer(StateArchive& archive) {
  const std::uint64_t seed = archive.exchange(seed_);
  if (archive.isRestoring()) {
    seed_ = seed;
  }
  for (const auto& [ordinal, state] : states_) {
    state->transfer(archive);
  }
}

} // namespace millrace
