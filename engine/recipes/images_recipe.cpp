#include "engine/import/reader_kinds.h"
#include "engine/recipes/recipe_draft.h"

namespace millrace {

namespace {

/// What the first examples show of the pictures.
struct PictureFacts {
  /// Python that gives pixels, from the part as it is.
  std::string pixels;
  double brightest = 0;
  double darkest = 0;
};

PictureFacts studyPictures(const RecipeDraft& pipeline, const DatasetPtr& examples, const NamedPart& part) {
  PictureFacts facts{part.code};
  ImageSurvey survey;
  bool areFiles = false;
  pipeline.scan(examples, 32, [&](const auto& leaves, const Origin&) {
    const Tensor& value = *leaves[part.leaf];
    if (value.dtype() == DType::String) {
      areFiles = !survey.add(value.text());
      return;
    }
    for (std::int64_t i = 0; i < value.size(); i += 7) {
      facts.brightest = std::max(facts.brightest, value.numberAt(i));
      facts.darkest = std::min(facts.darkest, value.numberAt(i));
    }
  });
  if (part.dtype() == DType::String) {
    facts.pixels =
        areFiles
            ? fmt::format("tf.io.decode_image(tf.io.read_file({}), channels=3, expand_animations=False)", part.code)
            : survey.decodingOf(part.code);
  }
  return facts;
}

std::string resizing(const std::string& pixels, const RecipeValues& values, const std::string& method) {
  const std::int64_t height = values("Height");
  const std::int64_t width = values("Width");
  if (values.chosen("Fit") == "Pad") {
    return fmt::format("tf.image.resize_with_pad({}, {}, {}{})", pixels, height, width, method);
  }
  return fmt::format("tf.image.resize({}, [{}, {}]{})",
                     values.chosen("Fit") == "Stretch" ? pixels : pixels + "[top : top + height, left : left + width]",
                     height, width, method);
}

void writeImages(RecipeDraft& draft, const RecipeValues& values) {
  // The reader's own resize only made the pictures fit for a batch.
  const std::string readers = "    image = " + ImageSurvey::resizingOf("image") + "\n";
  draft.document.set_definitions(replacedAll(draft.document.definitions(), readers, ""));
  for (proto::Stage& stage : *draft.document.mutable_stages()) {
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      argument.set_source(replacedAll(argument.source(), readers, ""));
    }
  }
  draft.replan();
  const std::string before = draft.lastBeforeBatch(0);
  const ExampleCode example(*draft.datasetOf(before), {"image", "label"});
  const NamedPart* image = example.find([](const NamedPart& part) { return part.rank() == 3 && !part.isTarget; });
  image = image != nullptr
              ? image
              : example.find([](const NamedPart& part) { return part.rank() == 0 && part.dtype() == DType::String; });
  if (image == nullptr) {
    unsupported("it needs pictures, their bytes or their paths, and the examples are {}",
                draft.datasetOf(before)->spec().toString());
  }
  const PictureFacts facts = studyPictures(draft, draft.datasetOf(before), *image);
  const NamedPart* target = example.find(std::mem_fn(&NamedPart::isTarget));
  if (facts.darkest < 0 || (values.chosen("Fit") != "Stretch" && example.find([](const NamedPart& part) {
        return part.rank() == 2 && part.spec.leaves[0].shape[1] == 4;
      }) != nullptr)) {
    unsupported("{}", facts.darkest < 0 ? "the pictures are normalized already"
                                        : "the boxes would no longer fit; choose Stretch");
  }
  const std::string& name = image->code;
  std::string body = facts.pixels == name ? "" : fmt::format("    {} = {}\n", name, facts.pixels);
  if (values.chosen("Fit") == "Crop the middle") {
    body += fmt::format("    size = tf.shape({0})\n    height = tf.minimum(size[0], size[1] * {1} // {2})\n"
                        "    width = tf.minimum(size[1], size[0] * {2} // {1})\n"
                        "    top, left = (size[0] - height) // 2, (size[1] - width) // 2\n",
                        name, values("Height"), values("Width"));
  }
  const double white = image->dtype() == DType::UInt16                          ? 65535
                       : isFloating(image->dtype()) && facts.brightest <= 1.001 ? 1
                                                                                : 255;
  const double divisor = std::array{white, white / 2, white / 255, 1.0}.at(values("Values"));
  body += fmt::format("    {} = {}{}{}\n", name, resizing(name, values, ""),
                      divisor == 1 ? "" : " / " + floatText(divisor), values("Values") == 1 ? " - 1.0" : "");
  if (values.chosen("Values") == "Mean 0 for each picture") {
    body += fmt::format("    {0} = tf.image.per_image_standardization({0})\n", name);
  }
  if (target != nullptr && target->rank() == 3) {
    body += fmt::format("    {} = {}\n", target->code, resizing(target->code, values, R"(, method="nearest")"));
    draft.summary += " The mask is resized alike, without blending its classes.";
  }
  const bool makesPair = example.isDict && target != nullptr && example.parts.size() == 2;
  const std::string function = draft.freeName("resize");
  draft.define(example.function(function, body, makesPair ? name + ", " + target->code : ""));
  for (int output = 0; output < draft.outputCount(); ++output) {
    draft.addExampleMap(output, "resize", function);
  }
  draft.batch(values("Batch size"), 0);
  draft.prefetch();
  draft.previews = {{"Before", before}, {"After", draft.lastOf(0)}};
}

RecipeForm prepareImages(const RecipeDraft& pipeline) {
  RecipeValues values{{RecipeField::number("Height", 224, 1, 8192, "px"),
                       RecipeField::number("Width", 224, 1, 8192, "px"),
                       RecipeField::choice("Fit", {"Stretch", "Crop the middle", "Pad"}),
                       RecipeField::choice("Values", {"0 to 1", "−1 to 1", "0 to 255", "Mean 0 for each picture"})}};
  offerBatchSize(pipeline, values);
  return {values, writeImages};
}

} // namespace

PipelineRecipe imagesRecipe() {
  return {"images", "Prepare images",
          "Decodes pictures, brings them to one size and one range of values, and batches them.",
          "decode resize rescale normalize picture photo crop", prepareImages};
}

} // namespace millrace
