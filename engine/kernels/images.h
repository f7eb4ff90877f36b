#pragma once

#include "engine/kernels/support.h"

namespace millrace {

/// An image [height, width, channels] or a batch of them. An unknown rank is taken for one image, as in TensorFlow.
Operand imageArgument(Call& call, std::string_view name);
Shape withImageSize(const Shape& shape, std::int64_t height, std::int64_t width);

Operand convertImageType(const Operand& image, DType dtype, bool saturate);
/// Runs `step` on the image as floats from 0 to 1, and converts the result back.
Operand onUnitFloats(const Operand& image, const std::function<Operand(const Operand&)>& step, bool saturate = true);
/// The window may reach outside the image, where it is filled with zeros.
Tensor imageWindow(const Tensor& image, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width);

/// Mirrors along an axis, in place where it can.
Tensor flippedImage(Tensor image, std::int64_t axis);

} // namespace millrace
