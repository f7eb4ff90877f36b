#include "engine/recipes/recipe_draft.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

constexpr const char* repeatingCode = R"python(    wanted = tf.gather({}, labels)
    # A fraction of a copy is drawn anew in each epoch.
    copies = tf.cast(wanted + tf.random.uniform(tf.shape(wanted)), tf.int32)
    rows = tf.repeat(tf.range(tf.size(copies)), copies)
)python";

RecipeForm prepareBalance(const RecipeDraft& pipeline) {
  constexpr std::int64_t mostClasses = 10'000;
  const ExampleCode example(*pipeline.outputDataset(), {"inputs", "labels"});
  const NamedPart* label = example.find(std::mem_fn(&NamedPart::isTarget));
  if (example.isDict || example.parts.size() != 2 || label == nullptr || label->rank() != 0 ||
      !isInteger(label->dtype()) || !givesBatches(*pipeline.outputDataset())) {
    fail(ErrorCode::FailedPrecondition,
         "it needs batches of inputs and class numbers, as the other recipes make, and the elements are {}",
         pipeline.outputDataset()->spec().toString());
  }
  std::vector<std::int64_t> counts;
  bool isWhole = false;
  const std::int64_t rows = pipeline.scan(
      pipeline.outputDataset(), 1'000'000,
      [&](const auto& leaves, const Origin&) {
        const std::int64_t number = leaves[label->leaf]->integer();
        if (number < 0 || number >= mostClasses) {
          invalid("the label {} is no class from 0 to {}", number, mostClasses - 1);
        }
        counts.resize(std::max<std::int64_t>(std::ssize(counts), number + 1));
        ++counts[number];
      },
      &isWhole);
  std::int64_t batchSize = 32;
  for (const std::string& id : pipeline.chainOf(0)) {
    const Dataset& stage = *pipeline.datasetOf(id);
    batchSize = isBatching(stage) ? statedSizeOf(stage).value_or(32) : batchSize;
  }
  std::vector<std::int64_t> present = counts;
  std::erase(present, 0);
  const std::int64_t commonest = std::ranges::max(present);
  const std::string summary =
      fmt::format("Of {}{} examples, the commonest class has {} and the rarest {}.", isWhole ? "" : "the first ",
                  formatQuantity(static_cast<double>(rows)), commonest, std::ranges::min(present));
  const auto write = [=, share = static_cast<double>(rows) /
                                 static_cast<double>(present.size())](RecipeDraft& draft, const RecipeValues& values) {
    const bool weighs = values("Method") == 0;
    std::vector<std::string> amounts;
    for (const std::int64_t count : counts) {
      amounts.push_back(
          floatText(count == 0 ? 1 : (weighs ? share : static_cast<double>(commonest)) / static_cast<double>(count)));
    }
    const std::string list = "[" + joined(amounts) + "]";
    draft.code = weighs
                     ? example.function("balance", "", fmt::format("inputs, labels, tf.gather({}, labels)", list))
                     : example.function("balance", fmt::format(repeatingCode, list),
                                        "tf.nest.map_structure(lambda part: tf.gather(part, rows), (inputs, labels))");
    const bool hasOneShape = std::ranges::all_of(
        draft.outputDataset()->spec().leaves, [](const LeafSpec& leaf) { return leaf.shape.slice(1).isFullyKnown(); });
    std::vector<std::string> ids = {draft.appendMap(0, "balance", draft.code)};
    if (!weighs) {
      ids.push_back(draft.append(0, "copies", ops::unbatch));
      ids.push_back(draft.append(0, "mix_copies", ops::shuffle, {{"buffer_size", "1000"}}));
      ids.push_back(draft.append(0, "balanced", hasOneShape ? ops::batch : ops::paddedBatch,
                                 {{"batch_size", std::to_string(batchSize)}}));
    }
    for (const std::string& id : ids) {
      draft.markForTraining(id);
    }
    draft.prefetch();
    draft.previews = {{"Before", draft.stage(ids.front()).inputs(0)}, {"After", ids.back()}};
    draft.summary = summary + (weighs ? " Keras takes the third part as each example's weight."
                                      : " Rare examples come several times in an epoch.");
  };
  return {{{RecipeField::choice("Method", {"Weigh the examples", "Repeat rare examples"})}}, write};
}

} // namespace

PipelineRecipe balanceRecipe() {
  return {"balance", "Balance classes", "Makes each class count alike in training. Validation keeps its real shares.",
          "imbalanced weights oversample resample rare", prepareBalance};
}

} // namespace millrace
