#pragma once

#include "engine/core/tensor.h"
#include <QImage>

namespace millrace {

/// True for real numbers shaped [height, width] or [height, width, 1, 3 or 4], of a picture's size.
bool looksLikePixels(const Tensor& tensor);
/// A small picture of pixels or of an encoded JPEG or PNG; null for anything else. Values outside 0 to 1 and 0 to 255
/// are stretched to fit.
QImage thumbnailOf(const Tensor& tensor);

} // namespace millrace
