#include "engine/core/tensor_ops.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/batch_builder.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

/// The target's unknown dimensions become the largest among the rows.
Shape commonShape(const Shape& target, const std::vector<Tensor>& rows) {
  Shape shape = target;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    bool fits = rows[i].rank() == target.rank();
    for (int axis = 0; fits && axis < target.rank(); ++axis) {
      fits = target[axis] == unknownDim || rows[i].dim(axis) <= target[axis];
      shape[axis] = std::max(shape[axis], rows[i].dim(axis));
    }
    if (!fits) {
      Error error(ErrorCode::InvalidArgument,
                  fmt::format("an element of shape {} does not fit in the shape {}; truncate it, or allow more room",
                              rows[i].shape(), target));
      error.row = i;
      throw Error(error);
    }
  }
  return shape;
}

Tensor padRows(const Shape& target, const Tensor& padding, const std::vector<Tensor>& rows,
               const WorkSplitter& splitter) {
  const Shape shape = commonShape(target, rows);
  Tensor batch = Tensor::filled(shape.withInserted(0, std::ssize(rows)), padding);
  const Shape strides = rowMajorStrides(shape);
  // Pasting strings also shares their owners, which only one thread may do.
  const bool splits = batch.dtype() != DType::String && batch.rawSize() >= BatchBuilder::parallelCopyBytes;
  splitWork(splits ? &splitter : nullptr, std::ssize(rows), batch.rawSize(), [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) {
      pasteBlock(batch, strides, i * shape.count(), rows[i]);
    }
  });
  return batch;
}

/// Every value becomes an entry, zeros too.
Tensor sparseRows(const Shape& target, const std::vector<Tensor>& rows) {
  const Shape shape = commonShape(target, rows);
  std::vector<Tensor> sparse;
  for (const Tensor& row : rows) {
    Tensor indices(DType::Int64, {row.size(), row.rank()});
    const Shape strides = rowMajorStrides(row.shape());
    for (std::int64_t i = 0; i < indices.size(); ++i) {
      indices.data<std::int64_t>()[i] = i / row.rank() / strides[i % row.rank()] % row.dim(i % row.rank());
    }
    sparse.push_back(packComposite({indices, row.reshaped({row.size()}), Tensor::vector(shape.toVector())}));
  }
  return joinCompositeRows({.kind = LeafSpec::Kind::Sparse}, sparse);
}

Operand shapeOperand(const Value& shape) {
  if (shape.as<Sequence>() == nullptr) {
    return castOperand(invokeTensor("tf.reshape", {shape, Value::list({-1})}), DType::Int64);
  }
  std::vector<Operand> dims;
  for (const Value& dim : shape.items()) {
    dims.push_back(castOperand(toOperand(dim.isNone() ? Value(unknownDim) : dim), DType::Int64));
  }
  return castOperand(stackOperands(dims, 0), DType::Int64);
}

ElementSpec definePaddedBatch(StageCall& stage) {
  Call& call = stage.call();
  ElementSpec padded = stage.input();
  const auto perLeaf = [&](const char* name) {
    return call.converting(name, [&] { return valuesPerLeaf(call[name], padded.structure); });
  };
  const std::vector<Value> shapes = perLeaf("padded_shapes");
  const std::vector<Value> values = perLeaf("padding_values");
  std::vector<Operand> shapeOperands;
  std::vector<Operand> valueOperands;
  for (std::size_t i = 0; i < padded.leaves.size(); ++i) {
    LeafSpec& leaf = padded.leaves[i];
    if (leaf.kind != LeafSpec::Kind::Tensor) {
      invalid("only dense tensors can be padded, not {}", leaf.toString());
    }
    if (shapes[i].isNone() && !leaf.shape.hasRank()) {
      refuseArgument("padded_shapes", fmt::format("must be given, since the rank of {} is unknown", leaf.toString()));
    }
    shapeOperands.push_back(shapeOperand(shapes[i].isNone() ? shapeValue(leaf.shape) : shapes[i]));
    const Shape target = shapeOperands.back().asShape();
    if (leaf.shape.hasRank() && target.hasRank() && target.rank() != leaf.shape.rank()) {
      invalid("the padded shape {} does not have the rank of {}", target, leaf.toString());
    }
    leaf.shape = target;
    valueOperands.push_back(values[i].isNone() ? Operand(Tensor::zeros(leaf.dtype, {}))
                                               : toOperand(values[i], leaf.dtype));
    if (valueOperands.back().dtype() != leaf.dtype || valueOperands.back().rank() > 0) {
      invalid("the padding for {} must be one {}, not {} {}", leaf.toString(), leaf.dtype, valueOperands.back().dtype(),
              valueOperands.back().shape());
    }
  }
  stage.bind("padded_shapes", shapeOperands);
  stage.bind("padding_values", valueOperands);
  return batchedSpec(padded, staticBatchSize(stage));
}

IteratorPtr iteratePaddedBatch(const IteratorContext& context) {
  return std::make_unique<BatchIterator>(
      context,
      [dataset = context.dataset](std::size_t leaf, const std::vector<Tensor>& rows, const WorkSplitter& splitter) {
        return padRows(Shape(dataset->tensors("padded_shapes")[leaf].integers()),
                       dataset->tensors("padding_values")[leaf], rows, splitter);
      });
}

ElementSpec defineSparseBatch(StageCall& stage) {
  const ElementSpec& input = stage.input();
  if (input.structure.kind != Structure::Kind::Leaf || !input.leaves.front().isPlainTensor()) {
    invalid("the elements must be single dense tensors, not {}", input.toString());
  }
  const Operand shape = shapeOperand(stage.call()["row_shape"]);
  stage.bind("row_shape", {shape});
  return {
      .leaves = {{input.leaves.front().dtype, shape.asShape().withInserted(0, unknownDim), LeafSpec::Kind::Sparse}}};
}

IteratorPtr iterateSparseBatch(const IteratorContext& context) {
  return std::make_unique<BatchIterator>(context, [shape = Shape(context.dataset->tensor("row_shape").integers())](
                                                      std::size_t, const std::vector<Tensor>& rows,
                                                      const WorkSplitter&) { return sparseRows(shape, rows); });
}

} // namespace

StageParameter paddedShapesParameter() {
  return {"padded_shapes", ParameterType::Expression, "None",
          "The shape to pad each part to; None in a shape means the longest in the batch."};
}
StageParameter paddingValuesParameter() {
  return {"padding_values", ParameterType::Expression, "None",
          "What to pad each part with; zero or the empty string if unset."};
}

StageDescriptor paddedBatchStage() {
  return {.op = "padded_batch",
          .title = "Padded batch",
          .category = StageCategory::GroupAndOrder,
          .help = "Pads consecutive elements to one shape and stacks them.",
          .parameters = {inputParameter(), batchSizeParameter(), paddedShapesParameter(), paddingValuesParameter(),
                         dropRemainderParameter()},
          .flow = {.count = Count::Gathers,
                   .handling = Handling::Changes,
                   .sizeArgument = "batch_size",
                   .dependsOnPosition = true,
                   .canFail = true},
          .rawOps = "PaddedBatchDataset PaddedBatchDatasetV2",
          .traits = {.passesShardSearch = true},
          .define = definePaddedBatch,
          .cardinality = batchCardinality,
          .iterate = iteratePaddedBatch};
}

StageDescriptor sparseBatchStage() {
  return {.op = "sparse_batch",
          .title = "Sparse batch",
          .category = StageCategory::GroupAndOrder,
          .help = "Batches dense elements of different shapes into a sparse tensor.",
          .parameters = {inputParameter(),
                         batchSizeParameter(),
                         {.name = "row_shape",
                          .type = ParameterType::Expression,
                          .help = "The dense shape of each row.",
                          .initialText = "[None]"}},
          .flow = {.count = Count::Gathers,
                   .handling = Handling::Changes,
                   .sizeArgument = "batch_size",
                   .dependsOnPosition = true,
                   .canFail = true},
          .rawOps = "DenseToSparseBatchDataset",
          .traits = {.version1Transformation = "dense_to_sparse_batch"},
          .define = defineSparseBatch,
          .cardinality = batchCardinality,
          .iterate = iterateSparseBatch};
}

} // namespace millrace
