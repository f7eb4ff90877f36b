#include "engine/runtime/cpu_gate.h"

#include <algorithm>
#include <utility>

namespace millrace {

namespace {

constexpr std::chrono::microseconds longestTurn(500);

thread_local CpuGate::Turn* currentTurn = nullptr;

} // namespace

void CpuGate::admitWaiters() {
  for (auto waiter = waiters_.begin(); waiter != waiters_.end() && free_ > 0;) {
    Client& client = *(*waiter)->client;
    if (client.turns >= client.limit) {
      ++waiter;
      continue;
    }
    --free_;
    ++client.turns;
    (*waiter)->isAdmitted = true;
    (*waiter)->wake.notify_one();
    waiter = waiters_.erase(waiter);
  }
}

CpuGate::Turn::Turn(Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) { enter(); }
CpuGate::Turn::~Turn() { leave(); }

void CpuGate::Turn::enter(bool yields) {
  CpuGate& gate = *client_.gate;
  Waiter self{&client_};
  std::unique_lock lock(gate.mutex_);
  const auto comesLater = [this](const Waiter* other) {
    return std::tie(other->client->priority, client_.arrival) < std::tie(client_.priority, other->client->arrival);
  };
  gate.waiters_.insert(std::find_if(gate.waiters_.begin(), gate.waiters_.end(), comesLater), &self);
  if (yields) {
    ++gate.free_;
    --client_.turns;
  }
  gate.admitWaiters();
  if (!self.wake.wait(lock, stop_, [&] { return self.isAdmitted; })) {
    gate.waiters_.remove(&self);
    --gate.free_;
    ++client_.turns;
  }
  since_ = std::chrono::steady_clock::now();
  currentTurn = this;
}

void CpuGate::Turn::leave() {
  currentTurn = nullptr;
  CpuGate& gate = *client_.gate;
  const std::lock_guard lock(gate.mutex_);
  ++gate.free_;
  --client_.turns;
  gate.admitWaiters();
}

CpuGate::Pause::Pause() : turn_(currentTurn) {
  if (turn_ != nullptr) {
    turn_->leave();
  }
}
CpuGate::Pause::~Pause() {
  if (turn_ != nullptr) {
    turn_->enter();
  }
}

void CpuGate::yieldIfDue() {
  if (currentTurn != nullptr && std::chrono::steady_clock::now() - currentTurn->since_ > longestTurn) {
    currentTurn->enter(true);
  }
}

} // namespace millrace
