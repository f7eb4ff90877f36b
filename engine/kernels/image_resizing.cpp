#include "engine/kernels/images.h"
#include "engine/kernels/resampling.h"
#include <cmath>

namespace millrace {

namespace {

const std::vector<std::string> resizeMethodNames = {"bilinear", "nearest",  "bicubic",  "area",
                                                    "lanczos3", "lanczos5", "gaussian", "mitchellcubic"};

/// TensorFlow 1 numbered the first four.
ResizeMethod methodArgument(Call& call) {
  return static_cast<ResizeMethod>(call["method"].isNumber() ? std::clamp<std::int64_t>(call.integer("method"), 0, 3)
                                                             : call.choice("method", resizeMethodNames));
}

DType resizedType(const Operand& images, const Resampling& how) {
  return how.method == ResizeMethod::Nearest ? images.dtype() : DType::Float32;
}

std::pair<std::int64_t, std::int64_t> fittedSize(const Shape& shape, std::int64_t height, std::int64_t width) {
  if (std::min({shape.dim(-3), shape.dim(-2), height, width}) < 1) {
    return {unknownDim, unknownDim};
  }
  const auto oldHeight = static_cast<float>(shape.dim(-3));
  const auto oldWidth = static_cast<float>(shape.dim(-2));
  const float scale = std::min(static_cast<float>(height) / oldHeight, static_cast<float>(width) / oldWidth);
  return {std::lrint(scale * oldHeight), std::lrint(scale * oldWidth)};
}

Value traceResize(Call& call, const Resampling& how, bool keepsAspect) {
  if (call.tensor("images").rank() < 0) {
    invalid("the rank of images is unknown; if they come from decode_image, pass it expand_animations=False, else use "
            "tf.ensure_shape");
  }
  if (how.alignment != PixelAlignment::Centres && how.method > ResizeMethod::Nearest) {
    unsupported("TensorFlow 1's resize is supported for the bilinear and nearest methods");
  }
  const Operand images = imageArgument(call, "images");
  const Operand size = call.indices("size");
  if (!size.shape().isCompatibleWith({2})) {
    invalid("size must be [height, width], not of shape {}", size.shape());
  }
  const auto sizeFor = [keepsAspect](const Shape& shape, const Shape& wanted) {
    return keepsAspect ? fittedSize(shape, wanted.dim(0), wanted.dim(1)) : std::pair(wanted.dim(0), wanted.dim(1));
  };
  const auto [height, width] = sizeFor(images.shape(), size.asShape());
  return emit({images, size}, {resizedType(images, how), withImageSize(images.shape(), height, width)},
              [=](KernelCall& in) {
                const auto [rows, columns] = sizeFor(in[0].shape(), shapeFrom(in[1]));
                return resizeImages(in[0], rows, columns, how, in.evaluation().splitter());
              });
}

Value traceResizeWithPad(Call& call) {
  const Operand image = imageArgument(call, "image");
  const Operand height = call.indices("target_height");
  const Operand width = call.indices("target_width");
  const Resampling how{methodArgument(call), call.flag("antialias")};
  return emit(
      {image, height, width}, {resizedType(image, how), withImageSize(image.shape(), height.asDim(), width.asDim())},
      [how](KernelCall& in) {
        const std::array<float, 2> old = {static_cast<float>(in[0].dim(-3)), static_cast<float>(in[0].dim(-2))};
        const std::array<float, 2> target = {static_cast<float>(in[1].integer()), static_cast<float>(in[2].integer())};
        if (std::min({old[0], old[1], target[0], target[1]}) < 1) {
          invalid("cannot resize shape {} to {} by {} pixels", in[0].shape(), target[0], target[1]);
        }
        const float ratio = std::max(old[0] / target[0], old[1] / target[1]);
        const auto size = [&](int axis) { return static_cast<std::int64_t>(old[axis] / ratio); };
        const auto margin = [&](int axis) {
          return static_cast<std::int64_t>(std::max((target[axis] - old[axis] / ratio) / 2, 0.0F));
        };
        return imageWindow(resizeImages(in[0], size(0), size(1), how, in.evaluation().splitter()), -margin(0),
                           -margin(1), in[1].integer(), in[2].integer());
      });
}

void sampleBox(const Tensor& image, const float* box, std::int64_t height, std::int64_t width, bool nearest,
               float outside, float* out) {
  const auto position = [&](int axis, std::int64_t pixel, std::int64_t count) {
    const auto last = static_cast<float>(image.dim(axis) - 1);
    return count > 1 ? box[axis] * last + static_cast<float>(pixel) *
                                              ((box[axis + 2] - box[axis]) * last / static_cast<float>(count - 1))
                     : 0.5F * (box[axis] + box[axis + 2]) * last;
  };
  const std::int64_t channels = image.dim(2);
  for (std::int64_t pixel = 0; pixel < height * width; ++pixel) {
    const float y = position(0, pixel / width, height);
    const float x = position(1, pixel % width, width);
    const bool inside =
        y >= 0 && x >= 0 && y <= static_cast<float>(image.dim(0) - 1) && x <= static_cast<float>(image.dim(1) - 1);
    for (std::int64_t c = 0; c < channels; ++c) {
      const auto at = [&](float row, float column) {
        return image.data<float>()[(static_cast<std::int64_t>(row) * image.dim(1) + static_cast<std::int64_t>(column)) *
                                       channels +
                                   c];
      };
      const auto along = [&](float row) {
        return std::lerp(at(row, std::floor(x)), at(row, std::ceil(x)), x - std::floor(x));
      };
      *out++ = !inside   ? outside
               : nearest ? at(std::round(y), std::round(x))
                         : std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y));
    }
  }
}

Value traceCropAndResize(Call& call) {
  const Operand images = castOperand(call.tensor("image"), DType::Float32);
  const Operand boxes = call.tensorOf("boxes", DType::Float32);
  const Operand size = call.indices("crop_size");
  const Shape shape =
      Shape{boxes.shape().dim(0)} + size.asShape().mergedWith(Shape::ofRank(2)) + Shape{images.shape().dim(3)};
  return emit({images, boxes, call.indices("box_indices"), size}, {DType::Float32, shape},
              [nearest = call.choice("method", {"bilinear", "nearest"}) == 1,
               outside = static_cast<float>(call.number("extrapolation_value"))](KernelCall& in) {
                if (in[0].rank() != 4 || in[1].shape() != Shape{in[2].size(), 4} || in[3].size() != 2) {
                  invalid("expected a batch of images and a box for each index, not shapes {}, {} and {}",
                          in[0].shape(), in[1].shape(), in[2].shape());
                }
                Tensor crops(DType::Float32, Shape{in[2].size()} + shapeFrom(in[3]) + Shape{in[0].dim(3)});
                for (std::int64_t i = 0; i < crops.dim(0); ++i) {
                  const std::int64_t index = in[2].integerAt(i);
                  if (index < 0 || index >= in[0].dim(0)) {
                    invalid("the box index {} is out of range for {} images", index, in[0].dim(0));
                  }
                  sampleBox(in[0].row(index), in[1].data<float>() + 4 * i, crops.dim(1), crops.dim(2), nearest, outside,
                            crops.data<float>() + i * crops.shape().count(1, 4));
                }
                return crops;
              });
}

PixelAlignment olderAlignment(Call& call) {
  return call.flag("align_corners") ? PixelAlignment::Corners : PixelAlignment::TopLeft;
}

} // namespace

void registerImageResizing(Library& library) {
  const std::array<const char*, 8> constants = {"BILINEAR", "NEAREST_NEIGHBOR", "BICUBIC",  "AREA",
                                                "LANCZOS3", "LANCZOS5",         "GAUSSIAN", "MITCHELLCUBIC"};
  for (std::size_t i = 0; i < constants.size(); ++i) {
    library.addConstant(std::string("tf.image.ResizeMethod.") + constants[i], resizeMethodNames[i]);
  }
  library.add("tf.image.resize", "images, size, method='bilinear', preserve_aspect_ratio=False, antialias=False",
              "Resizes to [height, width].", [](Call& call) {
                return traceResize(call, {methodArgument(call), call.flag("antialias")},
                                   call.flag("preserve_aspect_ratio"));
              });
  library.add("tf.image.resize_with_pad", "image, target_height, target_width, method='bilinear', antialias=False",
              "Resizes to fit, and pads the rest with zeros.", traceResizeWithPad);
  library.add("tf.image.crop_and_resize",
              "image, boxes, box_indices, crop_size, method='bilinear', extrapolation_value=0.0",
              "Samples boxes from a batch of images.", traceCropAndResize);
  library.add("tf.compat.v1.image.{resize,resize_images}",
              "images, size, method='bilinear', align_corners=False, preserve_aspect_ratio=False",
              "Resizes as TensorFlow 1 did.", [](Call& call) {
                return traceResize(call, {methodArgument(call), false, olderAlignment(call)},
                                   call.flag("preserve_aspect_ratio"));
              });
  for (const ResizeMethod method : {ResizeMethod::Bilinear, ResizeMethod::Nearest}) {
    library.add(method == ResizeMethod::Bilinear ? "tf.compat.v1.image.resize_bilinear"
                                                 : "tf.compat.v1.image.resize_nearest_neighbor",
                "images, size, align_corners=False, name=None, half_pixel_centers=False",
                "Resizes as TensorFlow 1 did.", [method](Call& call) {
                  return traceResize(
                      call,
                      {method, false, call.flag("half_pixel_centers") ? PixelAlignment::Centres : olderAlignment(call)},
                      false);
                });
  }
}

} // namespace millrace
