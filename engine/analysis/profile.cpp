#include "engine/analysis/profile.h"

#include "engine/analysis/verdict.h"
#include <map>

namespace millrace {

namespace {

double toSeconds(const Counters::Total& nanoseconds) {
  return static_cast<double>(nanoseconds.load(std::memory_order_relaxed)) * 1e-9;
}

/// One node of the counter tree, with its inputs' time taken out.
struct NodeTimes {
  /// On the thread that pulls from it.
  double own = 0;
  /// What its sampled time was scaled by to fit inside its parent's.
  double scale = 1;
  double inputsSampled = 0;
  /// All the time that its consumer spent in it.
  double elapsed = 0;
  double inputsElapsed = 0;
  /// The detached node whose thread it runs on.
  int thread = 0;
};

std::vector<NodeTimes> separateTimes(const std::vector<const Counters*>& nodes) {
  std::vector<NodeTimes> times(nodes.size());
  for (const Counters* node : nodes) {
    if (!node->isDetached) {
      times[node->parent].inputsSampled += toSeconds(node->sampledTime);
    }
  }
  std::vector<double> inputScales(nodes.size());
  for (const Counters* node : nodes) {
    NodeTimes& time = times[node->index];
    time.scale = node->isDetached ? 1 : inputScales[node->parent];
    time.thread = node->isDetached ? node->index : times[node->parent].thread;
    // Timing a very cheap call slows it, so samples can add up to more than the call around them took.
    const double total = toSeconds(node->exactTime) + toSeconds(node->sampledTime) * time.scale;
    inputScales[node->index] = time.inputsSampled > total ? total / time.inputsSampled : 1;
    time.own = std::max(total - time.inputsSampled, 0.0);
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    NodeTimes& time = times[(*node)->index];
    time.elapsed = time.own + time.inputsElapsed + toSeconds((*node)->inputWait) + toSeconds((*node)->storageWait) +
                   ((*node)->parallelism == 0 ? toSeconds((*node)->cpuWait) : 0);
    if (!(*node)->isDetached) {
      times[(*node)->parent].inputsElapsed += time.elapsed;
    }
  }
  return times;
}

/// False for the parts of a stage that work behind its outermost iterator.
bool givesStageOutput(const std::vector<const Counters*>& nodes, const Counters& node) {
  for (int above = node.parent; above >= 0; above = nodes[above]->parent) {
    if (nodes[above]->identity == node.identity) {
      return false;
    }
  }
  return true;
}

void addNode(StageProfile& stage, const Counters& node, const NodeTimes& time, bool givesOutput) {
  stage.workSeconds += time.own + toSeconds(node.workerTime) + toSeconds(node.helperTime);
  stage.roomWaitSeconds += toSeconds(node.roomWait);
  stage.cpuWaitSeconds += toSeconds(node.cpuWait);
  stage.storageWaitSeconds += toSeconds(node.storageWait);
  if (givesOutput) {
    stage.elements += node.elements;
    stage.bytes += node.bytes;
    stage.parallelism = std::max(stage.parallelism, node.parallelism.load());
    stage.bufferCapacity = std::max(stage.bufferCapacity, node.bufferCapacity.load());
    stage.isAutotuned = stage.isAutotuned || node.isAutotuned;
    stage.waitSeconds += time.inputsElapsed + toSeconds(node.inputWait);
  }
  for (int bucket = 0; bucket < LatencyBuckets::count; ++bucket) {
    stage.latency.add(bucket, node.latency[bucket].load(std::memory_order_relaxed));
  }
}

/// Inputs before the stages that read them, in the order in which they were opened.
void appendInFlowOrder(const std::vector<const Counters*>& nodes, const Counters& node,
                       std::vector<const Counters*>& order) {
  for (std::size_t i = node.index + 1; i < nodes.size(); ++i) {
    if (nodes[i]->parent == node.index) {
      appendInFlowOrder(nodes, *nodes[i], order);
    }
  }
  order.push_back(&node);
}

} // namespace

const StageProfile* Profile::findStage(std::string_view id) const {
  const auto found =
      std::find_if(stages.begin(), stages.end(), [&](const StageProfile& stage) { return stage.id == id; });
  return found == stages.end() ? nullptr : &*found;
}

void analyseCounters(const CounterTree& counters, Profile& profile) {
  const std::vector<const Counters*> nodes = counters.nodes();
  if (nodes.empty()) {
    return;
  }
  const std::vector<NodeTimes> times = separateTimes(nodes);
  std::vector<const Counters*> order;
  appendInFlowOrder(nodes, *nodes.front(), order);

  std::map<const StageIdentity*, std::size_t> positions;
  for (const Counters* node : order) {
    const StageIdentity& identity = *node->identity;
    if (givesStageOutput(nodes, *node) && positions.emplace(&identity, profile.stages.size()).second) {
      profile.stages.push_back({identity.id, identity.name, identity.op, identity.enclosingId});
    }
  }
  std::map<int, Resource> threads;
  std::map<int, Resource> pools;
  for (const Counters* node : order) {
    const NodeTimes& time = times[node->index];
    const std::size_t position = positions.at(node->identity.get());
    addNode(profile.stages[position], *node, time, givesStageOutput(nodes, *node));

    Resource& thread = threads[time.thread];
    thread.work[position] += time.own;
    thread.storage[position] += toSeconds(node->storageWait);

    const Counters* driver = nodes[time.thread]->parent >= 0 ? nodes[nodes[time.thread]->parent] : nullptr;
    thread.width = driver != nullptr && driver->role == Counters::Role::Interleave ? driver->parallelism.load() : 1;
    if (node->workerTime > 0) {
      const Counters* host = node;
      while (host->role == Counters::Role::Fused) {
        host = nodes[host->parent];
      }
      Resource& pool = pools[host->index];
      pool.width = profile.stages[position].parallelism = host->parallelism;
      pool.work[position] += toSeconds(node->workerTime);
      pool.isPool = true;
    }
  }
  std::vector<Resource> resources;
  for (const auto& [index, pool] : pools) {
    resources.push_back(pool);
  }
  for (const auto& [index, thread] : threads) {
    resources.push_back(thread);
  }

  double allWork = 0;
  for (const StageProfile& stage : profile.stages) {
    allWork += stage.workSeconds;
  }
  for (StageProfile& stage : profile.stages) {
    stage.workShare = allWork > 0 ? stage.workSeconds / allWork : 0;
  }
  profile.verdict = judge(profile, resources);
}

} // namespace millrace
