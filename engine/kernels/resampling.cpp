#include "engine/kernels/resampling.h"

#include "engine/core/tensor_ops.h"
#include "engine/core/vector_loops.h"
#include <cmath>
#include <numbers>

namespace millrace {

namespace {

float sourceScale(std::int64_t in, std::int64_t out, PixelAlignment alignment) {
  return alignment == PixelAlignment::Corners && out > 1 ? static_cast<float>(in - 1) / static_cast<float>(out - 1)
                                                         : static_cast<float>(in) / static_cast<float>(out);
}

std::vector<std::int64_t> nearestPixels(std::int64_t in, std::int64_t out, PixelAlignment alignment) {
  std::vector<std::int64_t> pixels(out);
  for (std::int64_t i = 0; i < out; ++i) {
    const float position =
        (static_cast<float>(i) + (alignment == PixelAlignment::Centres ? 0.5F : 0)) * sourceScale(in, out, alignment);
    pixels[i] = std::min(
        static_cast<std::int64_t>(alignment == PixelAlignment::Corners ? std::round(position) : position), in - 1);
  }
  return pixels;
}

std::vector<Neighbours> linearNeighbours(std::int64_t in, std::int64_t out, PixelAlignment alignment) {
  const float half = alignment == PixelAlignment::Centres ? 0.5F : 0;
  const float scale = sourceScale(in, out, alignment);
  std::vector<Neighbours> pairs(out);
  for (std::int64_t i = 0; i < out; ++i) {
    const auto position = static_cast<float>(double{static_cast<float>(i) + half} * scale - half);
    pairs[i] = {std::clamp<std::int64_t>(static_cast<std::int64_t>(std::floor(position)), 0, in - 1),
                std::clamp<std::int64_t>(static_cast<std::int64_t>(std::ceil(position)), 0, in - 1),
                position - std::floor(position)};
  }
  return pairs;
}

/// `out` has room for one value more than it gets.
template <class T>
void interpolateRow(const T* row, std::int64_t width, std::int64_t channels, std::span<const Neighbours> columns,
                    float* out) {
  if (channels == 3) {
    const auto inner =
        std::ranges::partition_point(columns, [&](const Neighbours& column) { return column.high < width - 1; }) -
        columns.begin();
    interpolateRgb(row, columns.first(inner), out);
    columns = columns.subspan(inner);
    out += inner * channels;
  }
  for (const Neighbours& column : columns) {
    for (std::int64_t c = 0; c < channels; ++c) {
      const float low = row[column.low * channels + c];
      *out++ = low + (row[column.high * channels + c] - low) * column.fraction;
    }
  }
}

/// Interpolates along x and then y, as TensorFlow does, but each source row only once.
void resizeBilinear(const Tensor& image, std::span<const Neighbours> rows, const std::vector<Neighbours>& columns,
                    float* __restrict out) {
  const std::int64_t channels = image.dim(2);
  const std::int64_t sourceWidth = image.dim(1);
  const std::int64_t width = std::ssize(columns);
  std::array<std::vector<float>, 2> lines = {std::vector<float>(width * channels + 1),
                                             std::vector<float>(width * channels + 1)};
  std::array<std::int64_t, 2> held = {-1, -1};
  const auto line = [&](std::int64_t y) {
    float* values = lines[y % 2].data();
    if (std::exchange(held[y % 2], y) == y) {
      return values;
    }
    if (image.dtype() == DType::UInt8) {
      interpolateRow(image.data<std::uint8_t>() + y * sourceWidth * channels, sourceWidth, channels, columns, values);
    } else {
      interpolateRow(castTensor(image.row(y), DType::Float32).data<float>(), sourceWidth, channels, columns, values);
    }
    return values;
  };
  for (const Neighbours& row : rows) {
    const float* top = line(row.low);
    blendFloats(top, line(row.high), row.fraction, out, width * channels);
    out += width * channels;
  }
}

float filterRadius(ResizeMethod method) {
  return method == ResizeMethod::Bilinear   ? 1
         : method == ResizeMethod::Gaussian ? 1.5F
         : method == ResizeMethod::Lanczos3 ? 3
         : method == ResizeMethod::Lanczos5 ? 5
                                            : 2;
}

float filterWeight(ResizeMethod method, float x) {
  const float radius = filterRadius(method);
  constexpr float pi = std::numbers::pi_v<float>;
  if (x >= radius) {
    return 0;
  }
  switch (method) {
  case ResizeMethod::Bilinear:
    return 1 - x;
  case ResizeMethod::Gaussian:
    return std::exp(-2 * x * x);
  case ResizeMethod::Bicubic:
    return x < 1 ? (1.5F * x - 2.5F) * x * x + 1 : ((-0.5F * x + 2.5F) * x - 4) * x + 2;
  case ResizeMethod::MitchellCubic:
    return x < 1 ? (7.0F / 6 * x - 2) * x * x + 8.0F / 9 : ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9;
  default:
    return x <= 1e-3F ? 1 : radius * std::sin(pi * x) * std::sin(pi * x / radius) / (pi * pi * x * x);
  }
}

/// The input pixels, from `first`, that one output pixel mixes.
struct Taps {
  std::int64_t first;
  std::vector<float> weights;
};

Taps tapsFor(std::int64_t pixel, std::int64_t in, std::int64_t out, const Resampling& how) {
  const bool isArea = how.method == ResizeMethod::Area;
  const float scale = static_cast<float>(in) / static_cast<float>(out);
  const float stretch = how.antialias ? std::max(scale, 1.0F) : 1;
  float centre = (static_cast<float>(pixel) + 0.5F) * scale;
  // TensorFlow's plain bicubic reads its weights from a table of 1024 steps.
  if (how.method == ResizeMethod::Bicubic && !how.antialias) {
    centre = std::nearbyint(centre * 1024) / 1024;
  }
  const float reach = isArea ? scale / 2 + 0.5F : filterRadius(how.method) * stretch;
  const auto clamped = [&](float position) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, in - 1);
  };
  Taps taps{clamped(std::ceil(centre - reach - 0.5F))};
  float total = 0;
  for (std::int64_t source = taps.first; source <= clamped(std::floor(centre + reach - 0.5F)); ++source) {
    const float distance = std::abs(static_cast<float>(source) + 0.5F - centre);
    total += taps.weights.emplace_back(isArea ? std::clamp(reach - distance, 0.0F, std::min(scale, 1.0F))
                                              : filterWeight(how.method, distance / stretch));
  }
  for (float& weight : taps.weights) {
    weight /= total;
  }
  return taps;
}

Tensor filterAxis(const Tensor& images, int axis, std::int64_t size, const Resampling& how) {
  Tensor result = Tensor::zeros(DType::Float32, images.shape().withDim(axis, size));
  const std::int64_t inner = images.shape().count(axis + 1, images.rank());
  for (std::int64_t pixel = 0; pixel < size; ++pixel) {
    const Taps taps = tapsFor(pixel, images.dim(axis), size, how);
    for (std::int64_t outer = 0, count = images.shape().count(0, axis); outer < count; ++outer) {
      float* __restrict to = result.data<float>() + (outer * size + pixel) * inner;
      const float* __restrict from = images.data<float>() + (outer * images.dim(axis) + taps.first) * inner;
      for (const float weight : taps.weights) {
        for (std::int64_t i = 0; i < inner; ++i) {
          to[i] += weight * from[i];
        }
        from += inner;
      }
    }
  }
  return result;
}

} // namespace

Tensor resizeImages(const Tensor& images, std::int64_t height, std::int64_t width, const Resampling& how,
                    const WorkSplitter* splitter) {
  if (images.rank() < 3 || images.rank() > 4 || images.dim(-3) == 0 || images.dim(-2) == 0) {
    invalid("cannot resize an image of shape {}", images.shape());
  }
  if (height < 1 || width < 1 || height > limits::imagePixels / width) {
    invalid("cannot resize to {} by {} pixels, which is empty or past the limit of {}", height, width,
            limits::imagePixels);
  }
  // Each row and column has an entry in a table of weights.
  requireTensorBytes(std::max(height, width), 64);
  const int rows = images.rank() - 3;
  if (how.method == ResizeMethod::Nearest) {
    return gatherTensor(gatherTensor(images, rows, nearestPixels(images.dim(rows), height, how.alignment)), rows + 1,
                        nearestPixels(images.dim(rows + 1), width, how.alignment));
  }
  if (how.method != ResizeMethod::Bilinear || how.antialias) {
    return filterAxis(filterAxis(castTensor(images, DType::Float32), rows, height, how), rows + 1, width, how);
  }
  Tensor result(DType::Float32, images.shape().withDim(rows, height).withDim(rows + 1, width));
  const std::vector<Neighbours> sourceRows = linearNeighbours(images.dim(rows), height, how.alignment);
  const std::vector<Neighbours> sourceColumns = linearNeighbours(images.dim(rows + 1), width, how.alignment);
  splitWork(splitter, height, result.rawSize(), [&](std::int64_t top, std::int64_t bottom) {
    for (std::int64_t i = 0; i < images.shape().count(0, rows); ++i) {
      resizeBilinear(rows == 0 ? images : images.row(i), std::span(sourceRows).subspan(top, bottom - top),
                     sourceColumns, result.data<float>() + (i * height + top) * width * images.dim(-1));
    }
  });
  return result;
}

} // namespace millrace
