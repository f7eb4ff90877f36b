#include "engine/kernels/images.h"
#include "engine/kernels/random.h"
#include <cmath>

namespace millrace {

namespace {

Value traceRandomFlip(Call& call, bool isStateless, std::int64_t axis) {
  const Operand image = imageArgument(call, "image");
  return emit({seedArgument(call, isStateless), image}, image.spec(), [axis](KernelCall& in) {
    PhiloxStream stream = streamFor(in[0]);
    if (in[1].rank() == 3) {
      return stream.uniformFloat() < 0.5F ? flippedImage(in.take(1), axis) : in.take(1);
    }
    // For a batch, TensorFlow flips on the other half of the draws.
    Tensor out(in[1].dtype(), in[1].shape());
    for (std::int64_t i = 0; i < out.dim(0); ++i) {
      const Tensor one = stream.uniformFloat() > 0.5F ? reverseTensor(in[1].row(i), {axis}) : in[1].row(i);
      out.copyFrom(i * one.size(), one, 0, one.size());
    }
    return out;
  });
}

Value traceRandomCrop(Call& call, bool isStateless) {
  const Operand value = call.tensor("value");
  const Operand size = call.indices("size");
  return emit({seedArgument(call, isStateless), value, size},
              {value.dtype(), size.asShape().mergedWith(Shape::ofRank(value.rank()))}, [](KernelCall& in) {
                PhiloxStream stream = streamFor(in[0]);
                const Shape extent = shapeFrom(in[2]);
                Shape start;
                for (int axis = 0; axis < extent.rank(); ++axis) {
                  if (extent.rank() != in[1].rank() || extent[axis] < 0 || extent[axis] > in[1].dim(axis)) {
                    invalid("a crop of {} does not fit in shape {}", extent, in[1].shape());
                  }
                  // A pinned draw is the same for every axis.
                  stream = in[0].size() == 3 && in[0].integerAt(2) != 0 ? streamFor(in[0]) : stream;
                  start.append(stream.next() % std::numeric_limits<std::int32_t>::max() %
                               (in[1].dim(axis) - extent[axis] + 1));
                }
                return sliceTensor(in[1], start, extent);
              });
}

struct PixelBox {
  float area() const { return static_cast<float>(height * width); }

  std::int64_t top;
  std::int64_t left;
  std::int64_t height;
  std::int64_t width;
};

struct CropLimits {
  std::array<float, 2> aspect;
  std::array<float, 2> area;
  std::int64_t attempts;
  bool fallsBackToImage;
};

/// Without bias, by rejecting the lowest words as TensorFlow does.
std::int64_t drawBelow(PhiloxStream& stream, std::int64_t bound) {
  const std::int64_t rejected = (std::int64_t{1} << 32) % bound;
  std::int64_t word = stream.next();
  while (word < rejected) {
    word = stream.next();
  }
  return word % bound;
}

/// Each rounding here is TensorFlow's, since one pixel's difference changes the draws that follow.
std::optional<PixelBox> proposeCrop(const PixelBox& image, const CropLimits& limits, PhiloxStream& stream) {
  const float aspect = stream.uniformFloat() * (limits.aspect[1] - limits.aspect[0]) + limits.aspect[0];
  const float least = limits.area[0] * static_cast<float>(image.width) * static_cast<float>(image.height);
  const float most = limits.area[1] * static_cast<float>(image.width) * static_cast<float>(image.height);
  const auto ofHeight = [&](std::int64_t height) {
    return PixelBox{0, 0, height, std::lrint(static_cast<float>(height) * aspect)};
  };
  std::int64_t tallest = std::lrint(std::sqrt(most / aspect));
  if (ofHeight(tallest).width > image.width) {
    tallest = static_cast<std::int64_t>((static_cast<double>(image.width) + 0.5 - 1e-7) / aspect);
    tallest -= ofHeight(tallest).width > image.width ? 1 : 0;
  }
  tallest = std::min(tallest, image.height);
  const std::int64_t shortest = std::min<std::int64_t>(std::lrint(std::sqrt(least / aspect)), tallest);
  PixelBox box = ofHeight(shortest < tallest ? shortest + drawBelow(stream, tallest - shortest + 1) : shortest);
  box = box.area() < least ? ofHeight(box.height + 1) : box;
  box = box.area() > most ? ofHeight(box.height - 1) : box;
  if (box.area() < least || box.area() > most || box.width > image.width || box.height > image.height ||
      box.width < 1 || box.height < 1) {
    return std::nullopt;
  }
  box.top = box.height < image.height ? drawBelow(stream, image.height - box.height) : 0;
  box.left = box.width < image.width ? drawBelow(stream, image.width - box.width) : 0;
  return box;
}

bool coversEnough(const PixelBox& crop, const PixelBox& object, float fraction) {
  const auto overlap = [](std::int64_t a, std::int64_t aSize, std::int64_t b, std::int64_t bSize) {
    return std::max<std::int64_t>(std::min(a + aSize, b + bSize) - std::max(a, b), 0);
  };
  const PixelBox common{0, 0, overlap(crop.top, crop.height, object.top, object.height),
                        overlap(crop.left, crop.width, object.left, object.width)};
  return object.area() >= 1 && common.area() / object.area() >= fraction;
}

void sampleDistortedBox(KernelCall& in, const CropLimits& limits) {
  if (in[1].size() != 3 || in[1].integerAt(0) < 1 || in[1].integerAt(1) < 1 || in[2].dim(-1) != 4) {
    invalid("image_size must be [height, width, channels], and each bounding box 4 numbers");
  }
  const PixelBox image{0, 0, in[1].integerAt(0), in[1].integerAt(1)};
  const auto height = static_cast<float>(image.height);
  const auto width = static_cast<float>(image.width);
  std::vector<PixelBox> objects;
  for (std::int64_t i = 0; i < in[2].size(); i += 4) {
    const auto pixel = [&](int edge) {
      const float fraction = in[2].data<float>()[i + edge];
      if (!(fraction >= 0 && fraction <= 1)) {
        invalid("a bounding box must lie between 0 and 1, but one edge is {}", fraction);
      }
      return static_cast<std::int64_t>(fraction * (edge % 2 == 0 ? height : width));
    };
    objects.push_back({pixel(0), pixel(1), pixel(2) - pixel(0), pixel(3) - pixel(1)});
  }
  if (objects.empty() && !limits.fallsBackToImage) {
    invalid("there are no bounding boxes; pass use_image_if_no_bounding_boxes=True");
  }
  if (objects.empty()) {
    objects.push_back(image);
  }

  PhiloxStream stream = streamFor(in[0]);
  PixelBox crop = image;
  for (std::int64_t attempt = 0; attempt < limits.attempts; ++attempt) {
    checkStop(*in.evaluation().stop);
    const auto box = proposeCrop(image, limits, stream);
    if (box && std::any_of(objects.begin(), objects.end(), [&](const PixelBox& object) {
          return coversEnough(*box, object, static_cast<float>(in[3].number()));
        })) {
      crop = *box;
      break;
    }
  }
  in.output(0) = integersTensor({crop.top, crop.left, 0}, in[1].dtype());
  in.output(1) = integersTensor({crop.height, crop.width, -1}, in[1].dtype());
  in.output(2) = Tensor::vector<float>({static_cast<float>(crop.top) / height, static_cast<float>(crop.left) / width,
                                        static_cast<float>(crop.top + crop.height) / height,
                                        static_cast<float>(crop.left + crop.width) / width})
                     .reshaped({1, 1, 4});
}

Value traceDistortedBox(Call& call, bool isStateless) {
  const auto range = [&](const char* name, std::array<float, 2> fallback) {
    if (!call.has(name)) {
      return fallback;
    }
    const auto& ends = call[name].items();
    if (ends.size() != 2 || !(ends[0].toNumber() > 0 && ends[1].toNumber() > 0)) {
      invalid("{} must be two numbers above 0", name);
    }
    return std::array{static_cast<float>(ends[0].toNumber()), static_cast<float>(ends[1].toNumber())};
  };
  const CropLimits limits{range("aspect_ratio_range", {0.75F, 1.33F}), range("area_range", {0.05F, 1}),
                          call.has("max_attempts") ? call.integer("max_attempts") : 100,
                          call.flag("use_image_if_no_bounding_boxes")};
  if (constexpr std::int64_t mostAttempts = 1'000'000; limits.attempts > mostAttempts) {
    invalid("max_attempts is past the limit of {}", mostAttempts);
  }
  const Operand size = call.tensor("image_size");
  const auto parts = emitMany({seedArgument(call, isStateless), size, call.tensorOf("bounding_boxes", DType::Float32),
                               call.tensor("min_object_covered")},
                              {{size.dtype(), {3}}, {size.dtype(), {3}}, {DType::Float32, {1, 1, 4}}},
                              [limits](KernelCall& in) { sampleDistortedBox(in, limits); });
  return Value::record("SampleDistortedBoundingBox", {{"begin", parts[0]}, {"size", parts[1]}, {"bboxes", parts[2]}});
}

void registerRandomForms(Library& library, bool isStateless) {
  const std::string prefix = isStateless ? "tf.image.stateless_" : "tf.image.";
  const std::string seed = isStateless ? "seed" : "seed=None";
  const auto draw = [=](Call& call, const Value& least, const Value& greatest, DType dtype = DType::Float32) -> Value {
    return emitUniform(seedArgument(call, isStateless), Value::list({}), least, greatest, dtype);
  };
  library.add(prefix + "random_flip_left_right", "image, " + seed, "Mirrors half the images from side to side.",
              [=](Call& call) { return traceRandomFlip(call, isStateless, -2); });
  library.add(prefix + "random_flip_up_down", "image, " + seed, "Mirrors half the images from top to bottom.",
              [=](Call& call) { return traceRandomFlip(call, isStateless, -3); });
  library.add(prefix + (isStateless ? "random_crop" : "random_crop tf.compat.v1.random_crop"), "value, size, " + seed,
              "A block at a random place.", [=](Call& call) { return traceRandomCrop(call, isStateless); });
  for (const std::string name : {"brightness", "hue"}) {
    library.add(fmt::format("{}random_{}", prefix, name), "image, max_delta, " + seed, "Adjusts it by a random amount.",
                [=](Call& call) {
                  return invoke(
                      "tf.image.adjust_" + name,
                      {call["image"], draw(call, invoke("tf.multiply", {call.tensor("max_delta", DType::Float32), -1}),
                                           call["max_delta"])});
                });
  }
  for (const std::string name : {"contrast", "saturation"}) {
    library.add(fmt::format("{}random_{}", prefix, name), "image, lower, upper, " + seed,
                "Adjusts it by a random factor.", [=](Call& call) {
                  if (call["lower"].isNumber() && call["upper"].isNumber() &&
                      (call.number("lower") < 0 || call.number("upper") <= call.number("lower"))) {
                    invalid("lower must be at least 0, and below upper");
                  }
                  return invoke("tf.image.adjust_" + name, {call["image"], draw(call, call["lower"], call["upper"])});
                });
  }
  library.add(prefix + "random_jpeg_quality", "image, min_jpeg_quality, max_jpeg_quality, " + seed,
              "Encodes and decodes at a random quality.", [=](Call& call) {
                return invoke(
                    "tf.image.adjust_jpeg_quality",
                    {call["image"], draw(call, call["min_jpeg_quality"], call["max_jpeg_quality"], DType::Int32)});
              });
  library.add(prefix + "sample_distorted_bounding_box",
              "image_size, bounding_boxes, " + seed +
                  ", min_object_covered=0.1, aspect_ratio_range=None, area_range=None, max_attempts=None, "
                  "use_image_if_no_bounding_boxes=None",
              "A random crop that covers part of a box, as for ImageNet.",
              [=](Call& call) { return traceDistortedBox(call, isStateless); });
}

} // namespace

void registerRandomImages(Library& library) {
  registerRandomForms(library, false);
  registerRandomForms(library, true);
}

} // namespace millrace
