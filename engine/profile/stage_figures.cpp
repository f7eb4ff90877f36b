#include "engine/profile/stage_figures.h"

#include "engine/rewrites/rewrite_passes.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

using Role = Counters::Role;

double toSeconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

/// One node of the counter tree, with its inputs' time taken out.
struct NodeTimes {
  /// On the thread that pulls from it.
  double own = 0;
  double inputsSampled = 0;
  /// What its inputs' sampled time is scaled by to fit inside its own.
  double inputScale = 1;
  /// All the time that its consumer spent in it.
  double elapsed = 0;
  double inputsElapsed = 0;
  /// The detached node whose thread it runs on.
  int thread = 0;
  /// False for the parts of a stage that work behind its outermost iterator.
  bool givesOutput = true;
  std::vector<int> inputs;
};

class StageDeriver {
public:
  StageDeriver(const RunSample& part, Profile& profile)
      : nodes_(profile.recording.nodes), totals_(part.nodes), profile_(profile), times_(totals_.size()) {}

  void derive() {
    separateTimes();
    std::vector<int> order;
    for (int node = 0; node < std::ssize(totals_); ++node) {
      if (nodes_[node].parent < 0) {
        appendInFlowOrder(node, order);
      }
    }
    for (const int node : order) {
      const StageIdentity& identity = nodes_[node].identity;
      if (times_[node].givesOutput && positions_.emplace(identity.id, profile_.stages.size()).second) {
        profile_.stages.push_back(
            {identity.id, identity.name, identity.op, identity.enclosingId, isAddedStage(identity)});
      }
    }
    for (const int node : order) {
      addTimes(node);
      addFlow(node);
      addDetails(node);
      addToResources(node);
    }
    for (const auto* group : {&pools_, &threads_}) {
      for (const auto& [node, resource] : *group) {
        profile_.resources.push_back(resource);
      }
    }
    finishStages();
  }

private:
  std::size_t positionOf(int node) const { return positions_.at(nodes_[node].identity.id); }
  StageProfile& stageOf(int node) { return profile_.stages[positionOf(node)]; }
  bool hasOwnThread(int node) const { return nodes_[node].isDetached || nodes_[node].parent < 0; }
  bool runsOnPool(int node) const { return nodes_[node].role == Role::Pool || nodes_[node].role == Role::Fused; }

  void separateTimes() {
    for (int node = 0; node < std::ssize(totals_); ++node) {
      const int parent = nodes_[node].parent;
      if (parent >= 0) {
        times_[parent].inputs.push_back(node);
        times_[parent].inputsSampled += hasOwnThread(node) ? 0 : toSeconds(totals_[node].sampledTime);
      }
      for (int above = parent; above >= 0 && times_[node].givesOutput; above = nodes_[above].parent) {
        times_[node].givesOutput = nodes_[above].identity.id != nodes_[node].identity.id;
      }
    }
    for (int node = 0; node < std::ssize(totals_); ++node) {
      NodeTimes& time = times_[node];
      time.thread = hasOwnThread(node) ? node : times_[nodes_[node].parent].thread;
      // Timing a very cheap call slows it, so samples can add up to more than the call around them took.
      const double total =
          toSeconds(totals_[node].exactTime) +
          toSeconds(totals_[node].sampledTime) * (hasOwnThread(node) ? 1 : times_[nodes_[node].parent].inputScale);
      time.inputScale = time.inputsSampled > total && time.inputsSampled > 0 ? total / time.inputsSampled : 1;
      time.own = std::max(total - time.inputsSampled, 0.0);
    }
    for (int node = static_cast<int>(totals_.size()) - 1; node >= 0; --node) {
      const NodeTotals& totals = totals_[node];
      NodeTimes& time = times_[node];
      time.elapsed = time.own + time.inputsElapsed + toSeconds(totals.inputWait) +
                     (totals.parallelism == 0 ? toSeconds(totals.cpuWait + totals.storageWait) : 0);
      if (!hasOwnThread(node)) {
        times_[nodes_[node].parent].inputsElapsed += time.elapsed;
      }
    }
  }

  /// Inputs before the stages that read them, in the order in which they were opened.
  void appendInFlowOrder(int node, std::vector<int>& order) const {
    for (const int input : times_[node].inputs) {
      appendInFlowOrder(input, order);
    }
    order.push_back(node);
  }

  void addTimes(int node) {
    const NodeTotals& totals = totals_[node];
    StageProfile& stage = stageOf(node);
    const double work = times_[node].own + toSeconds(totals.workerTime + totals.helperTime);
    stage.workSeconds += work;
    stage.roomWaitSeconds += toSeconds(totals.roomWait + totals.slackWait);
    stage.cpuWaitSeconds += toSeconds(totals.cpuWait);
    stage.storageWaitSeconds += toSeconds(totals.storageWait);
    stage.waitSeconds += times_[node].givesOutput ? times_[node].inputsElapsed + toSeconds(totals.inputWait) : 0;
    stage.isSampled = stage.isSampled || totals.sampledTime > 0;
    for (const auto& [bucket, count] : totals.latency) {
      stage.latency.add(bucket, count);
    }
  }

  void addFlow(int node) {
    const NodeTotals& totals = totals_[node];
    const RecordedNode& recorded = nodes_[node];
    StageProfile& stage = stageOf(node);
    stage.bytesIn += totals.bytesRead;
    stage.heldBytes += totals.heldBytes;
    stage.peakBytes += totals.peakBytes;
    stage.hasLiveParallelism =
        stage.hasLiveParallelism || recorded.role == Role::Pool || recorded.role == Role::Interleave;
    if (!times_[node].givesOutput) {
      return;
    }
    stage.elements += totals.elements;
    stage.bytes += totals.bytes;
    stage.parallelism = std::max(stage.parallelism, totals.parallelism);
    stage.isAutotuned = stage.isAutotuned || totals.isAutotuned != 0;
    stage.hasLiveBuffer = stage.hasLiveBuffer || recorded.role == Role::Prefetch;
    stage.heldElements += totals.heldElements;
    if (totals.bufferCapacity > stage.bufferCapacity && profile_.seconds > 0) {
      stage.bufferCapacity = totals.bufferCapacity;
      stage.bufferFill = std::clamp(toSeconds(totals.fillTime) / profile_.seconds, 0.0, 1.0);
    }
    if (recorded.parent >= 0 && recorded.identity.enclosingId != nodes_[recorded.parent].identity.id) {
      stageOf(recorded.parent).elementsIn += totals.elements;
      stageOf(recorded.parent).bytesIn += totals.bytes;
    }
  }

  void addDetails(int node) {
    StageProfile& stage = stageOf(node);
    for (const SlowCall& call : nodes_[node].slowest) {
      const double offset = toSeconds(call.end) - profile_.startSeconds;
      if (offset >= 0 &&
          (offset <= profile_.seconds || profile_.startSeconds + profile_.seconds >= profile_.runSeconds())) {
        stage.slowest.push_back({toSeconds(call.latency), toSeconds(call.end), call.origin});
      }
    }
    for (const auto& [place, time] : nodes_[node].lineTimes) {
      lineSeconds_[positionOf(node)][{*place.first, place.second}] += toSeconds(time);
    }
  }

  void addToResources(int node) {
    const std::size_t position = positionOf(node);
    const int threadNode = times_[node].thread;
    const int driver = nodes_[threadNode].parent;
    Resource& thread = threads_[threadNode];
    thread.work[position] += times_[node].own;
    thread.isConsumer = driver < 0;
    if (driver >= 0 && nodes_[driver].role == Role::Interleave) {
      thread.width = std::max<std::int64_t>(totals_[driver].parallelism, 1);
      thread.owner = positionOf(driver);
    }
    if (!runsOnPool(node)) {
      thread.storage[position] += toSeconds(totals_[node].storageWait);
      return;
    }
    int host = node;
    while (nodes_[host].role == Role::Fused && nodes_[host].parent >= 0) {
      host = nodes_[host].parent;
    }
    Resource& pool = pools_[host];
    pool.width = std::clamp<std::int64_t>(totals_[host].parallelism, 1, std::max(profile_.poolThreads, 1));
    pool.work[position] += toSeconds(totals_[node].workerTime);
    pool.storage[position] += toSeconds(totals_[node].storageWait);
    pool.owner = positionOf(host);
    pool.isPool = true;
    if (host != node) {
      stageOf(node).parallelism = totals_[host].parallelism;
      stageOf(node).isAutotuned = totals_[host].isAutotuned != 0;
      stageOf(node).fusedInto = nodes_[host].identity.name;
    }
  }

  void finishStages() {
    double allWork = 0;
    for (const StageProfile& stage : profile_.stages) {
      allWork += stage.workSeconds;
    }
    for (std::size_t position = 0; position < profile_.stages.size(); ++position) {
      StageProfile& stage = profile_.stages[position];
      stage.workShare = allWork > 0 ? stage.workSeconds / allWork : 0;
      stage.parallelismInUse =
          profile_.seconds > 0 ? (stage.workSeconds + stage.storageWaitSeconds) / profile_.seconds : 0;
      if (stage.op == ops::filter && stage.elementsIn > 0) {
        stage.passRate = std::min(static_cast<double>(stage.elements) / static_cast<double>(stage.elementsIn), 1.0);
      }
      std::ranges::sort(stage.slowest, std::greater(), &SlowElement::latencySeconds);
      stage.maxLatencySeconds = stage.slowest.empty()
                                    ? stage.latency.percentile(1)
                                    : std::max(stage.slowest.front().latencySeconds, stage.latency.percentile(0.99));
      double functionSeconds = 0;
      for (const auto& [place, seconds] : lineSeconds_[position]) {
        functionSeconds += seconds;
      }
      for (const auto& [place, seconds] : lineSeconds_[position]) {
        stage.lineCosts.push_back({place.first, place.second, functionSeconds > 0 ? seconds / functionSeconds : 0});
      }
    }
  }

  const std::vector<RecordedNode>& nodes_;
  const std::vector<NodeTotals>& totals_;
  Profile& profile_;
  std::vector<NodeTimes> times_;
  std::map<std::string, std::size_t> positions_;
  std::map<int, Resource> threads_;
  std::map<int, Resource> pools_;
  std::map<std::size_t, std::map<std::pair<std::string, int>, double>> lineSeconds_;
};

} // namespace

void deriveStages(const RunSample& part, Profile& profile) {
  profile.stages.clear();
  profile.resources.clear();
  StageDeriver(part, profile).derive();
}

} // namespace millrace
