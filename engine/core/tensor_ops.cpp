#include "engine/core/tensor_ops.h"

#include "engine/core/scalar_step.h"
#include "engine/core/vector_loops.h"
#include <cmath>
#include <limits>

namespace millrace {

namespace {

template <class To, class From> To convertValue(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return convertValue<To>(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    // Out of range, C++ leaves the result open; TensorFlow gets x86's lowest integer, then narrows it.
    using Wide = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, std::int32_t>, std::int32_t, std::int64_t>;
    constexpr auto lowest = static_cast<From>(std::numeric_limits<Wide>::lowest());
    return static_cast<To>(value >= lowest && value < -lowest ? static_cast<Wide>(value)
                                                              : std::numeric_limits<Wide>::lowest());
  } else {
    return static_cast<To>(value);
  }
}

template <std::size_t Bytes>
void copySpaced(char* to, std::int64_t toStep, const char* from, std::int64_t fromStep, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * toStep, from + i * fromStep, Bytes);
  }
}

/// Copies `count` pieces of `bytes` each. Steps are in bytes.
void copyPieces(char* to, std::int64_t toStep, const char* from, std::int64_t fromStep, std::int64_t count,
                std::int64_t bytes) {
  switch (bytes) {
  case 1:
    copySpaced<1>(to, toStep, from, fromStep, count);
    break;
  case 3:
    copySpaced<3>(to, toStep, from, fromStep, count);
    break;
  case 4:
    copySpaced<4>(to, toStep, from, fromStep, count);
    break;
  case 8:
    copySpaced<8>(to, toStep, from, fromStep, count);
    break;
  case 12:
    copySpaced<12>(to, toStep, from, fromStep, count);
    break;
  case 16:
    copySpaced<16>(to, toStep, from, fromStep, count);
    break;
  default:
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * toStep, from + i * fromStep, bytes);
    }
  }
}

class BlockCopy {
public:
  BlockCopy(const Shape& shape, const Shape& toStrides, const Shape& fromStrides, std::int64_t item)
      : shape_(shape), toStrides_(toStrides), fromStrides_(fromStrides), item_(item), rank_(shape.rank()) {
    while (rank_ > 0 &&
           (shape[rank_ - 1] == 1 || (toStrides[rank_ - 1] == piece_ && fromStrides[rank_ - 1] == piece_))) {
      piece_ *= shape[--rank_];
    }
  }

  void run(char* to, const char* from, int axis = 0) const {
    if (rank_ == 0) {
      std::memcpy(to, from, piece_ * item_);
      return;
    }
    const std::int64_t toStep = toStrides_[axis] * item_;
    const std::int64_t fromStep = fromStrides_[axis] * item_;
    if (axis + 1 == rank_) {
      copyPieces(to, toStep, from, fromStep, shape_[axis], piece_ * item_);
      return;
    }
    for (std::int64_t i = 0; i < shape_[axis]; ++i) {
      run(to + i * toStep, from + i * fromStep, axis + 1);
    }
  }

private:
  Shape shape_;
  Shape toStrides_;
  Shape fromStrides_;
  std::int64_t item_;
  int rank_;
  std::int64_t piece_ = 1;
};

} // namespace

Tensor castTensor(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) {
    return tensor;
  }
  if (tensor.dtype() == DType::Complex64) {
    const Tensor parts = Tensor::view(DType::Float32, {2 * tensor.size()}, tensor.raw(), tensor.owner());
    return castTensor(copyStrided(parts, {tensor.size()}, {2}, 0).reshaped(tensor.shape()), dtype);
  }
  Tensor result(dtype, tensor.shape());
  if (dtype == DType::Complex64) {
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      result.data<Complex>()[i] = static_cast<float>(tensor.numberAt(i));
    }
    return result;
  }
  if (tensor.dtype() == DType::UInt8 && dtype == DType::Float32) {
    bytesToFloats(tensor.data<std::uint8_t>(), result.data<float>(), tensor.size());
    return result;
  }
  visitDType(RealTypes{}, tensor.dtype(), [&]<class From>(From) {
    visitDType(RealTypes{}, dtype, [&]<class To>(To) {
      const From* __restrict from = tensor.data<From>();
      To* __restrict to = result.data<To>();
      for (std::int64_t i = 0, count = tensor.size(); i < count; ++i) {
        to[i] = convertValue<To>(from[i]);
      }
    });
  });
  return result;
}

ScalarStep castingStep(DType from, DType to) {
  return visitDType(RealTypes{}, from, [&]<class From>(From) {
    return visitDType(RealTypes{}, to, []<class To>(To) -> ScalarStep {
      return [](std::uint64_t value, std::uint64_t) { return toWord(convertValue<To>(fromWord<From>(value))); };
    });
  });
}

Tensor numberTensor(double value, DType dtype) { return castTensor(Tensor::scalar(value), dtype); }
Tensor integersTensor(const std::vector<std::int64_t>& values, DType dtype) {
  return castTensor(Tensor::vector(values), dtype);
}

Shape concatShapes(const std::vector<Shape>& shapes, std::int64_t axis) {
  Shape result = Shape::unknown();
  std::int64_t length = 0;
  for (const Shape& shape : shapes) {
    if (shape.isScalar()) {
      invalid("scalars cannot be concatenated; use tf.stack");
    }
    const Shape free = shape.withDim(axis, unknownDim);
    if (!result.isCompatibleWith(free)) {
      invalid("cannot concatenate shapes {} and {} along axis {}", shapes.front(), shape, axis);
    }
    result = result.mergedWith(free);
    length = addDims(length, shape.dim(axis));
  }
  return result.withDim(axis, length);
}

Tensor concatTensors(std::span<const Tensor> tensors, std::int64_t axis) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    shapes.push_back(tensor.shape());
  }
  Tensor result(tensors.front().dtype(), concatShapes(shapes, axis));
  const int at = result.shape().normalizedAxis(axis);
  const std::int64_t outer = result.shape().count(0, at);
  const std::int64_t rowBytes = result.rawSize() / std::max<std::int64_t>(outer, 1);
  char* to = result.raw();
  for (const Tensor& tensor : tensors) {
    const std::int64_t bytes = tensor.rawSize() / std::max<std::int64_t>(outer, 1);
    copyPieces(to, rowBytes, tensor.raw(), bytes, outer, bytes);
    result.keep(tensor);
    to += bytes;
  }
  return result;
}

Shape rowMajorStrides(const Shape& shape) {
  Shape strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return strides;
}

Tensor copyStrided(const Tensor& source, const Shape& shape, const Shape& strides, std::int64_t offset) {
  Tensor result(source.dtype(), shape);
  if (result.size() > 0) {
    const std::int64_t item = itemSize(source.dtype());
    BlockCopy(shape, rowMajorStrides(shape), strides, item).run(result.raw(), source.raw() + offset * item);
    result.keep(source);
  }
  return result;
}

void pasteBlock(Tensor& target, const Shape& strides, std::int64_t offset, const Tensor& block) {
  if (block.size() > 0) {
    const std::int64_t item = itemSize(target.dtype());
    BlockCopy(block.shape(), strides, rowMajorStrides(block.shape()), item)
        .run(target.raw() + offset * item, block.raw());
    target.keep(block);
  }
}

Tensor broadcastTensor(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) {
    return tensor;
  }
  if (broadcastShapes(tensor.shape(), shape) != shape) {
    invalid("cannot broadcast shape {} to {}", tensor.shape(), shape);
  }
  const Shape own = rowMajorStrides(tensor.shape());
  Shape strides;
  for (int axis = tensor.rank() - shape.rank(); axis < tensor.rank(); ++axis) {
    strides.append(axis < 0 || tensor.dim(axis) == 1 ? 0 : own[axis]);
  }
  return copyStrided(tensor, shape, strides, 0);
}

Tensor transposeTensor(const Tensor& tensor, const std::vector<std::int64_t>& order) {
  const Shape own = rowMajorStrides(tensor.shape());
  Shape shape;
  Shape strides;
  for (const std::int64_t axis : order) {
    shape.append(tensor.dim(axis));
    strides.append(own.dim(axis));
  }
  return copyStrided(tensor, shape, strides, 0);
}

Tensor reverseTensor(const Tensor& tensor, const std::vector<std::int64_t>& axes) {
  Shape strides = rowMajorStrides(tensor.shape());
  std::int64_t offset = 0;
  for (const std::int64_t axis : axes) {
    const int at = tensor.shape().normalizedAxis(axis);
    offset += (tensor.dim(at) - 1) * strides[at];
    strides[at] = -strides[at];
  }
  return copyStrided(tensor, tensor.shape(), strides, offset);
}

Tensor sliceTensor(const Tensor& tensor, const Shape& begin, const Shape& size) {
  const Shape strides = rowMajorStrides(tensor.shape());
  bool fits = begin.rank() == tensor.rank() && size.rank() == tensor.rank();
  std::int64_t offset = 0;
  for (int axis = 0; fits && axis < tensor.rank(); ++axis) {
    fits = begin[axis] >= 0 && size[axis] >= 0 && size[axis] <= tensor.dim(axis) - begin[axis];
    offset += fits ? begin[axis] * strides[axis] : 0;
  }
  if (!fits) {
    invalid("a slice of size {} from {} does not fit in shape {}", size, begin, tensor.shape());
  }
  return copyStrided(tensor, size, strides, offset);
}

Tensor gatherTensor(const Tensor& tensor, int axis, const std::vector<std::int64_t>& positions) {
  Tensor result(tensor.dtype(), tensor.shape().withDim(axis, std::ssize(positions)));
  const std::int64_t bytes = tensor.shape().count(axis + 1, tensor.rank()) * itemSize(tensor.dtype());
  char* to = result.raw();
  for (std::int64_t outer = 0, count = tensor.shape().count(0, axis); outer < count; ++outer) {
    const char* from = tensor.raw() + outer * tensor.dim(axis) * bytes;
    for (const std::int64_t position : positions) {
      if (position < 0) {
        std::memset(to, 0, bytes);
      } else {
        std::memcpy(to, from + position * bytes, bytes);
      }
      to += bytes;
    }
  }
  result.keep(tensor);
  return result;
}

} // namespace millrace
