#include "engine/core/tensor_ops.h"

#include "engine/core/limits.h"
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

/// Copies one piece. One of `Least` to twice as many bytes takes two moves that may overlap, and no call.
template <std::int64_t Least, bool IsExact> struct PieceCopier {
  std::int64_t size() const { return IsExact ? Least : bytes; }
  void operator()(char* to, const char* from) const {
    std::memcpy(to, from, Least > 0 ? Least : bytes);
    if constexpr (!IsExact && Least > 0) {
      std::memcpy(to + bytes - Least, from + bytes - Least, Least);
    }
  }

  std::int64_t bytes;
};

template <class Body> void withPieceCopier(std::int64_t bytes, const Body& body) {
  if (bytes == 1) {
    body(PieceCopier<1, true>{bytes});
  } else if (bytes == 4) {
    body(PieceCopier<4, true>{bytes});
  } else if (bytes == 8) {
    body(PieceCopier<8, true>{bytes});
  } else if (bytes == 0 || bytes > 64) {
    body(PieceCopier<0, false>{bytes});
  } else if (bytes < 4) {
    body(PieceCopier<2, false>{bytes});
  } else if (bytes < 8) {
    body(PieceCopier<4, false>{bytes});
  } else if (bytes <= 16) {
    body(PieceCopier<8, false>{bytes});
  } else if (bytes <= 32) {
    body(PieceCopier<16, false>{bytes});
  } else {
    body(PieceCopier<32, false>{bytes});
  }
}

/// One loop of a copy. Steps are in bytes.
struct CopyAxis {
  std::int64_t count = 1;
  std::int64_t toStep = 0;
  std::int64_t fromStep = 0;
};

template <class Copier>
void copyPlane(char* __restrict to, const char* __restrict from, const CopyAxis& rows, CopyAxis row, Copier copy) {
  const auto forEachPiece = [=](std::int64_t toStep, std::int64_t fromStep) {
    for (std::int64_t outer = 0; outer < rows.count; ++outer) {
      char* __restrict start = to + outer * rows.toStep;
      const char* __restrict source = from + outer * rows.fromStep;
      for (std::int64_t i = 0; i < row.count; ++i) {
        copy(start + i * toStep, source + i * fromStep);
      }
    }
  };
  // With steps that it knows, the compiler vectorizes filling and mirroring.
  if (row.toStep == copy.size() && row.fromStep == 0) {
    forEachPiece(copy.size(), 0);
  } else if (row.toStep == copy.size() && row.fromStep == -copy.size()) {
    forEachPiece(copy.size(), -copy.size());
  } else {
    forEachPiece(row.toStep, row.fromStep);
  }
}

/// Copies pieces along axes, of which neighbours are joined where they step alike.
class BlockCopy {
public:
  BlockCopy(const Shape& shape, const Shape& toStrides, const Shape& fromStrides, std::int64_t item) : piece_(item) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      const CopyAxis next{shape[axis], toStrides[axis] * item, fromStrides[axis] * item};
      CopyAxis& last = axes_[std::max(rank_ - 1, 0)];
      if (next.count == 1 || (rank_ == 0 && next.toStep == piece_ && next.fromStep == piece_)) {
        piece_ *= next.count;
      } else if (rank_ > 0 && next.toStep == last.count * last.toStep && next.fromStep == last.count * last.fromStep) {
        last.count *= next.count;
      } else {
        axes_[rank_++] = next;
      }
    }
  }

  void run(char* to, const char* from) const { run(to, from, rank_ - 1); }

private:
  void run(char* to, const char* from, int axis) const {
    if (axis < 2) {
      withPieceCopier(piece_, [&](auto copy) { copyPlane(to, from, axes_[1], axes_[0], copy); });
      return;
    }
    for (std::int64_t i = 0; i < axes_[axis].count; ++i) {
      run(to + i * axes_[axis].toStep, from + i * axes_[axis].fromStep, axis - 1);
    }
  }

  std::int64_t piece_;
  /// The innermost first.
  std::array<CopyAxis, limits::rank> axes_;
  int rank_ = 0;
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
    withPieceCopier(bytes, [&](auto copy) { copyPlane(to, tensor.raw(), {}, {outer, rowBytes, bytes}, copy); });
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
  withPieceCopier(bytes, [&](auto copy) {
    char* __restrict to = result.raw();
    for (std::int64_t outer = 0, count = tensor.shape().count(0, axis); outer < count; ++outer) {
      const char* from = tensor.raw() + outer * tensor.dim(axis) * bytes;
      for (const std::int64_t position : positions) {
        if (position < 0) {
          std::memset(to, 0, copy.size());
        } else {
          copy(to, from + position * copy.size());
        }
        to += copy.size();
      }
    }
  });
  result.keep(tensor);
  return result;
}

} // namespace millrace
