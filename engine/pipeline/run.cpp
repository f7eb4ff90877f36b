#include "engine/pipeline/run.h"

#include "engine/pipeline/auto_shard.h"
#include "engine/pipeline/option_support.h"
#include "engine/pipeline/rewrites.h"

namespace millrace {

namespace {

RunSettings settingsForRun(const Plan& plan, const RunRequest& request) {
  RunSettings settings = runSettingsFor(plan.options);
  settings.clock = request.clock;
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
  DatasetPtr dataset = withoutOptionsStages(stage != nullptr ? stage->dataset : plan.requireOutput());
  if (request.shard) {
    dataset = autoShard(dataset, *request.shard, plan.options.distribute_options().auto_shard_policy(), environment);
  }
  return applyRewrites(dataset, plan.options);
}

Run::Run(const Plan& plan, Environment& environment, const RunRequest& request)
    : onRequestStop_(request.stop, [this] { stop_.request_stop(); }),
      dataset_(datasetToRun(plan, request, environment)),
      context_(environment, plan.sites, settingsForRun(plan, request)),
      root_(makeIterator({.run = &context_, .dataset = dataset_, .stop = stop_.get_token()})) {}

Run::~Run() { close(); }

void Run::close() {
  stop_.request_stop();
  root_ = nullptr;
}

IteratorPtr Run::openNested(const Tensor& dataset) {
  return makeIterator({.run = &context_, .dataset = Dataset::fromTensor(dataset), .stop = stop_.get_token()});
}

std::string Run::saveState() {
  StateArchive archive(context_);
  root_->transfer(archive);
  context_.transfer(archive);
  return archive.bytes();
}

void Run::restoreState(std::string_view state) {
  StateArchive archive(context_, state);
  root_->transfer(archive);
  // Last, since opening the restored iterators has advanced the pass counters.
  context_.transfer(archive);
}

} // namespace millrace
