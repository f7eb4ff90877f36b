#include "engine/checks/mistake_search.h"
#include "engine/recipes/recipe_draft.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

constexpr const char* windowsCode = R"python(def {name}(series, is_training):
    """The end of the series is held out, and no window reaches across the cut."""
    cut = tf.shape(series, tf.int64)[0] * {trained} // 100
{scaling}    part = series[:cut] if is_training else series[cut:]

    def gather(starts):
        windows = tf.gather(part, starts[:, None] + tf.range({past} + {future}, dtype=tf.int64))
        return windows[:, :{past}], windows[:, {past}:, {target}]

    starts = tf.data.Dataset.range(0, tf.shape(part, tf.int64)[0] - {past} - {future} + 1, {step})
    if is_training:
        starts = starts.shuffle(1_000_000)
    return starts.batch({batch}, name="batch").map(gather, num_parallel_calls=tf.data.AUTOTUNE))python";

constexpr const char* seriesScalingCode = R"python(    mean, variance = tf.nn.moments(series[:cut], [0])
    series = (series - mean) / tf.sqrt(variance + 1e-12)
)python";

RecipeForm prepareWindows(const RecipeDraft& pipeline) {
  constexpr std::int64_t longestSeries = 50'000'000;
  const DatasetPtr& rows = pipeline.outputDataset();
  const ExampleCode example(*rows, {"values"});
  const bool isMixed = std::ranges::any_of(stagesOf(rows), [](const DatasetPtr& stage) {
    return flowOf(*stage).order == Order::Shuffles && stage->cardinality() != 1;
  });
  if (pipeline.outputCount() > 1 || givesBatches(*rows) || isMixed || neverEnds(*rows)) {
    fail(ErrorCode::FailedPrecondition,
         "it needs the rows of one series in their order, before any split, shuffle, repeat or batch");
  }
  std::vector<std::string> names;
  std::vector<std::string> columns;
  for (const NamedPart& part : example.parts) {
    const std::int64_t width = part.rank() == 1 ? part.spec.leaves[0].shape[0] : part.rank() == 0 ? 1 : 0;
    if (width > 0 && part.dtype() < DType::Complex64 && part.dtype() != DType::Bool) {
      columns.push_back(fmt::format("tf.cast({}, tf.float32){}", part.code, part.rank() == 0 ? "[:, None]" : ""));
      for (std::int64_t i = 0; i < width; ++i) {
        names.push_back(width == 1 && !part.key.empty()
                            ? part.key
                            : fmt::format("{} {}", part.key.empty() ? "Column" : part.key, names.size()));
      }
    }
  }
  if (names.empty()) {
    fail(ErrorCode::FailedPrecondition, "it needs rows of numbers, and the examples are {}", rows->spec().toString());
  }
  const std::int64_t count = pipeline.scan(rows, 100'000, [](auto&&...) {});
  const auto write = [=](RecipeDraft& draft, const RecipeValues& values) {
    const std::int64_t held = values("Validation");
    if (const std::int64_t shortest = count * (held > 0 ? held : 100) / 100;
        count < 100'000 && values("Past") + values("Future") > shortest) {
      invalid("a window is longer than the {} rows that {}", shortest, held > 0 ? "are held out" : "there are");
    }
    const std::string name = draft.freeName("windows_of");
    draft.define(fmt::format(windowsCode, fmt::arg("name", name), fmt::arg("trained", 100 - held),
                             fmt::arg("scaling", values("Scale") != 0 ? seriesScalingCode : ""),
                             fmt::arg("past", values("Past")), fmt::arg("future", values("Future")),
                             fmt::arg("target", values("Predict")), fmt::arg("step", values("Step")),
                             fmt::arg("batch", values("Batch size"))));
    const std::string before = draft.lastOf(0);
    draft.append(0, "block", ops::batch, {{"batch_size", "4096"}});
    draft.append(0, "series", ops::map,
                 {{"map_func",
                   example.function(
                       "series", fmt::format("    columns = [\n        {},\n    ]\n", joined(columns, ",\n        ")),
                       "tf.concat(columns, axis=1)")}});
    // TensorFlow would set aside the room for a batch of that size; a rebatch takes only what there is.
    draft.append(0, "all_rows", ops::rebatch, {{"batch_size", std::to_string(longestSeries)}});
    const std::string series = draft.append(0, "cache", ops::cache);
    draft.append(0, "windows", ops::flatMap, {{"map_func", fmt::format("lambda series: {}(series, True)", name)}});
    if (held > 0) {
      // Each output has a cache of its own, since one that is being filled cannot be read.
      const std::string own = draft.add(draft.stage(series).inputs(0), "cache_validation", ops::cache, {});
      addOutput(draft.document, "validation",
                draft.add(own, "windows_validation", ops::flatMap,
                          {{"map_func", fmt::format("lambda series: {}(series, False)", name)}}));
    }
    draft.prefetch();
    draft.previews = {{"Before", before}, {"After", draft.lastOf(0)}};
    draft.summary = fmt::format("The columns are, in this order: {}.", joined(names));
  };
  return {
      {{RecipeField::number("Past", static_cast<double>(std::clamp<std::int64_t>(count / 10, 1, 48)), 1, 1e5, "rows"),
        RecipeField::number("Future", 1, 1, 1e5, "rows"), RecipeField::number("Step", 1, 1, 1e5, "rows"),
        RecipeField::choice("Predict", names), RecipeField::flag("Scale", true),
        RecipeField::number("Validation", 20, 0, 50, "%"), RecipeField::number("Batch size", 32, 1, 65536)}},
      write};
}

} // namespace

PipelineRecipe windowsRecipe() {
  return {"windows", "Sliding windows",
          "Cuts a series into windows of the past, each with the values that follow it, and holds out its end.",
          "time series forecast sequence", prepareWindows};
}

} // namespace millrace
