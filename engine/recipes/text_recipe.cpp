#include "engine/recipes/recipe_draft.h"
#include "engine/runtime/op_names.h"
#include <re2/re2.h>
#include <unordered_map>

namespace millrace {

namespace {

/// Markup, and all but letters, digits and apostrophes.
constexpr const char* betweenWords = R"((<[^<>]*>|[^\pL\pN'])+)";

constexpr const char* tokenizingCode = R"python(    plain = tf.strings.regex_replace(tf.strings.lower({}), r"{}", " ")
    words = tf.strings.split(plain)
    ids = words.with_flat_values({}.lookup(words.flat_values))
    lengths = tf.clip_by_value(ids.row_lengths(), 1, {})
    padded = ids.to_tensor(shape=tf.stack([ids.nrows(), tf.reduce_max(lengths)]))
)python";

struct TextFacts {
  /// The commonest first.
  std::vector<std::pair<std::string, std::int64_t>> words;
  /// In words, sorted.
  std::vector<std::int64_t> lengths;
};

bool holdsText(const NamedPart& part) { return part.rank() == 0 && part.dtype() == DType::String && !part.isTarget; }

TextFacts studyTexts(const RecipeDraft& pipeline, const NamedPart& part) {
  static const RE2 between(betweenWords);
  TextFacts facts;
  std::unordered_map<std::string, std::int64_t> counts;
  pipeline.scan(pipeline.outputDataset(), 1'000'000, [&](const auto& leaves, const Origin&) {
    std::string text = asciiLower(leaves[part.leaf]->text());
    RE2::GlobalReplace(&text, between, " ");
    std::int64_t& length = facts.lengths.emplace_back();
    for (const std::string_view word : splitText(text, ' ')) {
      length += word.empty() ? 0 : 1;
      if (!word.empty() && isValidUtf8(word)) {
        ++counts[std::string(word)];
      }
    }
  });
  facts.words.assign(counts.begin(), counts.end());
  std::ranges::sort(facts.words, [](const auto& one, const auto& other) {
    return std::tie(other.second, one.first) < std::tie(one.second, other.first);
  });
  std::ranges::sort(facts.lengths);
  if (facts.words.empty()) {
    fail(ErrorCode::FailedPrecondition, "the texts hold no words");
  }
  return facts;
}

/// Each bucket gets about as many texts.
std::vector<std::string> boundariesFor(const TextFacts& facts, std::int64_t buckets, std::int64_t longest) {
  std::vector<std::string> boundaries;
  for (std::int64_t bucket = 1, last = 0; bucket < buckets; ++bucket) {
    const std::int64_t next = facts.lengths[(facts.lengths.size() - 1) * bucket / buckets] + 1;
    if (next > last && next <= std::min(longest, facts.lengths.back())) {
      boundaries.push_back(std::to_string(last = next));
    }
  }
  return boundaries;
}

void writeText(RecipeDraft& draft, const RecipeValues& values, const ExampleCode& example, const TextFacts& facts) {
  std::vector<std::string> vocabulary;
  std::int64_t known = 0;
  std::int64_t all = 0;
  for (const auto& [word, count] : facts.words) {
    all += count;
    if (std::ssize(vocabulary) < values("Vocabulary")) {
      vocabulary.push_back(word);
      known += count;
    }
  }
  const std::int64_t longest = values("Longest text");
  const std::vector<std::string> boundaries = boundariesFor(facts, values("Buckets"), longest);
  const std::string words = draft.freeName("WORDS");
  const std::string table = draft.freeName("WORD_IDS");
  const std::string tokenize = draft.freeName("tokenize");
  const std::string trim = draft.freeName("trim");
  const NamedPart* target = example.find(std::mem_fn(&NamedPart::isTarget));
  const std::string rest = target != nullptr ? ", " + target->code : "";
  const std::string body = fmt::format(tokenizingCode, example.find(holdsText)->code, betweenWords, table, longest);
  draft.define(
      example.function(tokenize, body, (boundaries.empty() ? "padded" : "padded, tf.cast(lengths, tf.int32)") + rest));
  if (!boundaries.empty()) {
    draft.define(fmt::format("def {0}(ids, lengths{1}):\n    return ids[:, : tf.reduce_max(lengths)]{1}", trim,
                             target != nullptr ? ", labels" : ""));
  }
  draft.define(
      fmt::format("# 0 pads, and 1 stands for any other word.\n{0} = {1}\n{2} = tf.lookup.StaticHashTable(\n"
                  "    tf.lookup.KeyValueTensorInitializer({0}, tf.range(2, len({0}) + 2, dtype=tf.int64)), 1)",
                  words, listOfTexts(vocabulary), table));
  draft.batch(boundaries.empty() ? values("Batch size") : 256, std::ssize(facts.lengths));
  const std::string before = draft.lastBeforeBatch(0);
  for (int output = 0; output < draft.outputCount(); ++output) {
    draft.appendMap(output, "tokenize", tokenize);
    if (!boundaries.empty()) {
      draft.append(output, "texts", ops::unbatch);
      draft.append(
          output, "buckets", "bucket_by_sequence_length",
          {{"element_length_func", fmt::format("lambda ids, length{}: length", target != nullptr ? ", label" : "")},
           {"bucket_boundaries", "[" + joined(boundaries) + "]"},
           {"bucket_batch_sizes", fmt::format("[{}] * {}", values("Batch size"), boundaries.size() + 1)}});
      draft.appendMap(output, "trim", trim);
    }
  }
  draft.prefetch();
  draft.previews = {{"Before", before}, {"After", draft.lastOf(0)}};
  const auto cut = facts.lengths.end() - std::ranges::upper_bound(facts.lengths, longest);
  draft.summary =
      fmt::format("{} words cover {:.0f}% of the text, so the model needs {} ids. {} of {} texts are cut short.{}",
                  formatQuantity(static_cast<double>(vocabulary.size())),
                  100 * static_cast<double>(known) / static_cast<double>(all), vocabulary.size() + 2, cut,
                  formatQuantity(static_cast<double>(facts.lengths.size())),
                  boundaries.empty() ? "" : " New buckets begin at " + joined(boundaries) + " words.");
}

RecipeForm prepareText(const RecipeDraft& pipeline) {
  const ExampleCode example(*pipeline.outputDataset(), {"texts", "labels"});
  const NamedPart* text = example.find(holdsText);
  const NamedPart* target = example.find(std::mem_fn(&NamedPart::isTarget));
  if (text == nullptr || std::ssize(example.parts) != (target != nullptr ? 2 : 1) ||
      (target != nullptr && target->dtype() == DType::String)) {
    fail(ErrorCode::FailedPrecondition,
         "it needs texts, alone or each with a number for its label, and the examples are {}",
         pipeline.outputDataset()->spec().toString());
  }
  const TextFacts facts = studyTexts(pipeline, *text);
  const auto longest = static_cast<double>(std::max<std::int64_t>(facts.lengths[facts.lengths.size() * 99 / 100], 1));
  RecipeValues values{
      {RecipeField::number("Vocabulary", std::min(static_cast<double>(facts.words.size()), 5000.0), 1, 50'000, "words"),
       RecipeField::number("Longest text", longest, 1, 1e6, "words")}};
  if (!givesBatches(*pipeline.outputDataset())) {
    values.fields.push_back(RecipeField::number("Buckets", 4, 1, 32));
  }
  offerBatchSize(pipeline, values);
  return {values, [=](RecipeDraft& draft, const RecipeValues& chosen) { writeText(draft, chosen, example, facts); }};
}

} // namespace

PipelineRecipe textRecipe() {
  return {
      "text", "Tokenize text",
      "Builds a vocabulary from the texts that are trained on, turns words into ids, and batches texts of like length.",
      "vocabulary words tokens bucket length pad nlp", prepareText};
}

} // namespace millrace
