#include "engine/kernels/images.h"

namespace millrace {

namespace {

Tensor transposeImage(const Tensor& image) {
  return transposeTensor(image, image.rank() == 3 ? std::vector<std::int64_t>{1, 0, 2}
                                                  : std::vector<std::int64_t>{0, 2, 1, 3});
}

Value traceFlip(Call& call, std::int64_t axis) {
  const Operand image = imageArgument(call, "image");
  return emit({image}, image.spec(), [axis](KernelCall& in) { return flippedImage(in.take(0), axis); });
}

Value traceRotation(Call& call) {
  const Operand image = imageArgument(call, "image");
  const Operand turns = call.indices("k");
  const Shape turned = withImageSize(image.shape(), image.shape().dim(-2), image.shape().dim(-3));
  const Shape shape = turns.constant() == nullptr ? turned.relaxedWith(image.shape())
                      : turns.asDim() % 2 != 0    ? turned
                                                  : image.shape();
  return emit({image, turns}, {image.dtype(), shape}, [](KernelCall& in) {
    const std::int64_t quarters = (in[1].integer() % 4 + 4) % 4;
    if (quarters % 2 == 0) {
      return quarters == 0 ? in[0] : reverseTensor(in[0], {-3, -2});
    }
    return reverseTensor(transposeImage(in[0]), {quarters == 1 ? -3 : -2});
  });
}

Value traceBoundingBox(Call& call, bool pads) {
  const Operand image = imageArgument(call, "image");
  const std::vector<Operand> inputs = {image, call.indices("offset_height"), call.indices("offset_width"),
                                       call.indices("target_height"), call.indices("target_width")};
  return emit(inputs, {image.dtype(), withImageSize(image.shape(), inputs[3].asDim(), inputs[4].asDim())},
              [pads](KernelCall& in) {
                const std::int64_t top = in[1].integer();
                const std::int64_t left = in[2].integer();
                const Shape target = {in[3].integer(), in[4].integer()};
                const Shape own = {in[0].dim(-3), in[0].dim(-2)};
                const Shape& inner = pads ? own : target;
                const Shape& outer = pads ? target : own;
                if (top < 0 || left < 0 || target[0] < 1 || target[1] < 1 || top > outer[0] - inner[0] ||
                    left > outer[1] - inner[1]) {
                  invalid("a box of {} at [{}, {}] does not fit in {}", inner, top, left, outer);
                }
                return imageWindow(in[0], pads ? -top : top, pads ? -left : left, target[0], target[1]);
              });
}

Value traceCentralCrop(Call& call) {
  const Operand image = imageArgument(call, "image");
  const Operand fraction = castOperand(call.tensor("central_fraction", DType::Float64), DType::Float64);
  const auto keptOf = [](std::int64_t size, const Tensor* part) {
    if (part != nullptr && !(part->number() > 0 && part->number() <= 1)) {
      invalid("central_fraction must be above 0 and at most 1, not {}", part->number());
    }
    return size < 0 || part == nullptr
               ? unknownDim
               : size - 2 * static_cast<std::int64_t>(
                                (static_cast<double>(size) - static_cast<double>(size) * part->number()) / 2);
  };
  const Shape shape = withImageSize(image.shape(), keptOf(image.shape().dim(-3), fraction.constant()),
                                    keptOf(image.shape().dim(-2), fraction.constant()));
  return emit({image, fraction}, {image.dtype(), shape}, [keptOf](KernelCall& in) {
    const std::int64_t height = keptOf(in[0].dim(-3), &in[1]);
    const std::int64_t width = keptOf(in[0].dim(-2), &in[1]);
    return imageWindow(in[0], (in[0].dim(-3) - height) / 2, (in[0].dim(-2) - width) / 2, height, width);
  });
}

Value traceCropOrPad(Call& call) {
  const Operand image = imageArgument(call, "image");
  const Operand height = call.indices("target_height");
  const Operand width = call.indices("target_width");
  return emit({image, height, width}, {image.dtype(), withImageSize(image.shape(), height.asDim(), width.asDim())},
              [](KernelCall& in) {
                if (in[1].integer() < 1 || in[2].integer() < 1) {
                  invalid("the target of {} by {} pixels is empty", in[1].integer(), in[2].integer());
                }
                return imageWindow(in[0], (in[0].dim(-3) - in[1].integer()) / 2, (in[0].dim(-2) - in[2].integer()) / 2,
                                   in[1].integer(), in[2].integer());
              });
}

Value traceExtractPatches(Call& call) {
  const Operand images = invokeTensor("tf.ensure_shape", {call["images"], shapeValue(Shape::ofRank(4))});
  const auto spatial = [&](const char* name) {
    const std::vector<std::int64_t> all = call.integers(name);
    if (all.size() != 4 || all[0] != 1 || all[3] != 1 || all[1] < 1 || all[2] < 1) {
      invalid("{} must be [1, rows, columns, 1]", name);
    }
    return Shape{all[1], all[2]};
  };
  const Shape size = spatial("sizes");
  const Shape stride = spatial("strides");
  const Shape rate = spatial("rates");
  const auto span = [=](int axis) { return (size[axis] - 1) * rate[axis] + 1; };
  const auto rule = [=, pads = call.choice("padding", {"VALID", "SAME"}) == 1](const Shape& shape) {
    const auto count = [&](int axis) {
      return shape[axis + 1] < 0
                 ? unknownDim
                 : std::max<std::int64_t>(shape[axis + 1] - (pads ? 1 : span(axis)) + stride[axis], 0) / stride[axis];
    };
    return Shape{shape[0], count(0), count(1), multiplyDims(size.count(), shape[3])};
  };
  return emit({images}, {images.dtype(), rule(images.shape())}, [=](KernelCall& in) {
    const Shape shape = rule(in[0].shape());
    const auto margin = [&](int axis) {
      return std::max<std::int64_t>((shape[axis + 1] - 1) * stride[axis] + span(axis) - in[0].dim(axis + 1), 0);
    };
    const Tensor padded =
        imageWindow(in[0], -(margin(0) / 2), -(margin(1) / 2), in[0].dim(1) + margin(0), in[0].dim(2) + margin(1));
    const Shape step = rowMajorStrides(padded.shape());
    return copyStrided(padded, shape.slice(0, 3) + size + Shape{padded.dim(3)},
                       {step[0], step[1] * stride[0], step[2] * stride[1], step[1] * rate[0], step[2] * rate[1], 1}, 0)
        .reshaped(shape);
  });
}

} // namespace

Operand imageArgument(Call& call, std::string_view name) {
  Operand image = call.tensor(name);
  if (image.dtype() == DType::String && image.rank() < 3) {
    invalid("{} must hold numbers, not {}; decode it first", name, image.dtype());
  }
  if (image.rank() < 0) {
    return invokeTensor("tf.ensure_shape", {image, shapeValue(Shape::ofRank(3))});
  }
  if (image.rank() != 3 && image.rank() != 4) {
    invalid("{} must be [height, width, channels] or a batch of those, not {} {}", name, image.dtype(), image.shape());
  }
  return image;
}

Tensor flippedImage(Tensor image, std::int64_t axis) {
  using FloatPixel = std::array<std::uint32_t, 3>;
  if (axis != -2 || image.dim(-1) != 3 || itemSize(image.dtype()) != 4 || !image.isWritable()) {
    return reverseTensor(image, {axis});
  }
  const std::int64_t width = image.dim(-2);
  std::vector<FloatPixel> copy(width + 1);
  for (auto *row = image.data<FloatPixel>(), *end = row + image.size() / 3; row != end; row += width) {
    std::copy_n(row, width, copy.begin());
    // Four values move in one instruction, and the next pixel overwrites the spare one.
    for (std::int64_t x = 0; x + 1 < width; ++x) {
      std::memcpy(row + x, &copy[width - 1 - x], 16);
    }
    row[width - 1] = copy.front();
  }
  return image;
}

Shape withImageSize(const Shape& shape, std::int64_t height, std::int64_t width) {
  return shape.withDim(-3, std::max(height, unknownDim)).withDim(-2, std::max(width, unknownDim));
}

Tensor imageWindow(const Tensor& image, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width) {
  const Shape shape = withImageSize(image.shape(), height, width);
  const Shape start = withImageSize(Shape(std::vector<std::int64_t>(image.rank())), std::max<std::int64_t>(top, 0),
                                    std::max<std::int64_t>(left, 0));
  Tensor visible = sliceTensor(image, start,
                               withImageSize(shape, std::min(top + height, image.dim(-3)) - start.dim(-3),
                                             std::min(left + width, image.dim(-2)) - start.dim(-2)));
  if (visible.shape() == shape) {
    return visible;
  }
  Tensor window = Tensor::zeros(image.dtype(), shape);
  const Shape strides = rowMajorStrides(shape);
  pasteBlock(window, strides, (start.dim(-3) - top) * strides.dim(-3) + (start.dim(-2) - left) * strides.dim(-2),
             visible);
  return window;
}

void registerImageGeometry(Library& library) {
  constexpr std::string_view box = "image, offset_height, offset_width, target_height, target_width";
  library.add("tf.image.flip_left_right", "image", "Mirrors from side to side.",
              [](Call& call) { return traceFlip(call, -2); });
  library.add("tf.image.flip_up_down", "image", "Mirrors from top to bottom.",
              [](Call& call) { return traceFlip(call, -3); });
  library.add("tf.image.rot90", "image, k=1", "Turns anticlockwise by quarters.", traceRotation);
  library.add("tf.image.transpose tf.compat.v1.image.transpose_image", "image", "Swaps height and width.",
              [](Call& call) { return invoke("tf.image.rot90", {traceFlip(call, -2)}); });
  library.add("tf.image.crop_to_bounding_box", box, "Cuts out a box.",
              [](Call& call) { return traceBoundingBox(call, false); });
  library.add("tf.image.pad_to_bounding_box", box, "Places the image in a larger one of zeros.",
              [](Call& call) { return traceBoundingBox(call, true); });
  library.add("tf.image.extract_patches", "images, sizes, strides, rates, padding",
              "Cuts a batch of images into flattened patches.", traceExtractPatches);
  library.add("tf.image.central_crop", "image, central_fraction", "Keeps the middle of each side.", traceCentralCrop);
  library.add("tf.image.resize_with_crop_or_pad tf.compat.v1.image.resize_image_with_crop_or_pad",
              "image, target_height, target_width", "Crops or pads evenly to a size.", traceCropOrPad);
}

} // namespace millrace
