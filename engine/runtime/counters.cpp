#include "engine/runtime/counters.h"

namespace millrace {

void Counters::keepSlowCall(const SlowCall& call) {
  constexpr std::size_t kept = 10;
  const std::lock_guard lock(detailMutex);
  slowest.insert(std::ranges::upper_bound(slowest, call.latency, std::greater(), &SlowCall::latency), call);
  if (slowest.size() > kept) {
    slowest.pop_back();
    slowEnough = slowest.back().latency;
  }
}

void Counters::hold(std::int64_t moreElements, std::int64_t moreBytes) {
  add(heldElements, moreElements);
  const std::int64_t held = heldBytes.fetch_add(moreBytes, std::memory_order_relaxed) + moreBytes;
  if (held > peakBytes.load(std::memory_order_relaxed)) {
    peakBytes.store(held, std::memory_order_relaxed);
  }
}

Counters::Total& Counters::totalOf(Span::Kind kind) {
  switch (kind) {
  case Span::Kind::InputWait:
    return inputWait;
  case Span::Kind::RoomWait:
    return roomWait;
  case Span::Kind::CpuWait:
    return cpuWait;
  case Span::Kind::Slack:
    return slackWait;
  case Span::Kind::Storage:
    return storageWait;
  default:
    return exactTime;
  }
}

Counters& CounterTree::nodeFor(const std::shared_ptr<const StageIdentity>& identity, const Counters* parent,
                               bool isDetached) {
  const int parentIndex = parent != nullptr ? parent->index : -1;
  const std::lock_guard lock(mutex_);
  for (auto node = nodes_.begin() + parentIndex + 1; node != nodes_.end(); ++node) {
    if (node->identity == identity && node->parent == parentIndex && node->isDetached == isDetached) {
      return *node;
    }
  }
  Counters& node = nodes_.emplace_back();
  node.identity = identity;
  node.parent = parentIndex;
  node.index = static_cast<int>(nodes_.size()) - 1;
  node.isDetached = isDetached;
  node.journal = &journal_;
  return node;
}

void CounterTree::choose(std::string_view stageId, Counters::Total Counters::* setting, std::int64_t value) {
  const std::lock_guard lock(mutex_);
  for (Counters& node : nodes_) {
    if (node.identity->id == stageId) {
      node.*setting = value;
    }
  }
}

std::vector<const Counters*> CounterTree::nodes() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Counters*> all;
  all.reserve(nodes_.size());
  for (const Counters& node : nodes_) {
    all.push_back(&node);
  }
  return all;
}

} // namespace millrace
