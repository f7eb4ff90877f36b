#include "engine/kernels/support.h"

namespace millrace {

namespace {

/// `parts` are the flat values and then each level's splits.
Shape boundingShape(std::span<const Tensor> parts) {
  Shape shape = {parts[1].size() - 1};
  for (const Tensor& level : parts.subspan(1)) {
    const auto splits = level.values<std::int64_t>();
    std::int64_t longest = 0;
    for (std::size_t i = 1; i < splits.size(); ++i) {
      longest = std::max(longest, splits[i] - splits[i - 1]);
    }
    shape.append(longest);
  }
  return shape + parts[0].shape().slice(1);
}

/// Calls `visit(first value, count, coordinates of the row)` for each innermost row.
void forEachInnerRow(std::span<const Tensor> levels, std::int64_t first, std::int64_t last, Shape& prefix,
                     const std::function<void(std::int64_t, std::int64_t, const Shape&)>& visit) {
  const auto splits = levels.front().values<std::int64_t>();
  const int depth = prefix.rank();
  prefix.append(0);
  for (std::int64_t row = first; row < last; ++row) {
    prefix[depth] = row - first;
    if (levels.size() == 1) {
      visit(splits[row], splits[row + 1] - splits[row], prefix);
    } else {
      forEachInnerRow(levels.subspan(1), splits[row], splits[row + 1], prefix, visit);
    }
  }
  prefix = prefix.slice(0, depth);
}

void forEachInnerRow(std::span<const Tensor> parts,
                     const std::function<void(std::int64_t, std::int64_t, const Shape&)>& visit) {
  Shape prefix;
  forEachInnerRow(parts.subspan(1), 0, parts[1].size() - 1, prefix, visit);
}

Tensor denseFromRagged(std::span<const Tensor> parts, const Tensor& padding, const Shape& wanted) {
  const Shape bounds = boundingShape(parts);
  Shape shape = bounds;
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    shape[axis] = wanted[axis] == unknownDim ? shape[axis] : wanted[axis];
  }
  const int levels = static_cast<int>(parts.size()) - 1;
  if (shape.slice(levels + 1) != bounds.slice(levels + 1)) {
    unsupported("shape cannot change the dense inner dimensions");
  }
  Tensor dense = padding.size() == 1 ? Tensor::filled(shape, padding)
                                     : copyStrided(broadcastTensor(padding, shape), shape, rowMajorStrides(shape), 0);
  const Shape strides = rowMajorStrides(shape);
  forEachInnerRow(parts, [&](std::int64_t first, std::int64_t count, const Shape& row) {
    std::int64_t offset = 0;
    for (int axis = 0; axis < levels; ++axis) {
      if (row[axis] >= shape[axis]) {
        return;
      }
      offset += row[axis] * strides[axis];
    }
    dense.copyFrom(offset, parts[0], first * strides[levels], std::min(count, shape[levels]) * strides[levels]);
  });
  return dense;
}

Value traceToTensor(Call& call) {
  const RaggedValue& ragged = call.object<RaggedValue>("self", "a ragged tensor");
  const DType dtype = ragged.flatValues.dtype();
  std::vector<Operand> operands = ragged.parts();
  operands.push_back(call.has("default_value") ? call.tensorOf("default_value", dtype)
                                               : Operand(Tensor::zeros(dtype, {})));
  std::vector<Operand> dims;
  for (const Value& dim : !call.has("shape")                      ? std::vector<Value>()
                          : call["shape"].as<Symbol>() != nullptr ? invoke("tf.unstack", {call["shape"]}).items()
                                                                  : call["shape"].items()) {
    dims.push_back(castOperand(toOperand(dim.isNone() ? Value(unknownDim) : dim), DType::Int64));
  }
  Shape shape = ragged.shape();
  if (!dims.empty() && std::ssize(dims) != shape.rank()) {
    invalid("shape must have {} entries, not {}", shape.rank(), dims.size());
  }
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    shape[axis] =
        dims[axis].constant() != nullptr && dims[axis].asDim() == unknownDim ? shape[axis] : dims[axis].asDim();
  }
  operands.push_back(stackOperands(dims, 0));
  return emit(operands, {dtype, shape}, [](KernelCall& in) {
    return denseFromRagged(in.takeRange(0, in.size() - 2), in[in.size() - 2], shapeFrom(in[in.size() - 1]));
  });
}

} // namespace

Value raggedToSparse(const RaggedValue& ragged) {
  if (ragged.flatValues.rank() != 1) {
    unsupported("a ragged tensor with dense inner dimensions cannot be made sparse");
  }
  const std::int64_t rank = ragged.outerShape.rank();
  const auto outputs =
      emitMany(ragged.parts(), {{DType::Int64, {unknownDim, rank}}, {DType::Int64, {rank}}}, [rank](KernelCall& in) {
        const std::vector<Tensor> parts = in.takeAll();
        in.output(0) = Tensor(DType::Int64, {parts[0].size(), rank});
        auto* to = in.output(0).data<std::int64_t>();
        forEachInnerRow(parts, [&](std::int64_t, std::int64_t count, const Shape& row) {
          for (std::int64_t i = 0; i < count; ++i) {
            to = std::copy(row.begin(), row.end(), to);
            *to++ = i;
          }
        });
        in.output(1) = Tensor::vector(boundingShape(parts).toVector());
      });
  return std::make_shared<SparseValue>(outputs[0], ragged.flatValues, outputs[1], ragged.shape());
}

void registerRaggedConversions(Library& library) {
  library.add("RaggedTensor.bounding_shape", "self", "The least dense shape that holds it.", [](Call& call) -> Value {
    const auto& ragged = call.object<RaggedValue>("self", "a ragged tensor");
    const Operand shape = emit(ragged.parts(), {DType::Int64, {ragged.shape().rank()}},
                               [](KernelCall& in) { return Tensor::vector(boundingShape(in.takeAll()).toVector()); });
    return castOperand(shape, ragged.splitsType);
  });
  library.add("RaggedTensor.to_tensor", "self, default_value=None, name=None, shape=None",
              "Pads, or cuts, to a dense tensor.", traceToTensor);
  library.add("RaggedTensor.to_sparse", "self", "As a sparse tensor.",
              [](Call& call) { return raggedToSparse(call.object<RaggedValue>("self", "a ragged tensor")); });
}

} // namespace millrace
