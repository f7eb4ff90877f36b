#include "engine/runtime/pump.h"

namespace millrace {

namespace {

bool isUnderAutotune(const PumpSettings& settings) {
  return (settings.makeTransform != nullptr ? settings.parallelism : settings.capacity) == autotune;
}

BufferSizer::Settings sizingFor(const PumpSettings& settings) {
  BufferSizer::Settings sizing{settings.capacity, settings.makeTransform != nullptr, isUnderAutotune(settings),
                               settings.group != nullptr};
  sizing.longestRun = settings.slackPeriod > 0 ? 1 : sizing.longestRun;
  return sizing;
}

} // namespace

bool keepsOrder(const IteratorContext& context) {
  return context.dataset->flag("deterministic", context.run->settings().deterministic);
}

Pump::Pump(Iterator& owner, DatasetPtr input, PumpSettings settings)
    : run_(*owner.context().run), clock_(owner.meter().clock()), counters_(owner.meter().counters()),
      settings_(std::move(settings)),
      isTuned_(settings_.group != nullptr ? settings_.group->isTuned() : isUnderAutotune(settings_)),
      buffer_(run_, counters_, sizingFor(settings_)), slack_(settings_.slackPeriod),
      onOwnerStop_(owner.context().stop, [this] {
        stop_.request_stop();
        const Lock lock(mutex_);
        consumerWake_.notify_all();
        driverWake_.notify_all();
      }) {
  IteratorContext context = settings_.group != nullptr ? owner.childContext(input) : owner.soleInputContext(input);
  context.stop = stop_.get_token();
  context.caller = nullptr;
  if (settings_.makeTransform != nullptr) {
    owner.meter().omitLatency();
    counters_.role = Counters::Role::Pool;
    parallelism_.emplace(run_.settings(), counters_, settings_.parallelism,
                         settings_.parallelism == autotune ? run_.settings().workerThreads : limits::parallelism);
    steps_.push_front({owner.context(), settings_.makeTransform, &counters_});
    steps_.front().context.stop = context.stop;
  } else if (settings_.group == nullptr) {
    counters_.role = Counters::Role::Prefetch;
    counters_.parallelism = 1;
    counters_.isAutotuned = isTuned_;
  }
  for (const DatasetPtr& stage : settings_.fusedStages) {
    Counters& counters = run_.counters().nodeFor(stage->site().identity, context.parent, true);
    counters.role = Counters::Role::Fused;
    context.dataset = stage;
    context.counters = &counters;
    steps_.push_front({context, stage->descriptor().makeTransform, &counters});
    context.parent = &counters;
    context.key = soleInputKey(context);
  }
  context.dataset = std::move(input);
  input_ = settings_.makeInput(context);
  resize();
}

Pump::~Pump() {
  stop_.request_stop();
  const CpuGate::Pause pause;
  Lock lock(mutex_);
  driverWake_.notify_all();
  if (driving_ || activeWorkers_ > 0) {
    const TimedWait wait(clock_, counters_, Span::Kind::InputWait);
    consumerWake_.wait(lock, [this] { return !driving_ && activeWorkers_ == 0; });
  }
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
    if (paused_ || !buffer_.hasRoom()) {
      buffer_.noteFull();
      const TimedWait wait(clock_, counters_, Span::Kind::RoomWait);
      driverWake_.wait(lock, [this] { return isStopping() || (!paused_ && buffer_.hasRoom()); });
      continue;
    }
    if (const std::chrono::nanoseconds delay(slack_.delayBefore(pulled_)); delay.count() > 0) {
      const TimedWait wait(clock_, counters_, Span::Kind::Slack);
      driverWake_.wait_for(lock, delay, [this] { return isStopping(); });
    }
    pulling_ = true;
    pullRun(lock);
    pulling_ = false;
    dispatch(ended_ || !buffer_.hasRoom());
    if (!hasWorkers() || paused_ || ended_) {
      announce();
    }
  }
  driving_ = false;
  announce();
}

void Pump::takeTurn(std::optional<CpuGate::Turn>& turn) {
  if (CpuGate::Client* client = run_.gateClient(isTuned_)) {
    const TimedWait wait(clock_, counters_, Span::Kind::CpuWait);
    turn.emplace(*client, stop_.get_token());
  }
}

void Pump::pullRun(Lock& lock) {
  std::optional<CpuGate::Turn> turn;
  if (settings_.group != nullptr || run_.gateClient(isTuned_) != nullptr) {
    lock.unlock();
    if (settings_.group != nullptr) {
      settings_.group->acquire(stop_.get_token());
    }
    takeTurn(turn);
    lock.lock();
  }
  const std::int64_t start = clock_.wall();
  const std::int64_t storageWaitBefore = storageWaitOfThread();
  const std::int64_t first = pulled_;
  while (pulled_ - first < buffer_.runLength() && buffer_.hasRoom() && !paused_ && !ended_ && !isStopping()) {
    pullOne(lock);
  }
  const std::int64_t end = clock_.wall();
  if (settings_.group != nullptr) {
    settings_.group->release(end, end - start, storageWaitOfThread() - storageWaitBefore);
  }
  if (pulled_ > first) {
    buffer_.notePullCost((end - start) / (pulled_ - first));
    resize();
  }
}

void Pump::pullOne(Lock& lock) {
  Slot slot{.state = hasWorkers() ? SlotState::Pending : SlotState::Done};
  if (!spare_.empty()) {
    slot.element.components = std::move(spare_.back());
    spare_.pop_back();
  }
  lock.unlock();
  bool produced = true;
  try {
    produced = input_->next(slot.element);
    slot.bytes = produced ? slot.element.byteSize() : 0;
  } catch (...) {
    slot.error = std::current_exception();
  }
  slot.readyTime = slack_.isOn() ? clock_.wall() : 0;
  lock.lock();
  ended_ = !produced;
  if (!produced) {
    return;
  }
  if (hasWorkers()) {
    slot.bytes = std::max(slot.bytes, buffer_.typicalBytes());
    ++unclaimed_;
  } else if (!slot.error) {
    buffer_.noteElementBytes(slot.bytes);
  }
  buffer_.add(1, slot.bytes);
  slots_.push_back(std::move(slot));
  ++pulled_;
}

Pump::Claim Pump::claimRun() {
  const std::int64_t count = std::min(unclaimed_, buffer_.runLength());
  Claim run{.firstIndex = pulled_ - unclaimed_};
  run.slots.reserve(count);
  for (auto slot = slots_.end() - unclaimed_; std::ssize(run.slots) < count; ++slot) {
    run.slots.push_back(&*slot);
  }
  unclaimed_ -= count;
  return run;
}

void Pump::dispatch(bool evenPartialRun) {
  while (unclaimed_ >= (evenPartialRun ? 1 : buffer_.runLength()) && activeWorkers_ < parallelism_->value() &&
         !isStopping()) {
    const Claim run = claimRun();
    try {
      run_.workers().submit([this, run] { work(run); });
      ++activeWorkers_;
    } catch (const Error&) {
      for (Slot* slot : run.slots) {
        *slot = {.error = std::current_exception(), .state = SlotState::Done, .bytes = slot->bytes};
      }
      announce();
    }
  }
}

std::int64_t Pump::applyStep(const Step& step, const Claim& run) {
  std::int64_t given = 0;
  std::int64_t givenBytes = 0;
  WorkerTask task(clock_, *step.counters, std::ssize(run.slots));
  const Transform transform = step.makeTransform(step.context);
  for (std::int64_t i = 0; i < std::ssize(run.slots); ++i) {
    Slot& slot = *run.slots[i];
    if (slot.error || !slot.isKept) {
      continue;
    }
    try {
      checkStop(step.context.stop);
      slot.isKept = transform(slot.element, run.firstIndex + i);
      if (slot.isKept && step.counters != &counters_) {
        ++given;
        givenBytes += slot.element.byteSize();
      }
    } catch (Error& error) {
      blameStage(error, *step.context.dataset);
      slot.error = std::current_exception();
    } catch (...) {
      slot.error = std::current_exception();
    }
    task.finishElement(slot.element.origin);
  }
  Counters::add(step.counters->elements, given);
  Counters::add(step.counters->bytes, givenBytes);
  return task.finish();
}

void Pump::work(Claim run) {

  std::optional<CpuGate::Turn> turn;
  takeTurn(turn);
  while (!(run = transformRun(run)).slots.empty()) {
    CpuGate::yieldIfDue();
  }
  turn.reset();
  const Lock lock(mutex_);
  --activeWorkers_;
  dispatch(ended_ || paused_ || !buffer_.hasRoom());
  if (activeWorkers_ == 0) {
    announce();
  }
}

Pump::Claim Pump::transformRun(const Claim& run) {
  const std::int64_t start = clock_.wall();
  const std::int64_t storageWaitBefore = storageWaitOfThread();
  std::int64_t busy = 0;
  for (const Step& step : steps_) {
    busy += applyStep(step, run);
  }
  std::int64_t bytes = 0;
  std::int64_t expectedBytes = 0;
  for (Slot* slot : run.slots) {
    expectedBytes += std::exchange(slot->bytes, slot->error ? 0 : slot->element.byteSize());
    bytes += slot->bytes;
  }
  const std::int64_t end = clock_.wall();
  const bool othersWait = run_.workers().hasQueuedTasks();

  const Lock lock(mutex_);
  for (Slot* slot : run.slots) {
    slot->state = SlotState::Done;
  }
  if (StatsAggregator* statistics = run_.statistics()) {
    statistics->setScalar(
        counters_.identity->name + "::thread_utilization",
        std::min(static_cast<double>(activeWorkers_) / static_cast<double>(parallelism_->value()), 1.0));
  }
  buffer_.add(0, bytes - expectedBytes);
  buffer_.noteElementBytes(bytes / std::ssize(run.slots));
  buffer_.noteWorkerCost(busy / std::ssize(run.slots));
  parallelism_->noteCall(end, end - start, storageWaitOfThread() - storageWaitBefore);
  resize();
  announce();
  const bool goesOn =
      unclaimed_ >= buffer_.runLength() && activeWorkers_ <= parallelism_->value() && !othersWait && !isStopping();
  Claim next = goesOn ? claimRun() : Claim();
  dispatch(ended_ || paused_ || !buffer_.hasRoom());
  return next;
}

void Pump::resize() {
  buffer_.update(parallelism_ ? parallelism_->value() : 1);
  if (buffer_.hasRoom()) {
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
    if (std::ssize(spare_) < buffer_.capacity()) {
      slot.element.components.clear();
      spare_.push_back(std::move(slot.element.components));
    }
  }
  taken_.clear();
  nextTaken_ = 0;
  // The first of a run leaves at once; the others count as held until the next run is taken.
  std::int64_t freedBytes = std::exchange(takenBytes_, 0);
  std::int64_t count = 0;
  for (auto slot = slots_.begin(); slot != slots_.end() && std::ssize(taken_) < buffer_.runLength(); ++slot) {
    if (slot->state == SlotState::Pending && settings_.ordered) {
      break;
    }
    if (slot->state != SlotState::Done) {
      continue;
    }
    ++count;
    (taken_.empty() || !slot->isKept ? freedBytes : takenBytes_) += slot->bytes;
    if (slack_.isOn() && slot->readyTime != 0) {
      slack_.noteConsumed(clock_.wall() - slot->readyTime);
    }
    if (slot->isKept) {
      taken_.push_back(std::move(*slot));
    }
    *slot = {.state = SlotState::Taken};
  }
  while (!slots_.empty() && slots_.front().state == SlotState::Taken) {
    slots_.pop_front();
  }
  buffer_.add(-count, -freedBytes);
  buffer_.publishLevel();
  if (count > 0 || freedBytes > 0) {
    driverWake_.notify_one();
  }
  return !taken_.empty();
}

bool Pump::refill(std::chrono::steady_clock::time_point deadline) {
  start();
  std::optional<CpuGate::Pause> pause;
  Lock lock(mutex_);
  if (takeFinished()) {
    return true;
  }
  buffer_.noteEmpty();
  pause.emplace();
  const TimedWait wait(clock_, counters_, Span::Kind::InputWait);
  do {
    checkStop(stop_.get_token());
    const auto left = deadline - std::chrono::steady_clock::now();
    if ((ended_ && buffer_.elements() == 0) || left.count() <= 0) {
      return false;
    }
    if (parallelism_) {
      parallelism_->noteStarved(unclaimed_ > 0 && activeWorkers_ >= parallelism_->value());
    } else if (settings_.group != nullptr) {
      settings_.group->noteStarved();
    }
    if (buffer_.runLength() == 1 && unclaimed_ == 0) {
      consumerWake_.wait_for(lock, std::min<std::chrono::nanoseconds>(50 * flushDelay, left));
    } else if (consumerWake_.wait_for(lock, flushDelay) == std::cv_status::timeout) {
      dispatch(true);
    }
  } while (!takeFinished());
  return true;
}

void Pump::recordStatistics(StatsAggregator& statistics) const {
  const std::string& stage = counters_.identity->name;
  const auto size = static_cast<double>(counters_.heldElements);
  const auto capacity = static_cast<double>(counters_.bufferCapacity);
  statistics.addToHistogram(stage + "::buffer_utilization", std::min(size / capacity, 1.0));
  statistics.setScalar(stage + "::buffer_size", size);
  statistics.setScalar(stage + "::buffer_capacity", capacity);
}

bool Pump::next(Element& out) {
  if (run_.statistics() != nullptr && settings_.group == nullptr && !hasWorkers()) {
    recordStatistics(*run_.statistics());
  }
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
  return takeFinished() || (ended_ && buffer_.elements() == 0);
}

bool Pump::becomesReady(std::chrono::steady_clock::time_point deadline) {
  return nextTaken_ < taken_.size() || refill(deadline) || isReady();
}

void Pump::transfer(StateArchive& archive) {
  Lock lock(mutex_);
  paused_ = true;
  while (pulling_ || unclaimed_ > 0 || activeWorkers_ > 0) {
    checkStop(stop_.get_token());
    dispatch(true);
    consumerWake_.wait_for(lock, flushDelay);
  }
  // A pump that goes on may destroy those before it, so they must have been let go first.
  const auto resumeAfterInputs = [&] {
    archive.whenFinished([this] {
      const Lock resuming(mutex_);
      paused_ = false;
      driverWake_.notify_one();
    });
  };

  std::vector<Slot*> waiting;
  for (std::size_t i = nextTaken_; i < taken_.size(); ++i) {
    waiting.push_back(&taken_[i]);
  }
  for (Slot& slot : slots_) {
    if (slot.state == SlotState::Done && slot.isKept) {
      waiting.push_back(&slot);
    }
  }
  try {
    const std::size_t count = archive.exchangeCount(waiting.size());
    const ElementSpec& spec = (hasWorkers() ? steps_.back().context.dataset : inputDataset())->spec();
    for (std::size_t i = 0; i < count; ++i) {
      if (archive.isRestoring()) {
        waiting.push_back(&slots_.emplace_back(Slot{.state = SlotState::Done}));
        buffer_.add(1, 0);
      }
      archive(waiting[i]->error);
      if (!waiting[i]->error) {
        archive.transferFitting(waiting[i]->element, spec);
      }
    }
    archive(pulled_, ended_);
    lock.unlock();
    input_->transfer(archive);
  } catch (...) {
    // A failed restore destroys what it has made.
    if (!archive.isRestoring()) {
      resumeAfterInputs();
    }
    throw;
  }
  resumeAfterInputs();
}

} // namespace millrace
