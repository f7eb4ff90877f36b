#include "engine/kernels/support.h"

namespace millrace {

namespace {

struct Convolution {
  std::int64_t sizeAlong(int axis, std::int64_t length, std::int64_t taps) const {
    const std::int64_t reach = isPadded ? length : length - taps + 1;
    return length < 0 || taps < 0 ? unknownDim : (std::max<std::int64_t>(reach, 0) + strides[axis] - 1) / strides[axis];
  }

  Shape resultShape(const Shape& images, const Shape& filter) const {
    const bool isKnown = filter.dim(2) >= 0 && filter.dim(3) >= 0;
    return {images.dim(0), sizeAlong(0, images.dim(1), filter.dim(0)), sizeAlong(1, images.dim(2), filter.dim(1)),
            !isDepthwise ? filter.dim(3)
            : isKnown    ? filter.dim(2) * filter.dim(3)
                         : unknownDim};
  }

  void addTap(const float* pixel, const float* weights, const Shape& filter, float* out) const {
    for (std::int64_t channel = 0; channel < filter[2]; ++channel) {
      float* sums = out + (isDepthwise ? channel * filter[3] : 0);
      for (std::int64_t i = 0; i < filter[3]; ++i) {
        sums[i] += pixel[channel] * weights[channel * filter[3] + i];
      }
    }
  }

  Tensor operator()(KernelCall& in) const {
    const Shape& images = in[0].shape();
    const Shape& filter = in[1].shape();
    if (images.rank() != 4 || filter.rank() != 4 || images[3] != filter[2]) {
      invalid("a filter of shape {} does not fit images of shape {}", filter, images);
    }
    Tensor out = Tensor::zeros(DType::Float32, resultShape(images, filter));
    const auto margin = [&](int axis) {
      return std::max<std::int64_t>((out.dim(axis + 1) - 1) * strides[axis] + filter[axis] - images[axis + 1], 0) / 2;
    };
    const std::int64_t top = isPadded ? margin(0) : 0;
    const std::int64_t left = isPadded ? margin(1) : 0;
    for (std::int64_t pixel = 0; pixel < out.shape().count(0, 3); ++pixel) {
      const std::int64_t image = pixel / out.shape().count(1, 3);
      for (std::int64_t tap = 0; tap < filter[0] * filter[1]; ++tap) {
        const std::int64_t y = pixel / out.dim(2) % out.dim(1) * strides[0] + tap / filter[1] - top;
        const std::int64_t x = pixel % out.dim(2) * strides[1] + tap % filter[1] - left;
        if (y >= 0 && x >= 0 && y < images[1] && x < images[2]) {
          addTap(in[0].data<float>() + ((image * images[1] + y) * images[2] + x) * images[3],
                 in[1].data<float>() + tap * filter[2] * filter[3], filter, out.data<float>() + pixel * out.dim(3));
        }
      }
    }
    return out;
  }

  std::array<std::int64_t, 2> strides{};
  bool isPadded = false;
  bool isDepthwise = false;
};

Value traceConvolution(Call& call, const char* filterName, bool isDepthwise) {
  const Operand images = call.tensor("input");
  const Operand filter = call.tensor(filterName, images.dtype());
  const std::vector<std::int64_t> strides = call.integers("strides");
  const bool hasAllAxes = strides.size() == 4;
  if (images.dtype() != DType::Float32 || filter.dtype() != DType::Float32 || strides.empty() || images.rank() > 4 ||
      std::ranges::min(strides) < 1 || (hasAllAxes && strides[0] * strides[3] != 1) ||
      call["padding"].as<Text>() == nullptr) {
    unsupported(
        "only a batch of float32 images, strides along their height and width, and VALID or SAME are supported");
  }
  const Convolution convolve{{strides[hasAllAxes ? 1 : 0], hasAllAxes ? strides[2] : strides.back()},
                             call.choice("padding", {"VALID", "SAME"}) == 1,
                             isDepthwise};
  return emit({images, filter}, {DType::Float32, convolve.resultShape(images.shape(), filter.shape())}, convolve);
}

} // namespace

void registerImageFilters(Library& library) {
  library.add("tf.nn.conv2d", "input, filters, strides, padding", "Filters a batch of images.",
              [](Call& call) { return traceConvolution(call, "filters", false); });
  library.add("tf.nn.depthwise_conv2d", "input, filter, strides, padding",
              "Filters each channel by itself, as for a blur.",
              [](Call& call) { return traceConvolution(call, "filter", true); });
}

} // namespace millrace
