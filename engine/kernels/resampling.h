#pragma once

#include "engine/core/tensor.h"
#include "engine/core/work_splitter.h"

namespace millrace {

enum class ResizeMethod : std::uint8_t {
  Bilinear,
  Nearest,
  Bicubic,
  Area,
  Lanczos3,
  Lanczos5,
  Gaussian,
  MitchellCubic
};

/// Where output pixels lie on the input. TensorFlow 2 aligns their centres; the other two are TensorFlow 1's.
enum class PixelAlignment : std::uint8_t { Centres, TopLeft, Corners };

struct Resampling {
  ResizeMethod method = ResizeMethod::Bilinear;
  bool antialias = false;
  PixelAlignment alignment = PixelAlignment::Centres;
};

/// Takes an image or a batch. Nearest keeps the type; the others give float32.
Tensor resizeImages(const Tensor& images, std::int64_t height, std::int64_t width, const Resampling& how,
                    const WorkSplitter* splitter);

} // namespace millrace
