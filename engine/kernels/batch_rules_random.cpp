#include "engine/kernels/batch_rules.h"

namespace millrace {

namespace {

std::string batchDraw(BatchCall& call) {
  call.requireFreeDraws();
  const Shape& shape = call.result().shape;
  call.require(shape.isFullyKnown());
  // Bounds with a shape of their own share one draw among several values.
  for (const char* name : {"minval", "maxval", "mean", "stddev", "alpha", "beta"}) {
    call.require(!call.has(name) || toOperand(call.constant(name)).rank() == 0);
  }
  return call.with(
      {{"shape", fmt::format("[{}{}{}", call.rows(), shape.isScalar() ? "" : ", ", shapeLiteral(shape).substr(1))}});
}

BatchedArgument randomlyChangedImage(BatchCall& call) {
  call.requireFreeDraws();
  BatchedArgument image = call.dense("image");
  call.require(image.rank() == 3);
  return image;
}

/// Given a batch, TensorFlow's own function would draw one amount for all of it.
std::string amountPerImage(BatchCall& call, const BatchedArgument& image, const std::string& least,
                           const std::string& most) {
  call.require(image.dtype == DType::Float32);
  return fmt::format("tf.random.uniform([{}, 1, 1, 1], {}, {})", BatchCall::rowsOf(image), least, most);
}

std::string fixedArgument(BatchCall& call, std::string_view name) {
  call.constant(name);
  return call.code(name);
}

/// Each image's rows, and then its columns, are gathered from a corner of its own.
std::string batchRandomCrop(BatchCall& call) {
  call.requireFreeDraws();
  const BatchedArgument image = call.dense("value");
  const Shape& crop = call.result().shape;
  call.require(image.rank() == 3 && image.shape.isFullyKnown() && crop.isFullyKnown() && crop[0] <= image.shape[0] &&
               crop[1] <= image.shape[1] && crop[2] == image.shape[2]);
  return fmt::format(
      "(lambda at: tf.gather(tf.gather({0}, at[:, :1] + tf.range({1}[0]), batch_dims=1), at[:, 1:2] + "
      "tf.range({1}[1]), axis=2, batch_dims=1))(tf.random.uniform([tf.shape({0})[0], 2], 0, tf.int32.max, tf.int32) % "
      "(tf.shape({0})[1:3] - {1}[:2] + 1))",
      image.code, fixedArgument(call, "size"));
}

} // namespace

void registerRandomBatchRules(Library& library) {
  library.setBatchRule("tf.random.{uniform,normal,truncated_normal,gamma}", batchDraw);
  // Given a batch, TensorFlow's own function blends both versions, which spreads NaN and refuses booleans.
  // tf.where takes over twice as long as choosing by index.
  for (const std::string direction : {"left_right", "up_down"}) {
    library.setBatchRule("tf.image.random_flip_" + direction, [direction](BatchCall& call) {
      const BatchedArgument image = randomlyChangedImage(call);
      return fmt::format("tf.gather(tf.concat([{2}, tf.image.flip_{1}({2})], axis=0), tf.range({0}) + "
                         "tf.where(tf.random.uniform([{0}]) < 0.5, {0}, 0))",
                         BatchCall::rowsOf(image), direction, image.code);
    });
  }
  library.setBatchRule("tf.image.random_crop", batchRandomCrop);
  library.setBatchRule("tf.image.random_brightness", [](BatchCall& call) {
    const BatchedArgument image = randomlyChangedImage(call);
    const std::string most = fixedArgument(call, "max_delta");
    return fmt::format("{} + {}", image.code, amountPerImage(call, image, "-" + most, most));
  });
  library.setBatchRule("tf.image.random_contrast", [](BatchCall& call) {
    const BatchedArgument image = randomlyChangedImage(call);
    return fmt::format("({0} - {1}) * {2} + {1}", image.code,
                       fmt::format("tf.reduce_mean({}, axis=[1, 2], keepdims=True)", image.code),
                       amountPerImage(call, image, fixedArgument(call, "lower"), fixedArgument(call, "upper")));
  });
}

} // namespace millrace
