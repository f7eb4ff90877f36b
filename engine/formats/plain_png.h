#pragma once

#include "engine/core/tensor.h"

namespace millrace {

/// Fills `image` from a PNG file of its size and channels, with 8 bits and no interlacing, several times as fast as
/// libpng. False at anything irregular, which libpng must then judge.
bool decodePlainPng(std::string_view file, Tensor& image);

} // namespace millrace
