#include "engine/core/vector_loops.h"
#include "engine/kernels/support.h"
#include <cmath>

namespace millrace {

namespace {

enum class FillMode : std::uint8_t { Reflect, Wrap, Constant, Nearest };

/// Where a coordinate outside the image is read.
inline float filledCoordinate(float at, std::int64_t length, FillMode mode) {
  const auto size = static_cast<float>(length);
  if (mode == FillMode::Constant || (at >= 0 && at <= size - 1)) {
    return at;
  }
  if (mode == FillMode::Reflect && length > 1) {
    const float period = 2 * size;
    if (at < 0) {
      at += period * std::trunc(-at / period);
      at = at < -size ? at + period : -at - 1;
    } else {
      at -= period * std::trunc(at / period);
      at = at >= size ? period - at - 1 : at;
    }
  } else if (mode == FillMode::Wrap && length > 1) {
    const float period = size - 1;
    at += at < 0 ? size * (std::trunc(-at / period) + 1) : -size * std::trunc(at / period);
  }
  return std::clamp(at, 0.0F, size - 1);
}

/// Blends the four pixels of three channels from `corner` on. It reads one value past the last of them.
inline void blendRgb(const float* corner, std::int64_t rowItems, const std::array<float, 4>& weights, float* out) {
  using Pixel [[gnu::vector_size(16)]] = float;
  const auto at = [corner](std::int64_t offset) {
    Pixel pixel;
    std::memcpy(&pixel, corner + offset, sizeof pixel);
    return pixel;
  };
  const Pixel blend = weights[2] * (weights[0] * at(0) + weights[1] * at(3)) +
                      weights[3] * (weights[0] * at(rowItems) + weights[1] * at(rowItems + 3));
  std::memcpy(out, &blend, 3 * sizeof(float));
}

struct Warp {
  /// `matrix` has the eight numbers that take a pixel of the result to its place in `image`.
  void apply(const Tensor& image, const std::array<float, 8> matrix, std::int64_t rows, std::int64_t columns,
             float* __restrict out) const {
    const std::int64_t height = image.dim(0);
    const std::int64_t width = image.dim(1);
    const std::int64_t channels = image.dim(2);
    const std::vector<float> outside(channels, fill);
    const auto pixel = [&, first = image.data<float>()](float y, float x) {
      const bool isInside = y >= 0 && x >= 0 && y < static_cast<float>(height) && x < static_cast<float>(width);
      return isInside ? first + (static_cast<std::int64_t>(y) * width + static_cast<std::int64_t>(x)) * channels
                      : outside.data();
    };
    // Where four neighbours, and a value after them, lie within the image.
    const float lastX = channels == 3 && isBilinear ? static_cast<float>(width - 2) : 0;
    const auto lastY = static_cast<float>(height - 1);
    std::vector<float> xs(columns);
    std::vector<float> ys(columns);
    std::vector<float> depths(columns);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (int column = 0; column < static_cast<int>(columns); ++column) {
        const auto u = static_cast<float>(column);
        const auto v = static_cast<float>(row);
        depths[column] = matrix[6] * u + matrix[7] * v + 1;
        xs[column] = (matrix[0] * u + matrix[1] * v + matrix[2]) / depths[column];
        ys[column] = (matrix[3] * u + matrix[4] * v + matrix[5]) / depths[column];
      }
      for (std::int64_t column = 0; column < columns; ++column, out += channels) {
        const float depth = depths[column];
        const float x = filledCoordinate(xs[column], width, mode);
        const float y = filledCoordinate(ys[column], height, mode);
        if (x >= 0 && y >= 0 && x < lastX && y < lastY && depth != 0) {
          const float left = std::floor(x);
          const float top = std::floor(y);
          blendRgb(image.data<float>() + (static_cast<std::int64_t>(y) * width + static_cast<std::int64_t>(x)) * 3,
                   width * 3, {left + 1 - x, x - left, top + 1 - y, y - top}, out);
          continue;
        }
        if (depth == 0 || !isBilinear) {
          std::copy_n(depth == 0 ? outside.data() : pixel(std::round(y), std::round(x)), channels, out);
          continue;
        }
        const float left = std::floor(x);
        const float top = std::floor(y);
        const std::array corners = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                                    pixel(top + 1, left + 1)};
        for (std::int64_t c = 0; c < channels; ++c) {
          const float upper = (left + 1 - x) * corners[0][c] + (x - left) * corners[1][c];
          const float lower = (left + 1 - x) * corners[2][c] + (x - left) * corners[3][c];
          out[c] = (top + 1 - y) * upper + (y - top) * lower;
        }
      }
    }
  }

  bool isBilinear = true;
  FillMode mode = FillMode::Constant;
  float fill = 0;
};

Value traceProjection(Call& call) {
  const Operand images = call.tensor("images");
  if (images.dtype() == DType::Float64 || itemSize(images.dtype()) > 4 || images.dtype() == DType::Int32) {
    unsupported("images of type {} are not supported", images.dtype());
  }
  const Operand size = call.indices("output_shape");
  const Shape shape =
      Shape{images.shape().dim(0)} + size.asShape().mergedWith(Shape::ofRank(2)) + Shape{images.shape().dim(3)};
  const Warp how{call.choice("interpolation", {"NEAREST", "BILINEAR"}) == 1,
                 static_cast<FillMode>(call.choice("fill_mode", {"REFLECT", "WRAP", "CONSTANT", "NEAREST"}))};
  const std::vector<Operand> inputs = {castOperand(images, DType::Float32), call.tensorOf("transforms", DType::Float32),
                                       size, call.tensorOf("fill_value", DType::Float32)};
  const Operand warped = emit(inputs, {DType::Float32, shape}, [how](KernelCall& in) {
    if (in[0].rank() != 4 || in[2].size() != 2 ||
        (in[1].shape() != Shape{1, 8} && in[1].shape() != Shape{in[0].dim(0), 8})) {
      invalid("expected a batch of images, eight numbers for all or for each, and a size, not shapes {}, {} and {}",
              in[0].shape(), in[1].shape(), in[2].shape());
    }
    Warp warp = how;
    warp.fill = static_cast<float>(in[3].number());
    Tensor out(DType::Float32, Shape{in[0].dim(0)} + shapeFrom(in[2]) + Shape{in[0].dim(3)});
    if (out.size() > 0 && in[0].size() == 0) {
      invalid("the images of shape {} have no pixels", in[0].shape());
    }
    splitWork(in.evaluation().splitter(), out.size() > 0 ? out.dim(0) : 0, out.rawSize(),
              [&](std::int64_t first, std::int64_t end) {
                for (std::int64_t i = first; i < end; ++i) {
                  std::array<float, 8> matrix{};
                  std::copy_n(in[1].data<float>() + (in[1].dim(0) == 1 ? 0 : 8 * i), matrix.size(), matrix.begin());
                  const Tensor image = in[0].row(i);
                  runWide([&] {
                    warp.apply(image, matrix, out.dim(1), out.dim(2), out.data<float>() + i * out.shape().count(1, 4));
                  });
                }
              });
    return out;
  });
  return castOperand(warped, images.dtype());
}

} // namespace

void registerImageWarping(Library& library) {
  library.add("tf.raw_ops.ImageProjectiveTransformV3",
              "images, transforms, output_shape, fill_value, interpolation, fill_mode='CONSTANT'",
              "Rotates, zooms, shifts or shears a batch of images, as Keras's layers do.", traceProjection);
}

} // namespace millrace
