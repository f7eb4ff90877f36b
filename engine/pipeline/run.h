#pragma once

#include "engine/pipeline/plan.h"
#include "engine/runtime/iterator.h"

namespace millrace {

class MemoryGuard;
class StepBarrier;
class Watchdog;
class WorkerGroup;

/// Which part of the data one worker of a distributed job reads.
struct WorkerShard {
  std::int64_t workers = 1;
  std::int64_t index = 0;
};

struct RunRequest {
  /// The stage whose elements to give; the plan's output if empty.
  std::string stageId;
  std::optional<WorkerShard> shard;
  /// Ends the run: `next` then throws Cancelled, promptly, whatever the stages are doing.
  std::stop_token stop;
  const Clock* clock = &Clock::system();
  /// Used where the plan's RunOptions leave `trace_level` unset.
  TraceDetail trace;
  SimulatedStorage storage;
  bool timesCalls = true;
  /// The job that this run is a worker of. It must outlive the run.
  WorkerGroup* group = nullptr;
  /// The most bytes that its buffers may hold. Past that, or near the process's limit, it ends with ResourceExhausted.
  std::int64_t memoryBudget = availableMemory() / 5 * 4;
  /// If set, it is applied to each stage first, as previews do to keep their buffers small.
  std::function<DatasetPtr(const DatasetPtr&)> adjustStage;
  /// If not, it is read through `openPass` alone, and its dataset ends with a prefetch.
  bool hasOwnPass = true;
};

/// The dataset that a run reads: the requested stage after auto-sharding and rewrites.
DatasetPtr datasetToRun(const Plan& plan, const RunRequest& request, Environment& environment);

/// One pass over a plan, with its own threads, caches and shuffle orders. Destroying it stops all its work.
class Run {
public:
  /// The plan need not outlive the run, but the environment must.
  Run(const Plan& plan, Environment& environment, const RunRequest& request = {});
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// One step. False at the end. After an error, the next call goes on with the next element, unless the error was
  /// Cancelled or DeadlineExceeded, or the run outgrew its memory.
  bool next(Element& out);
  /// Begins again, as the next epoch does: caches stay, and shuffles take their next order.
  void startNextPass();
  /// The passes opened so far, by which the next one draws.
  std::uint64_t passes() const { return passes_; }
  void setPasses(std::uint64_t count) { passes_ = count; }
  /// Fails with the cause if the run was stopped for its memory.
  void requireWithinBudget() const;
  /// No element can follow.
  bool isStopped() const { return stop_.stop_requested(); }
  /// The time that `next` has spent waiting for the other workers with its `collective_graph_key`.
  double peerWaitSeconds() const { return peerWaitSeconds_; }
  /// Stops all work and makes the counters final. `next` then gives no more.
  void close();
  /// Makes `next` throw Cancelled. Any thread may call it.
  void requestStop() { stop_.request_stop(); }
  const Dataset& dataset() const { return *dataset_; }
  const DatasetPtr& datasetPointer() const { return dataset_; }
  std::stop_token stopToken() const { return stop_.get_token(); }
  /// Its counters may be read from any thread.
  const RunContext& context() const { return context_; }
  RunContext& context() { return context_; }

  /// One more pass, beside any others, which shares their caches and has draws of its own. It must not outlive the
  /// run. With a `stop`, that alone ends it.
  IteratorPtr openPass(DatasetPtr dataset, const std::optional<std::stop_token>& stop = {});
  /// Reads a dataset that is a component of an element. The iterator must not outlive the run.
  IteratorPtr openNested(const Tensor& dataset);

  /// The position, with buffered and in-flight elements. Call between calls of `next`. Checkpoints are made of this.
  std::string saveState(Iterator* pass = nullptr);
  /// Continues from a state saved by a run of the same plan. Call before `next`.
  void restoreState(std::string_view state, Iterator* pass = nullptr);

private:
  bool nextGoverned(Element& out);
  void leaveGroup();

  std::unique_ptr<MemoryGuard> guard_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> onRequestStop_;
  DatasetPtr dataset_;
  RunContext context_;
  std::atomic<std::uint64_t> passes_ = 0;
  IteratorPtr root_;
  std::unique_ptr<Watchdog> watchdog_;
  StepBarrier* barrier_ = nullptr;
  double peerWaitSeconds_ = 0;
};

} // namespace millrace
