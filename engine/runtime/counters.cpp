#include "engine/runtime/counters.h"

#include <bit>
#include <cmath>

namespace millrace {

int LatencyBuckets::indexOf(std::int64_t nanoseconds) {
  const auto value = static_cast<std::uint64_t>(std::clamp<std::int64_t>(nanoseconds, 1, (std::int64_t{1} << 40) - 1));
  const int octave = 63 - std::countl_zero(value);
  return octave * 8 + static_cast<int>(((value << 3U) >> octave) & 7U);
}

double LatencyBuckets::lowerBound(int index) { return std::ldexp(1 + (index % 8) / 8.0, index / 8); }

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
  return node;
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
