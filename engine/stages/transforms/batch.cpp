#include "engine/runtime/pump.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/batch_builder.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

/// Collects a batch's tensors without copying them, for a worker to join.
class GatheringIterator final : public BatchIterator {
public:
  using BatchIterator::BatchIterator;

private:
  void startBatch() override {
    tensors_.clear();
    origins_.clear();
  }
  void addRow(Element& row) override {
    std::move(row.components.begin(), row.components.end(), std::back_inserter(tensors_));
    origins_.push_back(row.origin);
  }
  void finishBatch(Element& out) override {
    out = {.components = std::exchange(tensors_, {}),
           .rowOrigins = std::make_shared<const std::vector<Origin>>(origins_)};
  }

  std::vector<Tensor> tensors_;
  std::vector<Origin> origins_;
};

Transform joinGathered(const IteratorContext& context) {
  return [&spec = context.dataset->spec()](Element& element, std::int64_t /*index*/) {
    BatchBuilder builder(spec);
    builder.start(std::ssize(*element.rowOrigins));
    for (std::size_t row = 0; row < element.rowOrigins->size(); ++row) {
      builder.add(std::span(element.components).subspan(row * spec.leaves.size()), (*element.rowOrigins)[row]);
    }
    builder.finish(element);
    return true;
  };
}

IteratorPtr iterateBatch(const IteratorContext& context) {
  const Dataset& batch = *context.dataset;
  if (batch.has("num_parallel_calls")) {
    return std::make_unique<PumpedIterator>(context, context.dataset,
                                            PumpSettings{.makeTransform = joinGathered,
                                                         .parallelism = batch.integer("num_parallel_calls"),
                                                         .ordered = keepsOrder(context),
                                                         .makeInput = iterateWith<GatheringIterator>});
  }
  if (batch.flag(marks::buffered)) {
    return std::make_unique<PumpedIterator>(context, context.dataset,
                                            PumpSettings{.makeInput = iterateWith<BatchIterator>});
  }
  return std::make_unique<BatchIterator>(context);
}

ElementSpec defineRaggedBatch(StageCall& stage) {
  const DType splitsType = stage.call().dtype("row_splits_dtype");
  if (splitsType != DType::Int32 && splitsType != DType::Int64) {
    failOnDType(splitsType);
  }
  ElementSpec rows = stage.input();
  for (LeafSpec& leaf : rows.leaves) {
    if (leaf.kind != LeafSpec::Kind::Tensor) {
      continue;
    }
    for (int axis = 0; axis < leaf.shape.rank(); ++axis) {
      if (leaf.shape[axis] == unknownDim) {
        leaf.kind = LeafSpec::Kind::Ragged;
        leaf.raggedRank = axis;
        leaf.splitsType = splitsType;
      }
    }
  }
  return batchedSpec(rows, staticBatchSize(stage));
}

} // namespace

StageDescriptor batchStage() {
  return {.op = "batch",
          .title = "Batch",
          .category = StageCategory::GroupAndOrder,
          .help = "Stacks consecutive elements of one shape.",
          .parameters = {inputParameter(), batchSizeParameter(), dropRemainderParameter(), parallelCallsParameter(),
                         deterministicParameter()},
          .flow = {.count = Count::Gathers,
                   .handling = Handling::Changes,
                   .sizeArgument = "batch_size",
                   .dependsOnPosition = true,
                   .canFail = true},
          .rawOps = "BatchDataset BatchDatasetV2 ParallelBatchDataset",
          .traits = {.passesShardSearch = true},
          .define = [](StageCall& call) { return batchedSpec(call.input(), staticBatchSize(call)); },
          .cardinality = batchCardinality,
          .iterate = iterateBatch};
}

StageDescriptor raggedBatchStage() {
  return {.op = "ragged_batch",
          .title = "Ragged batch",
          .category = StageCategory::GroupAndOrder,
          .help = "Batches elements of different lengths into ragged tensors.",
          .parameters = {inputParameter(),
                         batchSizeParameter(),
                         dropRemainderParameter(),
                         {"row_splits_dtype", ParameterType::Expression, "tf.int64", "tf.int64 or tf.int32."}},
          .flow = {.count = Count::Gathers,
                   .handling = Handling::Changes,
                   .sizeArgument = "batch_size",
                   .dependsOnPosition = true,
                   .canFail = true},
          .traits = {.passesShardSearch = true, .isAfterVersion1 = true},
          .define = defineRaggedBatch,
          .cardinality = batchCardinality,
          .iterate = iterateWith<BatchIterator>};
}

} // namespace millrace
