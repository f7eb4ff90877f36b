#pragma once

#include "engine/core/tensor.h"

namespace millrace {

/// Whole-tensor operations that both stages and functions need.
Tensor castTensor(const Tensor& tensor, DType dtype);
/// A scalar of any real type.
Tensor numberTensor(double value, DType dtype);
Tensor integersTensor(const std::vector<std::int64_t>& values, DType dtype);

/// Joins tensors that agree in every dimension but `axis`.
Tensor concatTensors(std::span<const Tensor> tensors, std::int64_t axis);
Shape concatShapes(const std::vector<Shape>& shapes, std::int64_t axis);

/// Item strides of a row-major shape. Strides are held in a Shape, and may be zero or negative.
Shape rowMajorStrides(const Shape& shape);
/// Reads `shape` items of `source`, starting at `offset` and stepping by `strides`. Slicing, transposing,
/// reversing, tiling and broadcasting are all this copy.
Tensor copyStrided(const Tensor& source, const Shape& shape, const Shape& strides, std::int64_t offset);
/// Writes all of `block` into `target`, from item `offset`, with the target's `strides`.
void pasteBlock(Tensor& target, const Shape& strides, std::int64_t offset, const Tensor& block);
Tensor broadcastTensor(const Tensor& tensor, const Shape& shape);
Tensor transposeTensor(const Tensor& tensor, const std::vector<std::int64_t>& order);
Tensor reverseTensor(const Tensor& tensor, const std::vector<std::int64_t>& axes);
Tensor sliceTensor(const Tensor& tensor, const Shape& begin, const Shape& size);
/// The slices of `tensor` at `positions` along `axis`; a position of -1 gives zeros.
Tensor gatherTensor(const Tensor& tensor, int axis, const std::vector<std::int64_t>& positions);

} // namespace millrace
