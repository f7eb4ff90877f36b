#pragma once

#include "engine/function/operand.h"

namespace millrace {

/// NumPy's type for a result from two arrays.
DType commonArrayType(DType a, DType b);

enum class ViewKind : std::uint8_t { Rows, Strided, Reshaped };
/// The array that `pick` makes of `array` by only selecting and arranging values. The two share their memory.
Value arrayView(const Value& array, ViewKind kind, const std::function<Value(const Value&)>& pick);
/// `array[index]`: a view, or a copy where NumPy makes one.
Value arrayItem(const Value& array, const Value& index);
/// `array[index] = value`, which all views of the memory see. Tensors that were made from them keep their values.
void setArrayItems(const Value& array, const Value& index, const Value& value);
/// `array += value`, and its kin.
void updateArray(std::string_view operation, const Value& array, const Value& value);
/// The arrays that share memory with this one.
std::vector<Value> viewsSharedWith(const Symbol& array);

} // namespace millrace
