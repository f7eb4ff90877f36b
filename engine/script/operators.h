#pragma once

#include "engine/script/objects.h"

namespace millrace {

/// Python's operators on any values; on tensors they trace the matching TensorFlow function.
Value binaryOperator(std::string_view operation, const Value& left, const Value& right);
Value unaryOperator(std::string_view operation, const Value& operand);
Value compareValues(std::string_view operation, const Value& left, const Value& right);
bool valuesEqual(const Value& left, const Value& right);
bool valueLess(const Value& left, const Value& right);

bool isTensorLike(const Value& value);
/// A tensor whose value is known only when the pipeline runs.
bool isSymbolic(const Value& value);
bool isNumpy(const Value& value);
/// Fails for a symbolic tensor.
bool isTruthy(const Value& value);

/// `np.array(value)`.
Tensor toNumpyArray(const Value& value);
/// Marks a constant result as NumPy's.
Value asNumpy(const Value& tensor);

} // namespace millrace
