#include "engine/formats/array_formats.h"
#include "engine/recipes/recipe_draft.h"
#include <bit>
#include <cmath>

namespace millrace {

namespace {

bool holdsSound(const NamedPart& part) { return part.rank() == 1 && part.dtype() == DType::Float32 && !part.isTarget; }

RecipeForm prepareSpectrogram(const RecipeDraft& pipeline) {
  const std::string before = pipeline.lastBeforeBatch(0);
  const ExampleCode example(*pipeline.datasetOf(before), {"sound", "label"});
  const NamedPart* sound = example.find(holdsSound);
  if (sound == nullptr) {
    fail(ErrorCode::FailedPrecondition,
         "it needs sounds as floats, as from a folder of WAV files, and the examples are {}",
         pipeline.datasetOf(before)->spec().toString());
  }
  std::int64_t longest = 1;
  std::int64_t rate = 16'000;
  pipeline.scan(pipeline.datasetOf(before), 200, [&](const auto& leaves, const Origin& origin) {
    if (std::exchange(longest, std::max(longest, leaves[sound->leaf]->size())) == 1 && origin.file != nullptr &&
        asciiLower(*origin.file).ends_with(".wav")) {
      rate = decodeWav(pipeline.contentOf(*origin.file).text()).sampleRate;
    }
  });
  const auto write = [=](RecipeDraft& draft, const RecipeValues& values) {
    const auto samples = [&](const char* label) {
      return std::max<std::int64_t>(values(label) * values("Sample rate") / 1000, 1);
    };
    if (samples("Frame") > samples("Length")) {
      invalid("a frame is longer than the sounds");
    }
    const std::string& name = example.find(holdsSound)->code;
    const auto transformed = std::bit_ceil(static_cast<std::uint64_t>(samples("Frame")));
    const std::string fit = draft.freeName("fit_length");
    const std::string spectrogram = draft.freeName("spectrogram");
    draft.define(example.function(
        fit, fmt::format(
                 "    kept = {0}[:{1}]\n    {0} = tf.ensure_shape(tf.pad(kept, [[0, {1} - tf.size(kept)]]), [{1}])\n",
                 name, samples("Length"))));
    std::string body = fmt::format("    spectra = tf.abs(tf.signal.stft({}, {}, {}, {}))\n", name, samples("Frame"),
                                   samples("Step"), transformed);
    if (values("Mel bands") > 0) {
      const std::string weights = draft.freeName("MEL_WEIGHTS");
      draft.define(fmt::format("{} = tf.signal.linear_to_mel_weight_matrix({}, {}, {}, 20.0, {})", weights,
                               values("Mel bands"), (transformed / 2) + 1, values("Sample rate"),
                               floatText(0.475 * static_cast<double>(values("Sample rate")))));
      body += fmt::format("    spectra = tf.matmul(spectra, {})\n", weights);
    }
    draft.define(
        example.function(spectrogram, body + fmt::format("    {} = tf.math.log(spectra + 1e-6)[..., None]\n", name)));
    for (int output = 0; output < draft.outputCount(); ++output) {
      draft.addExampleMap(output, "fit_length", fit);
    }
    draft.batch(values("Batch size"), 0);
    for (int output = 0; output < draft.outputCount(); ++output) {
      draft.appendMap(output, "spectrogram", spectrogram);
    }
    draft.prefetch();
    draft.previews = {{"Before", before}, {"After", draft.lastOf(0)}};
    draft.summary = "Shorter sounds are padded with silence, and longer ones are cut.";
  };
  RecipeValues values{{RecipeField::number("Sample rate", static_cast<double>(rate), 1000, 384'000, "Hz"),
                       RecipeField::number("Length",
                                           std::ceil(1000 * static_cast<double>(longest) /
                                                     static_cast<double>(std::max<std::int64_t>(rate, 1))),
                                           1, 1e6, "ms"),
                       RecipeField::number("Frame", 25, 1, 1000, "ms"), RecipeField::number("Step", 10, 1, 1000, "ms"),
                       RecipeField::number("Mel bands", 40, 0, 512)}};
  offerBatchSize(pipeline, values);
  return {values, write};
}

} // namespace

PipelineRecipe spectrogramRecipe() {
  return {"spectrogram", "Spectrograms",
          "Brings sounds to one length, and turns them into pictures of their logarithmic spectra.",
          "audio sound wav mel stft speech", prepareSpectrogram};
}

} // namespace millrace
