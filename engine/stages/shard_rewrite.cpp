#include "engine/stages/shard_rewrite.h"

#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/iterator.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/registry.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

/// Cuts each batch into as many pieces as there are replicas; the last may be short or empty.
class ReplicaPiecesIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    if (piece_ == 0 && !input().next(batch_)) {
      return false;
    }
    const std::int64_t rows = countRows(dataset().input().spec(), batch_.components);
    const std::int64_t size = (rows + replicas_ - 1) / replicas_;
    const std::int64_t first = std::min(rows, piece_ * size);
    out = {.origin = batch_.originOfRow(first)};
    for (const Tensor& component : batch_.components) {
      out.components.push_back(component.rows(first, std::min(rows, first + size)));
    }
    piece_ = (piece_ + 1) % replicas_;
    return true;
  }
  void transferFields(StateArchive& archive) override {
    archive(piece_);
    if (piece_ > 0) {
      archive.transferFitting(batch_, dataset().input().spec());
    }
    archive.require(piece_ >= 0 && piece_ < replicas_);
  }

  const std::int64_t replicas_ = dataset().integer("num_replicas");
  Element batch_;
  std::int64_t piece_ = 0;
};

DatasetPtr replicaPieces(const Dataset& rebatch, std::int64_t replicas) {
  static const StageDescriptor stage = {
      .op = "replica_pieces",
      .category = StageCategory::GroupAndOrder,
      .flow = {.count = Count::Regathers, .handling = Handling::Changes, .canFail = true},
      .iterate = iterateWith<ReplicaPiecesIterator>};
  if (replicas < 1) {
    invalid(R"(sharding by data after the rebatch "{}" needs num_replicas)", rebatch.identity().name);
  }
  const auto site = std::make_shared<StageSite>(rebatch.site());
  site->descriptor = &stage;
  for (LeafSpec& leaf : site->spec.leaves) {
    if (!leaf.isPlainTensor()) {
      unsupported("a final rebatch of a {} cannot be sharded by data", leaf.className());
    }
  }
  site->spec = batchedSpec(unbatchedSpec(site->spec), unknownDim);
  return std::make_shared<Dataset>(site, rebatch.inputs(),
                                   std::vector<StageArgument>{{"num_replicas", {Tensor::scalar(replicas)}}});
}

bool readsShardableFiles(const Dataset& stage) {
  // TensorFlow builds this one's readers itself, so no export could make it shard them.
  if (stage.identity().op == ops::makeCsvDataset) {
    return false;
  }
  if (stage.descriptor().op == ops::csv) {
    return isCsvOfSeveralFiles(stage);
  }
  return flowOf(stage).count == Count::Expands && readsFiles(stage);
}

class Sharder {
public:
  explicit Sharder(const ShardSettings& settings) : settings_(settings) {}

  /// Walks back to each reader and shards the names that it gets. What was done before a blocker is met stays done.
  DatasetPtr byFile(const DatasetPtr& stage) {
    if (result.blocker) {
      return stage;
    }
    if (readsShardableFiles(*stage)) {
      return stage->withInputs({shardNames(stage)});
    }
    if (!stage->descriptor().traits.passesShardSearch) {
      result.blocker = stage;
      return stage;
    }
    if (stage->descriptor().op == ops::assertCardinality) {
      return byFile(stage->inputs().front());
    }
    std::vector<DatasetPtr> inputs;
    for (const DatasetPtr& input : stage->inputs()) {
      inputs.push_back(byFile(input));
    }
    return inputs == stage->inputs() ? stage : stage->withInputs(std::move(inputs));
  }

  DatasetPtr byData(const DatasetPtr& stage) {
    const std::string& op = stage->descriptor().op;
    if (op == ops::prefetch || op == ops::withOptions) {
      return over(*stage, byData(stage->inputs().front()));
    }
    return sharded(op == ops::rebatch && settings_.replicas ? replicaPieces(*stage, *settings_.replicas) : stage);
  }

  DatasetPtr byHint(const DatasetPtr& dataset) {
    return rewriteStages(dataset, [&](const DatasetPtr& stage) {
      return stage->descriptor().op == ops::shard && stage->integer("num_shards") == -1
                 ? sharded(stage->inputs().front())
                 : stage;
    });
  }

  ShardedDataset result;

private:
  /// For a stage that passes its elements on, whatever their type.
  static DatasetPtr over(const Dataset& stage, const DatasetPtr& input) {
    if (stage.spec().toString() == input->spec().toString()) {
      return stage.withInputs({input});
    }
    const auto site = std::make_shared<StageSite>(stage.site());
    site->spec = input->spec();
    return std::make_shared<Dataset>(site, std::vector{input}, stage.arguments());
  }

  /// Workers must agree on the order of the names, so their shuffle moves behind the shard.
  DatasetPtr shardNames(const DatasetPtr& reader) {
    DatasetPtr shuffle;
    const DatasetPtr ordered = rewriteStages(reader->inputs().front(), [&](const DatasetPtr& stage) {
      if (stage->descriptor().op != ops::shuffle) {
        return stage;
      }
      shuffle = shuffle ? shuffle : stage;
      return stage->inputs().front();
    });
    const DatasetPtr own = sharded(ordered, reader);
    return shuffle ? over(*shuffle, own) : own;
  }

  DatasetPtr sharded(const DatasetPtr& input, const DatasetPtr& reader = nullptr) {
    const auto site = std::make_shared<StageSite>(StageSite{
        .descriptor = &stageNamed(ops::shard), .identity = identity_, .spec = input->spec(), .isTopLevel = true});
    const auto shard = std::make_shared<Dataset>(
        site, std::vector{input},
        std::vector<StageArgument>{{"num_shards", {Tensor::scalar(settings_.workers)}},
                                   {"index", {Tensor::scalar(settings_.index)}},
                                   {"must_cover", {Tensor::string(reader ? "files" : "elements")}}});
    result.shards.push_back({shard, reader});
    return shard;
  }

  ShardSettings settings_;
  std::shared_ptr<const StageIdentity> identity_ =
      std::make_shared<StageIdentity>(StageIdentity{"#auto_shard", "auto_shard", "shard"});
};

} // namespace

bool isCsvOfSeveralFiles(const Dataset& dataset) {
  return dataset.descriptor().op == ops::csv && inputCardinality(dataset) != 1;
}

ShardedDataset insertShards(const DatasetPtr& dataset, const ShardSettings& settings) {
  using Policy = proto::DistributeOptions;
  if (settings.workers < 1) {
    invalid("there must be at least 1 worker, not {}", settings.workers);
  }
  if (settings.index < 0 || settings.index >= settings.workers) {
    invalid("the worker index must be from 0 to one less than the {} workers, not {}", settings.workers,
            settings.index);
  }
  Sharder sharder(settings);
  ShardedDataset& result = sharder.result;
  if (settings.policy == Policy::HINT) {
    result.dataset = sharder.byHint(dataset);
    result.applied = result.shards.empty() ? Policy::OFF : Policy::HINT;
    return result;
  }
  if (settings.policy == Policy::OFF || settings.workers == 1) {
    return {.dataset = dataset};
  }
  result.dataset = settings.policy == Policy::DATA ? dataset : sharder.byFile(dataset);
  if (result.blocker && settings.policy == Policy::FILE) {
    fail(
        ErrorCode::NotFound,
        R"(cannot shard by file: the search for a reader stops at "{}" ({}); use the DATA policy, or shard the file names yourself)",
        result.blocker->identity().name, result.blocker->identity().op);
  }
  result.applied = settings.policy == Policy::DATA || result.blocker ? Policy::DATA : Policy::FILE;
  if (result.applied == Policy::DATA) {
    result.dataset = sharder.byData(result.dataset);
  }
  return result;
}

} // namespace millrace
