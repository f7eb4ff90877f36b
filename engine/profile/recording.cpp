#include "engine/profile/recording.h"

namespace millrace {

namespace {

constexpr double shortestSampleInterval = 0.02;
/// A buffer_size may be any number, but those of several stages are added up.
constexpr std::int64_t largestRecordedBuffer = 1'000'000'000'000;

std::size_t mostSamplesFor(std::size_t nodes) {
  return std::clamp<std::size_t>(20'000 / std::max<std::size_t>(nodes, 1), 16, 400);
}

NodeTotals totalsOf(const Counters& node) {
  NodeTotals totals{node.elements,
                    node.bytes,
                    node.bytesRead,
                    node.exactTime,
                    node.sampledTime,
                    node.workerTime,
                    node.helperTime,
                    node.cpuWait,
                    node.inputWait,
                    node.roomWait,
                    node.storageWait,
                    node.slackWait,
                    0,
                    {},
                    node.parallelism,
                    std::min(node.bufferCapacity.load(), largestRecordedBuffer),
                    node.heldElements,
                    node.heldBytes,
                    node.peakBytes,
                    node.isAutotuned ? 1 : 0};
  for (int bucket = 0; bucket < LatencyBuckets::count; ++bucket) {
    if (const std::int64_t count = node.latency[bucket].load(std::memory_order_relaxed); count > 0) {
      totals.latency.emplace_back(bucket, count);
    }
  }
  return totals;
}

RecordedNode describeNode(const Counters& node) {
  const std::lock_guard lock(node.detailMutex);
  RecordedNode described{*node.identity, node.parent, node.isDetached, node.role, node.slowest, node.lineTimes};
  for (SlowCall& call : described.slowest) {
    call.end -= node.journal->startTime();
  }
  return described;
}

} // namespace

std::span<const NodeField> nodeFields() {
  static constexpr std::array<NodeField, 19> fields = {{{"elements", &NodeTotals::elements, true},
                                                        {"bytes", &NodeTotals::bytes, true},
                                                        {"bytes_read", &NodeTotals::bytesRead, true},
                                                        {"exact_ns", &NodeTotals::exactTime, true},
                                                        {"sampled_ns", &NodeTotals::sampledTime, true},
                                                        {"worker_ns", &NodeTotals::workerTime, true},
                                                        {"helper_ns", &NodeTotals::helperTime, true},
                                                        {"cpu_wait_ns", &NodeTotals::cpuWait, true},
                                                        {"input_wait_ns", &NodeTotals::inputWait, true},
                                                        {"room_wait_ns", &NodeTotals::roomWait, true},
                                                        {"storage_wait_ns", &NodeTotals::storageWait, true},
                                                        {"slack_wait_ns", &NodeTotals::slackWait, true},
                                                        {"fill_ns", &NodeTotals::fillTime, true},
                                                        {"parallelism", &NodeTotals::parallelism, false},
                                                        {"buffer_capacity", &NodeTotals::bufferCapacity, false},
                                                        {"held_elements", &NodeTotals::heldElements, false},
                                                        {"held_bytes", &NodeTotals::heldBytes, false},
                                                        {"peak_bytes", &NodeTotals::peakBytes, false},
                                                        {"is_autotuned", &NodeTotals::isAutotuned, false}}};
  return fields;
}

void Recording::addSample(const CounterTree& counters, RunSample sample) {
  const RunSample none;
  const RunSample& before = samples.empty() ? none : *samples.back();
  nodes.clear();
  for (const Counters* node : counters.nodes()) {
    nodes.push_back(describeNode(*node));
    NodeTotals& totals = sample.nodes.emplace_back(totalsOf(*node));
    const double fill =
        totals.bufferCapacity > 0
            ? std::min(static_cast<double>(totals.heldElements) / static_cast<double>(totals.bufferCapacity), 1.0)
            : 0;
    totals.fillTime = (node->index < std::ssize(before.nodes) ? before.nodes[node->index].fillTime : 0) +
                      static_cast<std::int64_t>(fill * (sample.seconds - before.seconds) * 1e9);
  }
  if (!warmUpSeconds && sample.elements > 0) {
    warmUpSeconds = sample.seconds;
  }
  if (samples.size() >= mostSamplesFor(nodes.size())) {
    std::erase_if(samples, [this, isOdd = false](const auto& held) mutable {
      return (isOdd = !isOdd) && held->seconds != warmUpSeconds;
    });
  }
  samples.push_back(std::make_shared<const RunSample>(std::move(sample)));
}

double Recording::sampleInterval() const {
  return samples.empty() ? shortestSampleInterval
                         : std::max(shortestSampleInterval,
                                    samples.back()->seconds / static_cast<double>(mostSamplesFor(nodes.size())));
}

RunSample difference(const RunSample& to, const RunSample& from) {
  RunSample gained = to;
  gained.seconds -= from.seconds;
  gained.elements -= from.elements;
  gained.cpuSeconds -= from.cpuSeconds;
  gained.steppingSeconds -= from.steppingSeconds;
  for (std::size_t i = 0; i < std::min(from.nodes.size(), to.nodes.size()); ++i) {
    NodeTotals& node = gained.nodes[i];
    for (const NodeField& field : nodeFields()) {
      node.*field.member -= field.isTotal ? from.nodes[i].*field.member : 0;
    }
    const auto& earlier = from.nodes[i].latency;
    for (auto& [bucket, count] : node.latency) {
      const auto found = std::ranges::lower_bound(earlier, bucket, {}, &std::pair<int, std::int64_t>::first);
      count -= found != earlier.end() && found->first == bucket ? found->second : 0;
    }
  }
  return gained;
}

} // namespace millrace
