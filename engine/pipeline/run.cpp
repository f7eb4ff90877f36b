#include "engine/pipeline/run.h"

#include "engine/core/draw_key.h"
#include "engine/pipeline/auto_shard.h"
#include "engine/pipeline/memory_guard.h"
#include "engine/pipeline/option_support.h"
#include "engine/pipeline/step_barrier.h"
#include "engine/pipeline/watchdog.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

RunSettings settingsForRun(const Plan& plan, const RunRequest& request) {
  RunSettings settings = runSettingsFor(plan.options, plan.runOptions);
  settings.trace = plan.runOptions.has_trace_level() ? settings.trace : request.trace;
  settings.ramBudget = std::min(settings.ramBudget, request.memoryBudget / 8 * 5);
  settings.clock = request.clock;
  settings.storage = request.storage;
  settings.timesCalls = request.timesCalls;
  return settings;
}

} // namespace

DatasetPtr datasetToRun(const Plan& plan, const RunRequest& request, Environment& environment) {
  const PlannedStage* stage = plan.findStage(request.stageId);
  if (stage == nullptr && !request.stageId.empty()) {
    fail(ErrorCode::NotFound, "there is no stage with the id {}", request.stageId);
  }
  if (stage != nullptr && stage->problem) {
    throw Error(*stage->problem);
  }
  environment.mapPaths(plan.pathMappings);
  DatasetPtr dataset = withoutOptionsStages(stage != nullptr ? stage->dataset : plan.requireOutput());
  if (request.adjustStage) {
    dataset = rewriteStages(dataset, request.adjustStage);
  }
  if (request.shard) {
    dataset = autoShard(dataset, *request.shard, plan.options.distribute_options().auto_shard_policy(), environment);
  }
  const Rewritten rewritten = applyRewrites(dataset, plan.options);
  // A stage short of the end cannot be expected to have the last prefetch.
  for (const Diagnostic& warning : request.stageId.empty() ? rewritten.warnings : Diagnostics()) {
    environment.warn(warning);
  }
  const DatasetPtr& last = rewritten.dataset;
  if (request.hasOwnPass || (isOp(*last, ops::prefetch) && last->integerOr("buffer_size", autotune) != 0)) {
    return last;
  }
  return appendStage(last, stageNamed(ops::prefetch),
                     std::make_shared<StageIdentity>(StageIdentity{"#hand_over", "hand_over", ops::prefetch}),
                     {{"buffer_size", {Tensor::scalar(autotune)}}});
}

Run::Run(const Plan& plan, Environment& environment, const RunRequest& request)
    : guard_(std::make_unique<MemoryGuard>(request.memoryBudget)),
      onRequestStop_(request.stop, [this] { stop_.request_stop(); }),
      dataset_(datasetToRun(plan, request, environment)),
      context_(environment, plan.sites, settingsForRun(plan, request)),
      root_(request.hasOwnPass ? openPass(dataset_) : nullptr) {
  if (plan.runOptions.timeout_in_ms() > 0) {
    watchdog_ = std::make_unique<Watchdog>(std::chrono::milliseconds(plan.runOptions.timeout_in_ms()), stop_);
  }
  if (const std::int64_t key = plan.runOptions.experimental().collective_graph_key();
      key != 0 && request.group != nullptr) {
    barrier_ = &request.group->barrierFor(key);
    barrier_->join();
  }
  guard_->watch(context_.counters(), stop_);
}

Run::~Run() { close(); }

bool Run::next(Element& out) {
  try {
    return root_ && (watchdog_ || barrier_ != nullptr ? nextGoverned(out) : root_->next(out));
  } catch (const Error&) {
    guard_->requireWithinBudget();
    throw;
  }
}

void Run::startNextPass() {
  root_ = nullptr;
  root_ = openPass(dataset_);
}

IteratorPtr Run::openPass(DatasetPtr dataset, const std::optional<std::stop_token>& stop) {
  const std::uint64_t pass = passes_++;
  return makeIterator({.run = &context_,
                       .dataset = std::move(dataset),
                       .stop = stop.value_or(stop_.get_token()),
                       .key = pass == 0 ? 0 : keyOfOtherPass(0, pass)});
}

void Run::requireWithinBudget() const { guard_->requireWithinBudget(); }

bool Run::nextGoverned(Element& out) {
  if (watchdog_) {
    watchdog_->beginStep();
  }
  std::exception_ptr error;
  bool produced = false;
  try {
    produced = root_->next(out);
    if (!produced) {
      leaveGroup();
    } else if (barrier_ != nullptr) {
      const auto start = std::chrono::steady_clock::now();
      barrier_->arrive(stop_.get_token());
      peerWaitSeconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  } catch (...) {
    error = std::current_exception();
  }
  if (watchdog_) {
    watchdog_->endStep();
    if (watchdog_->hasFired()) {
      leaveGroup();
      fail(ErrorCode::DeadlineExceeded,
           "one step waited longer for its input than the {} ms that timeout_in_ms allows in RunOptions",
           watchdog_->timeout().count());
    }
  }
  if (error) {
    std::rethrow_exception(error);
  }
  return produced;
}

void Run::leaveGroup() {
  if (StepBarrier* barrier = std::exchange(barrier_, nullptr)) {
    barrier->leave();
  }
}

void Run::close() {
  guard_->stopWatching();
  leaveGroup();
  stop_.request_stop();
  root_ = nullptr;
}

IteratorPtr Run::openNested(const Tensor& dataset) {
  return makeIterator({.run = &context_, .dataset = Dataset::fromTensor(dataset), .stop = stop_.get_token()});
}

std::string Run::saveState(Iterator* pass) {
  StateArchive archive(context_);
  (pass != nullptr ? *pass : *root_).transfer(archive);
  context_.transfer(archive);
  return archive.bytes();
}

void Run::restoreState(std::string_view state, Iterator* pass) {
  StateArchive archive(context_, state);
  (pass != nullptr ? *pass : *root_).transfer(archive);
  // Last, since opening the restored iterators has advanced the pass counters.
  context_.transfer(archive);
}

} // namespace millrace
