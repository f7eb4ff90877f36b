#include "engine/recipes/recipe_draft.h"
#include <numbers>

namespace millrace {

namespace {

constexpr const char* movingCode = R"python(    size = tf.shape({images})[1:3]
    middle_y, middle_x = tf.unstack(tf.cast(size - 1, tf.float32) / 2)
    angle, scale = {angle}, {scale}
    flip_x, flip_y = {flipX}, {flipY}
    # Each pixel of the result is read from (a x + b y + c, d x + e y + f).
    a, b = flip_x * scale * tf.cos(angle), -flip_y * scale * tf.sin(angle)
    d, e = flip_x * scale * tf.sin(angle), flip_y * scale * tf.cos(angle)
    c = middle_x * (1 - a{shift}) - b * middle_y
    f = middle_y * (1 - e{shift}) - d * middle_x
    moves = tf.stack([a, b, c, d, e, f, zeros, zeros], axis=1)

    def move(pixels, blending):
        moved = tf.raw_ops.ImageProjectiveTransformV3(
            images=tf.cast(pixels, tf.float32), transforms=moves, output_shape=size,
            fill_value=0.0, interpolation=blending, fill_mode="{fill}")
        return tf.ensure_shape(moved, pixels.shape)

    {images} = move({images}, "BILINEAR")
)python";

constexpr const char* boxesCode =
    R"python(    # Boxes are top, left, bottom and right, from 0 to 1. Those that pad a batch stay 0.
    a, b, c, d, e, f = [value[:, None, None] for value in (a, b, c, d, e, f)]
    height, width = 2 * middle_y + 1, 2 * middle_x + 1
    y = tf.gather({boxes}, [0, 0, 2, 2], axis=2) * height - 0.5 - f
    x = tf.gather({boxes}, [1, 3, 1, 3], axis=2) * width - 0.5 - c
    ys = ((a * y - d * x) / (a * e - b * d) + 0.5) / height
    xs = ((e * x - b * y) / (a * e - b * d) + 0.5) / width
    sides = [tf.reduce_min(ys, 2), tf.reduce_min(xs, 2), tf.reduce_max(ys, 2), tf.reduce_max(xs, 2)]
    is_real = tf.reduce_any({boxes} != 0, axis=2, keepdims=True)
    {boxes} = tf.where(is_real, tf.clip_by_value(tf.stack(sides, axis=2), 0.0, 1.0), 0.0)
)python";

bool holdsPixels(const NamedPart& part) { return part.rank() == 3 && !part.isTarget; }
bool holdsBoxes(const NamedPart& part) { return part.rank() == 2 && part.spec.leaves[0].shape[1] == 4; }

std::string movingLines(const ExampleCode& example, const RecipeValues& values, std::string& summary) {
  const auto drawn = [&](const char* label, double unit) {
    return fmt::format("draw({})", floatText(static_cast<double>(values(label)) * unit));
  };
  const auto flip = [&](const char* label) {
    return values(label) != 0 ? "tf.where(draw(1.0) < 0, -1.0, 1.0)" : "1.0";
  };
  const NamedPart* images = example.find(holdsPixels);
  const bool hasBoxes = example.find(holdsBoxes) != nullptr;
  std::string lines =
      fmt::format(movingCode, fmt::arg("images", images->code), fmt::arg("flipX", flip("Mirror sideways")),
                  fmt::arg("flipY", flip("Mirror upside down")),
                  fmt::arg("angle", values("Turn") > 0 ? drawn("Turn", std::numbers::pi / 180) : "zeros"),
                  fmt::arg("scale", values("Zoom") > 0 ? "1 + " + drawn("Zoom", 0.01) : "1.0"),
                  fmt::arg("shift", values("Shift") > 0 ? " + " + drawn("Shift", 0.02) : ""),
                  // A mirrored copy of an object would have no box.
                  fmt::arg("fill", hasBoxes ? "CONSTANT" : "REFLECT"));
  for (const NamedPart& part : example.parts) {
    const bool isFlat = part.rank() == 2;
    if (holdsBoxes(part) && part.dtype() == DType::Float32) {
      lines += fmt::format(boxesCode, fmt::arg("boxes", part.code));
      summary += " The boxes move with their picture.";
    } else if (&part != images && !holdsBoxes(part) && (isFlat || part.rank() == 3)) {
      lines += fmt::format("    {0} = tf.cast(move({0}{1}, \"NEAREST\"){2}, {0}.dtype)\n", part.code,
                           isFlat ? "[..., None]" : "", isFlat ? "[..., 0]" : "");
      summary += " The mask moves with its picture.";
    } else if (&part != images && (part.rank() < 0 || holdsBoxes(part))) {
      unsupported("{} cannot be moved with its picture; give it as a mask, or as padded boxes of floats",
                  part.spec.toString());
    }
  }
  return lines;
}

RecipeForm prepareAugmenting(const RecipeDraft& pipeline) {
  const ExampleCode example(*pipeline.outputDataset(), {"images", "labels"});
  const NamedPart* images = example.find(holdsPixels);
  if (images == nullptr || images->dtype() != DType::Float32 || !givesBatches(*pipeline.outputDataset())) {
    fail(ErrorCode::FailedPrecondition, "it needs batches of pictures as floats; use “Prepare images” first");
  }
  double least = 0;
  double most = 0;
  pipeline.scan(pipeline.outputDataset(), 32, [&](const auto& leaves, const Origin&) {
    for (const float value : leaves[images->leaf]->template values<float>()) {
      least = std::min<double>(least, value);
      most = std::max<double>(most, value);
    }
    const NamedPart* boxes = example.find(holdsBoxes);
    for (std::int64_t i = 0; boxes != nullptr && i < leaves[boxes->leaf]->size(); ++i) {
      if (leaves[boxes->leaf]->numberAt(i) > 1.5) {
        unsupported("the boxes are in pixels; give them as top, left, bottom and right, from 0 to 1");
      }
    }
  });
  const double range = most > 16 ? 255 : least < -1.01 ? 4 : least < 0 ? 2 : 1;
  const auto write = [example, range, isBounded = range != 4](RecipeDraft& draft, const RecipeValues& values) {
    const std::string& name = example.find(holdsPixels)->code;
    std::string body = fmt::format("    zeros = tf.zeros(tf.shape({})[:1])\n\n    def draw(most):\n"
                                   "        return tf.random.uniform(tf.shape(zeros), -most, most)\n\n",
                                   name);
    const std::size_t unchanged = body.size();
    if (values("Mirror sideways") + values("Mirror upside down") + values("Turn") + values("Zoom") + values("Shift") >
        0) {
      body += movingLines(example, values, draft.summary);
    }
    if (values("Brightness") + values("Contrast") > 0) {
      const auto amount = [&](const char* label, double scale) {
        return floatText(static_cast<double>(values(label)) * scale / 100);
      };
      body += fmt::format(
          "    gain = draw({1})[:, None, None, None]\n    mean = tf.reduce_mean({0}, [1, 2, 3], keepdims=True)\n"
          "    {0} = {0} * (1 + gain) + (draw({2})[:, None, None, None] - gain * mean)\n",
          name, amount("Contrast", 1), amount("Brightness", range));
      body += !isBounded ? ""
                         : fmt::format("    {0} = tf.clip_by_value({0}, {1}, {2})\n", name, range == 2 ? "-1.0" : "0.0",
                                       range == 255 ? "255.0" : "1.0");
    }
    if (body.size() == unchanged) {
      invalid("choose at least one change");
    }
    draft.code = example.function("augment", body);
    const std::string id = draft.appendMap(0, "augment", draft.code);
    draft.markForTraining(id);
    draft.prefetch();
    draft.summary = "Each picture that is trained on gets draws of its own, in every epoch." + draft.summary;
    draft.previews = {{"Before", draft.stage(id).inputs(0)}, {"After", id}, {"Another draw", id}};
  };
  return {{{RecipeField::flag("Mirror sideways", true), RecipeField::flag("Mirror upside down", false),
            RecipeField::number("Turn", 10, 0, 180, "°"), RecipeField::number("Zoom", 10, 0, 60, "%"),
            RecipeField::number("Shift", 5, 0, 50, "%"), RecipeField::number("Brightness", 10, 0, 60, "%"),
            RecipeField::number("Contrast", 10, 0, 90, "%")}},
          write};
}

} // namespace

PipelineRecipe augmentRecipe() {
  return {"augment", "Augment images",
          "Changes the pictures that are trained on at random, by up to these amounts. A mask or boxes keep in step.",
          "augmentation flip rotate zoom shift brightness contrast random", prepareAugmenting};
}

} // namespace millrace
