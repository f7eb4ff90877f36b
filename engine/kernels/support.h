#pragma once

#include "engine/core/tensor_ops.h"
#include "engine/kernels/kernels.h"

namespace millrace {

/// Applies an element-wise step to a dense tensor, or to the values of a ragged or sparse one.
Value mapValues(const Value& input, const std::function<Operand(const Operand&)>& step,
                std::optional<DType> preferred = {});
/// The same for an argument that must hold strings.
Value mapStrings(Call& call, std::string_view name, const std::function<Operand(const Operand&)>& step);

/// Runs `step` in float32 if the operand is float16.
Operand throughFloat32(const Operand& operand, const std::function<Operand(const Operand&)>& step);

inline Shape shapeFrom(const Tensor& dims) { return Shape(dims.integers()); }
inline Operand int64Operand(std::int64_t value) { return Tensor::scalar(value); }
inline Value integerList(const std::vector<std::int64_t>& values) {
  return Value::list({values.begin(), values.end()});
}

/// A tensor seen as [outer, length, inner] around one axis.
struct AxisView {
  AxisView(const Shape& shape, std::int64_t axis)
      : at(shape.normalizedAxis(axis)), outer(shape.count(0, at)), length(shape[at]),
        inner(shape.count(at + 1, shape.rank())) {}
  /// Where line `index`, of outer × inner, starts; its items are `inner` apart.
  std::int64_t lineStart(std::int64_t index) const { return index / inner * length * inner + index % inner; }

  int at;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// Reduces each innermost row of a ragged tensor to one value, by a kernel that takes the row as a dense tensor.
Value reduceRaggedRows(const RaggedValue& ragged, DType result, const std::function<Tensor(const Tensor&)>& reduce);
/// The tensor, or ragged tensor, whose innermost rows are given by `values` and `splits`, in the shape of `source`.
Value nestUnder(const Value& source, const Operand& values, const Operand& splits);
Value raggedToSparse(const RaggedValue& ragged);

} // namespace millrace
