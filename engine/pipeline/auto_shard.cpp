#include "engine/pipeline/auto_shard.h"

#include "engine/pipeline/rewrites.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

class Sharder {
public:
  explicit Sharder(const WorkerShard& shard) : shard_(shard) {}

  /// Walks back to each reader and shards the names that it gets.
  DatasetPtr byFile(const DatasetPtr& stage) {
    if (stage->descriptor().traits.isReader ||
        (stage->has("map_func") && stage->argument("map_func").function->buildsReader)) {
      return stage->withInputs({shardNames(stage->inputs().front())});
    }
    if (!stage->descriptor().traits.passesShardSearch) {
      fail(
          ErrorCode::NotFound,
          R"(cannot shard by file: the search for a reader stops at "{}" ({}); use the DATA policy, or shard the file names yourself)",
          stage->identity().name, stage->descriptor().op);
    }
    std::vector<DatasetPtr> inputs;
    for (const DatasetPtr& input : stage->inputs()) {
      inputs.push_back(byFile(input));
    }
    return stage->descriptor().op == "assert_cardinality" ? inputs.front() : stage->withInputs(std::move(inputs));
  }

  DatasetPtr byData(const DatasetPtr& stage) {
    return stage->descriptor().op == "prefetch" ? stage->withInputs({byData(stage->inputs().front())})
                                                : sharded(stage, "elements");
  }

  DatasetPtr byHint(const DatasetPtr& dataset) {
    return rewriteStages(dataset, [&](const DatasetPtr& stage) {
      return stage->descriptor().op == "shard" && stage->integer("num_shards") == -1
                 ? sharded(stage->inputs().front(), "elements")
                 : stage;
    });
  }

  bool shardedFiles() const { return shardedFiles_; }

private:
  /// Workers must agree on the order of the names, so their shuffle moves behind the shard.
  DatasetPtr shardNames(const DatasetPtr& names) {
    DatasetPtr shuffle;
    const DatasetPtr ordered = rewriteStages(names, [&](const DatasetPtr& stage) {
      if (stage->descriptor().op != "shuffle") {
        return stage;
      }
      shuffle = shuffle ? shuffle : stage;
      return stage->inputs().front();
    });
    shardedFiles_ = true;
    return shuffle ? shuffle->withInputs({sharded(ordered, "files")}) : sharded(ordered, "files");
  }

  DatasetPtr sharded(const DatasetPtr& input, std::string_view what) const {
    const auto site = std::make_shared<StageSite>(StageSite{
        .descriptor = &stageNamed("shard"), .identity = identity_, .spec = input->spec(), .isTopLevel = true});
    return std::make_shared<Dataset>(site, std::vector{input},
                                     std::vector<StageArgument>{{"num_shards", {Tensor::scalar(shard_.workers)}},
                                                                {"index", {Tensor::scalar(shard_.index)}},
                                                                {"must_cover", {Tensor::string(what)}}});
  }

  WorkerShard shard_;
  std::shared_ptr<const StageIdentity> identity_ =
      std::make_shared<StageIdentity>(StageIdentity{"#auto_shard", "auto_shard", "shard"});
  bool shardedFiles_ = false;
};

} // namespace

DatasetPtr autoShard(const DatasetPtr& dataset, const WorkerShard& shard,
                     proto::DistributeOptions::AutoShardPolicy policy, Environment& environment) {
  if (shard.workers < 1 || shard.index < 0 || shard.index >= shard.workers) {
    invalid("the worker index must be from 0 to one less than the {} workers, not {}", shard.workers, shard.index);
  }
  Sharder sharder(shard);
  if (policy == proto::DistributeOptions::HINT) {
    return sharder.byHint(dataset);
  }
  if (policy == proto::DistributeOptions::OFF || shard.workers == 1) {
    return dataset;
  }
  if (policy == proto::DistributeOptions::DATA) {
    return sharder.byData(dataset);
  }
  try {
    return sharder.byFile(dataset);
  } catch (const Error& error) {
    if (policy == proto::DistributeOptions::FILE || error.code != ErrorCode::NotFound) {
      throw;
    }
  }
  if (sharder.shardedFiles()) {
    environment.warn("under the AUTO policy TensorFlow shards one input of this pipeline by file and then the whole by "
                     "data, which loses records; set the DATA policy");
  }
  return sharder.byData(dataset);
}

} // namespace millrace
