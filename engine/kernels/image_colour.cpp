#include "engine/kernels/images.h"
#include <cmath>

namespace millrace {

namespace {

using Pixel = std::array<float, 3>;

/// The hue, in sixths of a turn.
float hueOf(const Pixel& rgb, float greatest, float range) {
  if (range <= 0) {
    return 0;
  }
  const float hue = rgb[0] == greatest   ? (rgb[1] - rgb[2]) / range
                    : rgb[1] == greatest ? 2 + (rgb[2] - rgb[0]) / range
                                         : 4 + (rgb[0] - rgb[1]) / range;
  return hue < 0 ? hue + 6 : hue;
}

Pixel pixelFromHue(float hue, float greatest, float range) {
  const auto channel = [&](float offset) {
    const float turned = offset + hue >= 6 ? offset + hue - 6 : offset + hue;
    return greatest - range * std::clamp(std::min(turned, 4 - turned), 0.0F, 1.0F);
  };
  return {channel(5), channel(3), channel(1)};
}

/// `change(pixel, greatest, range, amount)` gives the new pixel.
template <class Change> Operand mapPixels(const Operand& image, const Value& amount, Change change) {
  if (image.shape().dim(-1) != 3 && image.shape().dim(-1) != unknownDim) {
    invalid("the image must have 3 channels, not shape {}", image.shape());
  }
  const Operand floats = castOperand(image, DType::Float32);
  return castOperand(emit({floats, toOperand(amount, DType::Float32)}, floats.spec(),
                          [change](KernelCall& in) {
                            if (in[0].dim(-1) != 3) {
                              invalid("the image must have 3 channels, not shape {}", in[0].shape());
                            }
                            const auto factor = static_cast<float>(in[1].number());
                            Tensor out(DType::Float32, in[0].shape());
                            const float* from = in[0].data<float>();
                            for (auto* to = out.data<float>(); to != out.data<float>() + out.size();
                                 to += 3, from += 3) {
                              const Pixel pixel = {from[0], from[1], from[2]};
                              const float greatest = std::max({pixel[0], pixel[1], pixel[2]});
                              const Pixel changed =
                                  change(pixel, greatest, greatest - std::min({pixel[0], pixel[1], pixel[2]}), factor);
                              std::copy(changed.begin(), changed.end(), to);
                            }
                            return out;
                          }),
                     image.dtype());
}

Pixel withSaturation(const Pixel& rgb, float greatest, float range, float factor) {
  const float saturation = greatest > 0 ? std::clamp(range / greatest * factor, 0.0F, 1.0F) : 0;
  const float stretch = range > 0 ? saturation * greatest / range : 0;
  return {greatest - (greatest - rgb[0]) * stretch, greatest - (greatest - rgb[1]) * stretch,
          greatest - (greatest - rgb[2]) * stretch};
}

Pixel withHue(const Pixel& rgb, float greatest, float range, float delta) {
  const float hue = hueOf(rgb, greatest, range) + 6 * delta;
  return pixelFromHue(hue - 6 * std::floor(hue / 6), greatest, range);
}

Operand amountFor(const Operand& image, const Value& amount) {
  return castOperand(toOperand(amount, image.dtype()), image.dtype());
}

Operand mixChannels(const Operand& image, const std::vector<float>& weights, std::int64_t outputs) {
  return invokeTensor("tf.tensordot",
                      {image, castOperand(Tensor::vector(weights).reshaped({3, outputs}), image.dtype()), 1});
}

Value traceStandardization(Call& call) {
  const Operand image = castOperand(imageArgument(call, "image"), DType::Float32);
  const std::vector<Value> overImage = {image, integerList({-1, -2, -3}), true};
  const Value count =
      invoke("tf.reduce_prod",
             {invoke("tf.slice", {invoke("tf.shape", {image}), integerList({image.rank() - 3}), integerList({3})})});
  const Value spread = invoke("tf.maximum", {invoke("tf.math.reduce_std", overImage),
                                             invoke("tf.math.rsqrt", {invoke("tf.cast", {count, DType::Float32})})});
  return invoke("tf.divide", {invoke("tf.subtract", {image, invoke("tf.reduce_mean", overImage)}), spread});
}

void registerAdjustments(Library& library) {
  library.add("tf.image.adjust_brightness", "image, delta", "Adds to every value.", [](Call& call) -> Value {
    return onUnitFloats(call.tensor("image"),
                        [&](const Operand& x) { return invokeTensor("tf.add", {x, amountFor(x, call["delta"])}); });
  });
  library.add("tf.image.adjust_contrast", "images, contrast_factor", "Scales each channel about its mean.",
              [](Call& call) -> Value {
                return onUnitFloats(imageArgument(call, "images"), [&](const Operand& x) {
                  const Value mean = invoke("tf.reduce_mean", {x, integerList({-3, -2}), x.rank() == 4});
                  return invokeTensor("tf.add", {invoke("tf.multiply", {invoke("tf.subtract", {x, mean}),
                                                                        amountFor(x, call["contrast_factor"])}),
                                                 mean});
                });
              });
  library.add("tf.image.adjust_saturation", "image, saturation_factor", "Scales the saturation.",
              [](Call& call) -> Value {
                return onUnitFloats(
                    call.tensor("image"),
                    [&](const Operand& x) { return mapPixels(x, call["saturation_factor"], withSaturation); }, false);
              });
  library.add(
      "tf.image.adjust_hue", "image, delta", "Turns the hue by a fraction of the circle.", [](Call& call) -> Value {
        return onUnitFloats(
            call.tensor("image"), [&](const Operand& x) { return mapPixels(x, call["delta"], withHue); }, false);
      });
  library.add("tf.image.adjust_gamma", "image, gamma=1, gain=1", "gain * image ** gamma.", [](Call& call) -> Value {
    return onUnitFloats(call.tensor("image"), [&](const Operand& x) {
      return invokeTensor("tf.multiply",
                          {invoke("tf.pow", {x, amountFor(x, call["gamma"])}), amountFor(x, call["gain"])});
    });
  });
}

} // namespace

Operand convertImageType(const Operand& image, DType dtype, bool saturate) {
  if (image.dtype() == dtype || (isFloating(image.dtype()) && isFloating(dtype))) {
    return castOperand(image, dtype);
  }
  const double from = dtypeRange(image.dtype()).second;
  const double to = dtypeRange(dtype).second;
  const auto narrowed = [&](const Operand& x) {
    return saturate ? invokeTensor("tf.saturate_cast", {x, dtype}) : castOperand(x, dtype);
  };
  if (isFloating(dtype)) {
    return invokeTensor("tf.multiply", {castOperand(image, dtype), 1 / from});
  }
  if (isFloating(image.dtype())) {
    return narrowed(invokeTensor("tf.multiply", {image, to + 0.5}));
  }
  if (from > to) {
    return narrowed(invokeTensor("tf.math.floordiv", {image, static_cast<std::int64_t>((from + 1) / (to + 1))}));
  }
  return invokeTensor("tf.multiply", {narrowed(image), static_cast<std::int64_t>((to + 1) / (from + 1))});
}

Operand onUnitFloats(const Operand& image, const std::function<Operand(const Operand&)>& step, bool saturate) {
  return convertImageType(
      step(image.dtype() == DType::Float16 ? image : convertImageType(image, DType::Float32, false)), image.dtype(),
      saturate);
}

void registerImageColour(Library& library) {
  registerAdjustments(library);
  library.add("tf.image.convert_image_dtype", "image, dtype, saturate=False",
              "Converts, scaling between an integer's range and 0 to 1.", [](Call& call) -> Value {
                // A tensor of its own, so that the call is listed even where it changes nothing, which is a known
                // mistake.
                return std::make_shared<Symbol>(
                    convertImageType(call.tensor("image"), call.dtype("dtype"), call.flag("saturate")).symbol());
              });
  library.add("tf.image.rgb_to_grayscale", "images", "One channel of brightness.", [](Call& call) -> Value {
    return onUnitFloats(
        call.tensor("images"), [](const Operand& x) { return mixChannels(x, {0.2989F, 0.5870F, 0.1140F}, 1); }, false);
  });
  library.add("tf.image.grayscale_to_rgb", "images", "Repeats one channel three times.", [](Call& call) {
    const Value grey = invoke("tf.expand_dims", {invoke("tf.squeeze", {call["images"], -1}), -1});
    return invoke("tf.concat", {Value::list({grey, grey, grey}), -1});
  });
  library.add("tf.image.rgb_to_yuv", "images", "Converts to YUV.", [](Call& call) -> Value {
    return mixChannels(
        call.tensor("images"),
        {0.299F, -0.14714119F, 0.61497538F, 0.587F, -0.28886916F, -0.51496512F, 0.114F, 0.43601035F, -0.10001026F}, 3);
  });
  library.add("tf.image.rgb_to_hsv", "images", "Converts to hue, saturation and value.", [](Call& call) -> Value {
    return mapPixels(call.tensor("images"), 0, [](const Pixel& rgb, float greatest, float range, float) {
      return Pixel{hueOf(rgb, greatest, range) / 6, greatest > 0 ? range / greatest : 0, greatest};
    });
  });
  library.add("tf.image.hsv_to_rgb", "images", "Converts from hue, saturation and value.", [](Call& call) -> Value {
    return mapPixels(call.tensor("images"), 0, [](const Pixel& hsv, float, float, float) {
      return pixelFromHue(6 * hsv[0], hsv[2], hsv[1] * hsv[2]);
    });
  });
  library.add("tf.image.per_image_standardization", "image", "Scales each image to mean 0 and variance 1.",
              traceStandardization);
}

} // namespace millrace
