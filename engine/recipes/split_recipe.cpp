#include "engine/checks/mistake_search.h"
#include "engine/recipes/recipe_draft.h"
#include "engine/runtime/op_names.h"
#include <re2/re2.h>

namespace millrace {

namespace {

constexpr const char* placeOfFilesCode = R"python(def {name}(paths):
    """For each file a place from 0 to 1, evenly spread{within}."""
    names = tf.strings.regex_replace(paths, ".*/([^/]*/[^/]*)$", r"\1")
    _, groups, sizes = tf.unique_with_counts({groups})
    keys = tf.strings.to_hash_bucket_strong(names, 2**31, [{seed}, 0])
    order = tf.argsort(tf.cast(groups, tf.int64) * 2**31 + keys, stable=True)
    ranks = tf.argsort(order) - tf.gather(tf.cumsum(sizes, exclusive=True), groups)
    return (tf.cast(ranks, tf.float32) + 0.5) / tf.cast(tf.gather(sizes, groups), tf.float32)


{paths} = {listing}
{places} = {name}({paths}))python";

constexpr const char* rowsBetweenCode = R"python(def {name}(start, end):
    """Equal rows get one place from 0 to 99, so none is in two parts."""

    def keep(*rows):
        parts = tf.nest.flatten(rows)
        texts = [x if x.dtype == tf.string else tf.strings.as_string(x) for x in parts]
        places = tf.strings.to_hash_bucket_strong(tf.strings.join(texts, ","), 100, [{seed}, 0])
        is_kept = (places >= start) & (places < end)
        return tf.nest.map_structure(lambda x: tf.boolean_mask(x, is_kept), {rows})

    return keep)python";

struct SplitPart {
  std::string name;
  /// In percent.
  std::int64_t start;
  std::int64_t end;
};

/// Python for the names of the files, if each file is one example; else empty.
std::string listingOfExamples(const RecipeDraft& pipeline) {
  const proto::Stage& source = *findDocumentStage(pipeline.document, pipeline.chainOf(0).front());
  const ElementSpec& spec = pipeline.datasetOf(source.id())->spec();
  if (source.op() == ops::listFiles) {
    return fmt::format("tf.io.matching_files({})", findArgument(source, "file_pattern")->source());
  }
  const bool namesFiles =
      source.op() == ops::fromTensorSlices && spec.structure.kind == Structure::Kind::Leaf &&
      spec.leaves[0].dtype == DType::String && spec.leaves[0].shape.isScalar() &&
      pipeline.datasetOf(source.id())->tensors("values").front().texts()[0].find('/') != std::string_view::npos;
  return namesFiles ? fmt::format("tf.constant({})", findArgument(source, "tensors")->source()) : "";
}

/// One function serves all parts, so that an edit cannot reach only one of them.
void shareFunction(RecipeDraft& draft, const std::string& id) {
  static const RE2 definition(R"((?s)def (\w+)(\(.*))");
  for (proto::Argument& argument : *draft.stage(id).mutable_arguments()) {
    std::string name;
    std::string rest;
    if (RE2::FullMatch(argument.source(), definition, &name, &rest) && rest.find("\ndef ") == std::string::npos) {
      argument.set_source(draft.freeName(name));
      const std::string written = draft.code;
      draft.define("def " + argument.source() + rest);
      draft.code = written;
    }
  }
}

/// Gives the first stage of each part.
std::vector<std::string> cutExamples(RecipeDraft& draft, const std::vector<SplitPart>& parts,
                                     const RecipeValues& values) {
  const std::string source = draft.chainOf(0).front();
  const Dataset& examples = *draft.datasetOf(source);
  const std::int64_t seed = values("Seed");
  std::vector<std::string> starts;
  if (const std::string listing = listingOfExamples(draft); !listing.empty()) {
    const bool byClass = values("By class") != 0;
    const std::string paths = draft.freeName("PATHS");
    const std::string places = draft.freeName("PLACES");
    draft.define(fmt::format(placeOfFilesCode, fmt::arg("name", draft.freeName("places_of")), fmt::arg("seed", seed),
                             fmt::arg("within", byClass ? " within each class" : ""), fmt::arg("paths", paths),
                             fmt::arg("groups", byClass ? R"(tf.strings.regex_replace(names, "/.*", ""))"
                                                        : "tf.zeros(tf.shape(names), tf.int32)"),
                             fmt::arg("places", places), fmt::arg("listing", listing)));
    for (const SplitPart& part : parts) {
      const std::string kept = fmt::format("tf.boolean_mask({}, ({} >= {}) & ({} < {}))", paths, places,
                                           floatText(static_cast<double>(part.start) / 100), places,
                                           floatText(static_cast<double>(part.end) / 100));
      starts.push_back(draft.add("", part.name + "_files", ops::fromTensorSlices, {{"tensors", kept}}));
    }
  } else if (std::ranges::all_of(examples.spec().leaves,
                                 [](const LeafSpec& leaf) { return leaf.isPlainTensor() && leaf.shape.isScalar(); })) {
    const std::string name = draft.freeName("rows_between");
    draft.define(
        fmt::format(rowsBetweenCode, fmt::arg("name", name), fmt::arg("seed", seed),
                    fmt::arg("rows", examples.spec().structure.kind == Structure::Kind::Tuple ? "rows" : "rows[0]")));
    const std::string block = draft.add(source, "block", ops::batch, {{"batch_size", "1024"}});
    for (const SplitPart& part : parts) {
      const std::string kept = draft.add(block, part.name + "_part", ops::map,
                                         {{"map_func", fmt::format("{}({}, {})", name, part.start, part.end)},
                                          {"num_parallel_calls", "tf.data.AUTOTUNE"}});
      starts.push_back(draft.add(kept, part.name + "_rows", ops::unbatch, {}));
    }
    draft.summary += " A row's content decides its part, so the shares are met only roughly.";
  } else if (const std::int64_t count = examples.cardinality();
             count > 0 && std::ranges::none_of(stagesOf(draft.datasetOf(source)),
                                               [](const DatasetPtr& stage) { return drawsOnEachPass(*stage); })) {
    const std::string order = draft.add(source, "fixed_order", ops::shuffle,
                                        {{"buffer_size", std::to_string(count)},
                                         {"seed", std::to_string(seed)},
                                         {"reshuffle_each_iteration", "False"}});
    for (const SplitPart& part : parts) {
      const std::int64_t first = count * part.start / 100;
      const std::string rest =
          first == 0 ? order : draft.add(order, "up_to_" + part.name, ops::skip, {{"count", std::to_string(first)}});
      starts.push_back(draft.add(rest, part.name + "_part", ops::take,
                                 {{"count", std::to_string((count * part.end / 100) - first)}}));
    }
  } else {
    unsupported(
        "“{}” gives arrays, in an order or a number that may change; split where they are still files or records",
        examples.identity().name);
  }
  return starts;
}

void writeSplit(RecipeDraft& draft, const RecipeValues& values) {
  const std::int64_t testStart = 100 - values("Test");
  const std::int64_t trainEnd = testStart - values("Validation");
  std::vector<SplitPart> parts = {
      {"train", 0, trainEnd}, {"validation", trainEnd, testStart}, {"test", testStart, 100}};
  std::erase_if(parts, [](const SplitPart& part) { return part.start == part.end; });
  const std::vector<std::string> chain = draft.chainOf(0);
  const std::vector<std::string> starts = cutExamples(draft, parts, values);
  for (std::size_t part = 1; part < parts.size(); ++part) {
    std::string last = starts[part];
    for (const std::string& id : std::span(chain).subspan(1)) {
      const Dataset& stage = *draft.datasetOf(id);
      const bool isForTraining = flowOf(stage).order == Order::Shuffles || repeats(stage) || augmentsAtRandom(stage) ||
                                 (isOp(stage, ops::cache) && !stage.text("filename").empty()) ||
                                 draft.stage(id).comment() == RecipeDraft::trainingMark;
      if (!isForTraining && !draft.stage(id).bypassed()) {
        shareFunction(draft, id);
        const proto::Stage original = draft.stage(id);
        last = draft.add(last, original.name() + "_" + parts[part].name, original.op(), {});
        *draft.stage(last).mutable_arguments() = original.arguments();
      }
    }
    addOutput(draft.document, parts[part].name, last);
  }
  connectWire(draft.document, {starts.front(), chain.size() > 1 ? chain[1] : std::string(trainingJobId), 0});
  if (std::ranges::count(wiresOf(draft.document), chain.front(), &Wire::from) == 0) {
    removeStage(draft.document, chain.front());
  }
  draft.replan();
  std::vector<std::string> counts;
  std::int64_t trained = 0;
  for (int part = 0; part < std::ssize(parts); ++part) {
    bool isWhole = true;
    const DatasetPtr& rows = draft.datasetOf(starts[part]);
    const std::int64_t count =
        rows->cardinality() > 0 ? rows->cardinality() : draft.scan(rows, 100'000, [](auto&&...) {}, &isWhole);
    trained = part == 0 ? count : trained;
    counts.push_back(fmt::format("{}{} for {}", isWhole ? "" : "over ", formatQuantity(static_cast<double>(count)),
                                 parts[part].name));
    draft.previews.emplace_back(parts[part].name, draft.lastOf(part));
  }
  draft.shuffle(trained);
  draft.previews.front().second = draft.lastOf(0);
  draft.summary = "Examples: " + joined(counts) + "." + draft.summary;
}

RecipeForm prepareSplit(const RecipeDraft& pipeline) {
  if (pipeline.outputCount() > 1) {
    fail(ErrorCode::FailedPrecondition, "the data is split already: there is an output {}",
         pipeline.document.other_outputs(0).name());
  }
  RecipeValues values{{RecipeField::number("Validation", 20, 1, 49, "%"), RecipeField::number("Test", 0, 0, 49, "%"),
                       RecipeField::number("Seed", 1, 0, 1e6)}};
  if (!listingOfExamples(pipeline).empty()) {
    values.fields.push_back(RecipeField::flag("By class", true));
  }
  return {values, writeSplit};
}

} // namespace

PipelineRecipe splitRecipe() {
  return {"split", "Split the data",
          "Holds out examples for validation and testing. The parts never overlap, and stay the same in every run. "
          "Shuffling and augmenting stay with the part that is trained on.",
          "train validation test holdout stratify", prepareSplit};
}

} // namespace millrace
