#include "engine/runtime/pump.h"

namespace millrace {

namespace {

constexpr std::int64_t runTime = 75'000;
constexpr std::int64_t longestRun = 256;
/// Past this, a deeper buffer only hides that the producer is too slow.
constexpr std::int64_t deepestTunedBuffer = 32;
/// How long an unfinished run may keep its elements from a waiting consumer.
constexpr std::chrono::milliseconds flushDelay(2);

void blend(std::int64_t& average, std::int64_t sample) { average = average == 0 ? sample : (3 * average + sample) / 4; }

} // namespace

void PumpGroup::acquire(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  permitFreed_.wait(lock, stop, [this] { return permits_ > 0; });
  --permits_;
}

void PumpGroup::release() {
  const std::lock_guard lock(mutex_);
  ++permits_;
  permitFreed_.notify_one();
}
void PumpGroup::signal() {
  const std::lock_guard lock(mutex_);
  ++signals_;
  signalled_.notify_all();
}
std::uint64_t PumpGroup::signalCount() {
  const std::lock_guard lock(mutex_);
  return signals_;
}

void PumpGroup::waitForSignal(std::uint64_t seen, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  signalled_.wait_for(lock, stop, flushDelay, [&] { return signals_ != seen; });
  checkStop(stop);
}

std::int64_t resolveParallelism(const RunSettings& run, std::int64_t requested) {
  return requested == autotune ? std::min(run.cpuBudget, run.workerThreads)
                               : std::min<std::int64_t>(requested, limits::parallelism);
}

bool keepsOrder(const IteratorContext& context) {
  return context.dataset->flag("deterministic", context.run->settings().deterministic);
}

Pump::Pump(Iterator& owner, DatasetPtr input, PumpSettings settings)
    : run_(*owner.context().run), clock_(owner.meter().clock()), counters_(owner.meter().counters()),
      settings_(std::move(settings)), parallelism_(resolveParallelism(run_.settings(), settings_.parallelism)),
      onOwnerStop_(owner.context().stop, [this] {
        stop_.request_stop();
        const Lock lock(mutex_);
        consumerWake_.notify_all();
        driverWake_.notify_all();
      }) {
  IteratorContext context = owner.childContext(std::move(input));
  context.stop = stop_.get_token();
  context.caller = nullptr;
  input_ = settings_.makeInput(context);
  if (settings_.makeTransform) {
    owner.meter().omitLatency();
  }
  if (settings_.group == nullptr) {
    counters_.parallelism = parallelism_;
    counters_.isAutotuned = (settings_.makeTransform ? settings_.parallelism : settings_.capacity) == autotune;
  }
  retune();
}

Pump::~Pump() {
  stop_.request_stop();
  Lock lock(mutex_);
  driverWake_.notify_all();
  if (driving_ || activeWorkers_ > 0) {
    const TimedWait wait(clock_, counters_.inputWait);
    consumerWake_.wait(lock, [this] { return !driving_ && activeWorkers_ == 0; });
  }
  run_.reserveMemory(reservedBytes_, 0);
}

void Pump::start() {
  if (started_) {
    return;
  }
  const Lock lock(mutex_);
  run_.drivers().submit([this] { drive(); });
  started_ = driving_ = true;
}

void Pump::drive() {
  Lock lock(mutex_);
  while (!ended_ && !isStopping()) {
    if (paused_ || !hasRoom()) {
      wasFull_ = true;
      const TimedWait wait(clock_, counters_.roomWait);
      driverWake_.wait(lock, [this] { return isStopping() || (!paused_ && hasRoom()); });
      continue;
    }
    pulling_ = true;
    pullRun(lock);
    pulling_ = false;
    dispatch(ended_ || !hasRoom());
    if (!settings_.makeTransform || paused_) {
      announce();
    }
  }
  driving_ = false;
  announce();
}

void Pump::pullRun(Lock& lock) {
  if (settings_.group != nullptr) {
    lock.unlock();
    settings_.group->acquire(stop_.get_token());
    lock.lock();
  }
  const std::int64_t start = clock_.wall();
  std::int64_t count = 0;
  while (count < runLength_ && hasRoom() && !paused_ && !ended_ && !isStopping()) {
    Slot slot;
    if (!spare_.empty()) {
      slot.element.components = std::move(spare_.back());
      spare_.pop_back();
    }
    lock.unlock();
    bool produced = true;
    try {
      produced = input_->next(slot.element);
    } catch (...) {
      slot.error = std::current_exception();
    }
    lock.lock();
    ended_ = !produced;
    if (produced) {
      if (count++ == 0 && !slot.error && !settings_.makeTransform) {
        blend(elementBytes_, slot.element.byteSize());
      }
      slot.state = settings_.makeTransform ? SlotState::Pending : SlotState::Done;
      unclaimed_ += settings_.makeTransform ? 1 : 0;
      slots_.push_back(std::move(slot));
      ++held_;
      ++pulled_;
    }
  }
  if (settings_.group != nullptr) {
    settings_.group->release();
  }
  if (count > 0) {
    blend(pullCost_, (clock_.wall() - start) / count + 1);
    retune();
  }
}

void Pump::dispatch(bool evenPartialRun) {
  while (activeWorkers_ < parallelism_ && unclaimed_ >= (evenPartialRun ? 1 : runLength_) && !isStopping()) {
    const std::int64_t count = std::min(unclaimed_, runLength_);
    std::vector<Slot*> run;
    run.reserve(count);
    for (auto slot = slots_.end() - unclaimed_; std::ssize(run) < count; ++slot) {
      run.push_back(&*slot);
    }
    try {
      run_.workers().submit([this, run, first = pulled_ - unclaimed_] { work(run, first); });
      ++activeWorkers_;
    } catch (const Error&) {
      for (Slot* slot : run) {
        *slot = {.error = std::current_exception(), .state = SlotState::Done};
      }
      announce();
    }
    unclaimed_ -= count;
  }
}

void Pump::work(const std::vector<Slot*>& run, std::int64_t firstIndex) {
  const std::int64_t busy = timeWorkerTask(clock_, counters_, std::ssize(run), [&] {
    const Transform transform = settings_.makeTransform(input_->context().stop);
    for (std::size_t i = 0; i < run.size(); ++i) {
      try {
        checkStop(input_->context().stop);
        if (!run[i]->error) {
          transform(run[i]->element, firstIndex + static_cast<std::int64_t>(i));
        }
      } catch (...) {
        run[i]->error = std::current_exception();
      }
    }
  });
  const Lock lock(mutex_);
  if (!run.front()->error) {
    blend(elementBytes_, run.front()->element.byteSize());
  }
  for (Slot* slot : run) {
    slot->state = SlotState::Done;
  }
  --activeWorkers_;
  blend(transformCost_, busy / std::ssize(run) + 1);
  retune();
  dispatch(ended_ || paused_ || !hasRoom());
  announce();
}

void Pump::retune() {
  const bool transforms = static_cast<bool>(settings_.makeTransform);
  const bool measured = (transforms ? transformCost_ : pullCost_) > 0;
  runLength_ = measured ? std::clamp<std::int64_t>(runTime / (pullCost_ + transformCost_), 1,
                                                   std::min(2 * runLength_, longestRun))
                        : 1;
  const std::int64_t before = capacity_;
  capacity_ = transforms                       ? 2 * (parallelism_ + 1) * runLength_
              : settings_.capacity == autotune ? std::max(tunedCapacity_, 4 * runLength_)
                                               : settings_.capacity;
  if ((transforms ? settings_.parallelism : settings_.capacity) == autotune) {
    // The next element in order is always admitted, whatever the budget; until its size is known, only that one.
    const std::int64_t each = std::max<std::int64_t>(elementBytes_, 1);
    reservedBytes_ = run_.reserveMemory(reservedBytes_, capacity_ * each);
    capacity_ = measured ? std::max<std::int64_t>(reservedBytes_ / each, 1) : 1;
  }
  runLength_ = std::min(runLength_, std::max<std::int64_t>(capacity_ / 2, 1));
  if (settings_.group == nullptr) {
    counters_.bufferCapacity.store(capacity_, std::memory_order_relaxed);
  }
  if (capacity_ > before) {
    driverWake_.notify_one();
  }
}

void Pump::announce() {
  consumerWake_.notify_one();
  if (settings_.group != nullptr) {
    settings_.group->signal();
  }
}

bool Pump::takeFinished() {
  for (Slot& slot : taken_) {
    if (std::ssize(spare_) < capacity_) {
      slot.element.components.clear();
      spare_.push_back(std::move(slot.element.components));
    }
  }
  taken_.clear();
  nextTaken_ = 0;
  for (auto slot = slots_.begin(); slot != slots_.end() && std::ssize(taken_) < runLength_; ++slot) {
    if (slot->state == SlotState::Pending && settings_.ordered) {
      break;
    }
    if (slot->state == SlotState::Done) {
      taken_.push_back(std::exchange(*slot, {.state = SlotState::Taken}));
    }
  }
  while (!slots_.empty() && slots_.front().state == SlotState::Taken) {
    slots_.pop_front();
  }
  held_ -= std::ssize(taken_);
  if (!taken_.empty()) {
    driverWake_.notify_one();
  }
  return !taken_.empty();
}

bool Pump::refill() {
  start();
  Lock lock(mutex_);
  if (takeFinished()) {
    return true;
  }
  // Full once and empty now: the producer keeps up on average, and a deeper buffer would have covered this gap.
  if (std::exchange(wasFull_, false) && run_.settings().autotuneEnabled) {
    tunedCapacity_ = std::min(2 * tunedCapacity_, deepestTunedBuffer);
  }
  const TimedWait wait(clock_, counters_.inputWait);
  do {
    checkStop(stop_.get_token());
    if (ended_ && held_ == 0) {
      return false;
    }
    if (runLength_ == 1 && unclaimed_ == 0) {
      consumerWake_.wait_for(lock, 50 * flushDelay);
    } else if (consumerWake_.wait_for(lock, flushDelay) == std::cv_status::timeout) {
      dispatch(true);
    }
  } while (!takeFinished());
  return true;
}

bool Pump::next(Element& out) {
  if (nextTaken_ == taken_.size() && !refill()) {
    return false;
  }
  Slot& slot = taken_[nextTaken_++];
  if (slot.error) {
    std::rethrow_exception(std::exchange(slot.error, nullptr));
  }
  std::swap(out, slot.element);
  return true;
}

bool Pump::isReady() {
  if (nextTaken_ < taken_.size()) {
    return true;
  }
  start();
  const Lock lock(mutex_);
  return takeFinished() || (ended_ && held_ == 0);
}

void Pump::transfer(StateArchive& archive) {
  Lock lock(mutex_);
  paused_ = true;
  while (pulling_ || unclaimed_ > 0 || activeWorkers_ > 0) {
    checkStop(stop_.get_token());
    dispatch(true);
    consumerWake_.wait_for(lock, flushDelay);
  }
  archive.whenFinished([this] {
    const Lock resuming(mutex_);
    paused_ = false;
    driverWake_.notify_one();
  });

  std::vector<Slot*> waiting;
  for (std::size_t i = nextTaken_; i < taken_.size(); ++i) {
    waiting.push_back(&taken_[i]);
  }
  for (Slot& slot : slots_) {
    if (slot.state == SlotState::Done) {
      waiting.push_back(&slot);
    }
  }
  const std::size_t count = archive.exchangeCount(waiting.size());
  while (waiting.size() < count) {
    waiting.push_back(&slots_.emplace_back(Slot{.state = SlotState::Done}));
    ++held_;
  }
  for (Slot* slot : waiting) {
    archive(slot->error);
    if (!slot->error) {
      archive(slot->element);
    }
  }
  archive(pulled_, ended_);
  lock.unlock();
  input_->transfer(archive);
}

} // namespace millrace
