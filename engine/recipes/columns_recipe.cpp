#include "engine/function/listing.h"
#include "engine/recipes/recipe_draft.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include "engine/script/outside_code.h"
#include <cmath>
#include <numeric>
#include <re2/re2.h>

namespace millrace {

namespace {

constexpr std::size_t mostCategories = 100;
constexpr int hashedCategories = 64;
constexpr const char* numberPattern = R"( *[-+]?(\d+\.?\d*|\.\d+) *)";

struct ColumnFacts {
  bool isText() const { return part.dtype() == DType::String; }
  bool holdsNumbers() const { return 2 * std::ssize(numbers) > rows - gaps; }
  bool hasClasses() const { return !isFloating(part.dtype()) && counts.size() <= mostCategories; }
  /// Python for the column as texts.
  std::string texts() const { return isText() ? part.code : "tf.strings.as_string(" + part.code + ")"; }
  /// Python for where it has gaps, read as numbers or not; empty if it can have none.
  std::string gapsAs(bool asNumbers) const {
    return !flag.empty() ? flag
           : !isText()   ? (gaps > 0 ? "tf.math.is_nan(" + part.code + ")" : "")
           : asNumbers   ? fmt::format("~tf.strings.regex_full_match({}, {})", part.code, pythonQuoted(numberPattern))
                         : "tf.strings.strip(" + part.code + ") == \"\"";
  }

  NamedPart part;
  /// The reader's column that marks what it filled in, as code and as a leaf.
  std::string flag;
  std::size_t flagLeaf = 0;
  std::int64_t rows = 0;
  std::int64_t gaps = 0;
  /// Sorted. These are of the rows that are trained on.
  std::vector<double> numbers;
  /// Of all outputs, up to a few thousand.
  std::map<std::string, std::int64_t> counts;
};

std::vector<ColumnFacts> studyColumns(const RecipeDraft& pipeline, const ExampleCode& example) {
  static const RE2 number(numberPattern);
  std::vector<ColumnFacts> columns;
  for (const int place : pipeline.outputDataset()->spec().structure.insertionOrder) {
    const NamedPart& part = example.parts[place];
    const NamedPart* flag = example.find(
        [&](const NamedPart& other) { return other.key == part.key + "_missing" && other.dtype() == DType::Bool; });
    if (!part.key.ends_with("_missing") || part.dtype() != DType::Bool) {
      columns.push_back({part, flag != nullptr ? flag->code : "", flag != nullptr ? flag->leaf : 0});
    }
  }
  for (int output = 0; output < pipeline.outputCount(); ++output) {
    pipeline.scan(pipeline.outputDataset(output), 200'000, [&](const auto& leaves, const Origin&) {
      for (ColumnFacts& column : columns) {
        const Tensor& value = *leaves[column.part.leaf];
        const bool isGap = (!column.flag.empty() && leaves[column.flagLeaf]->number() != 0) ||
                           (column.isText() ? trimmed(value.text()).empty() : std::isnan(value.number()));
        if (!isGap && !isFloating(value.dtype()) && column.counts.size() < 50 * mostCategories) {
          ++column.counts[column.isText()                ? std::string(value.text())
                          : value.dtype() == DType::Bool ? (value.number() != 0 ? "true" : "false")
                                                         : std::to_string(value.integer())];
        }
        column.rows += output == 0 ? 1 : 0;
        column.gaps += output == 0 && isGap ? 1 : 0;
        if (output == 0 && !isGap && (!column.isText() || RE2::FullMatch(std::string(value.text()), number))) {
          column.numbers.push_back(column.isText() ? parseDouble(trimmed(value.text())).value_or(0) : value.number());
        }
      }
    });
  }
  for (ColumnFacts& column : columns) {
    std::ranges::sort(column.numbers);
  }
  return columns;
}

void addColumnFields(const ColumnFacts& column, bool isLabel, RecipeValues& values) {
  const std::size_t first = values.fields.size();
  // A name or a running number would only let the model learn the rows by heart.
  const bool isName = !isFloating(column.part.dtype()) && column.rows > 20 &&
                      std::ranges::all_of(column.counts, [](const auto& entry) { return entry.second == 1; }) &&
                      (column.isText() ||
                       column.numbers.back() - column.numbers.front() < 2 * static_cast<double>(column.counts.size()));
  std::vector<std::string> uses = {"Number", "Lookup", "Hash", "Label", "Leave out"};
  std::erase_if(uses, [&](const std::string& use) {
    return use == "Number" ? !column.holdsNumbers()
                           : (use == "Lookup" || use == "Hash") && isFloating(column.part.dtype());
  });
  const std::string wanted = isLabel                 ? "Label"
                             : isName                ? "Leave out"
                             : column.holdsNumbers() ? "Number"
                             : column.hasClasses()   ? "Lookup"
                                                     : "Hash";
  values.fields.push_back(RecipeField::choice(
      "Use as", uses, std::min<std::size_t>(std::ranges::find(uses, wanted) - uses.begin(), uses.size() - 1)));
  if (column.holdsNumbers()) {
    values.fields.push_back(RecipeField::choice("Scaling", {"Mean 0, spread 1", "0 to 1", "Logarithm", "None"}));
  }
  if (column.holdsNumbers() && !column.gapsAs(true).empty()) {
    values.fields.push_back(
        RecipeField::choice("Missing values", {"Median, marked", "Median", "Zero", "Drop the row"}));
  }
  for (RecipeField& field : std::span(values.fields).subspan(first)) {
    field.row = column.part.key;
  }
}

/// The function's lines, as the columns are gone through.
struct ColumnWriter {
  std::string numbersOf(const ColumnFacts& column, const std::string& filling) const {
    const std::string gaps = column.gapsAs(true);
    if (column.isText()) {
      return fmt::format("tf.strings.to_number(tf.where({}, \"{}\", {}))", gaps, filling, column.part.code);
    }
    const std::string floats =
        column.part.dtype() == DType::Float32 ? column.part.code : "tf.cast(" + column.part.code + ", tf.float32)";
    return gaps.empty() ? floats : fmt::format("tf.where({}, {}, {})", gaps, filling, floats);
  }

  std::string table(const ColumnFacts& column, const std::vector<std::string>& keys, std::int64_t unknown) const {
    std::string stem = column.part.key;
    RE2::GlobalReplace(&stem, R"(\W+)", "_");
    std::string name = draft.freeName("table_of_" + asciiLower(stem));
    draft.define(fmt::format("{} = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(\n    {}, "
                             "tf.range({}, dtype=tf.int64)), {})",
                             name, listOfTexts(keys, "    "), keys.size(), unknown));
    return name + ".lookup(" + column.texts() + ")";
  }

  void addNumber(const ColumnFacts& column) {
    const std::vector<double>& numbers = column.numbers;
    const std::string missing = values.chosen("Missing values", column.part.key);
    const std::string plain = numbersOf(column, floatText(missing == "Zero" ? 0 : numbers[numbers.size() / 2]));
    const auto count = static_cast<double>(numbers.size());
    const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / count;
    const double spread =
        std::sqrt(std::accumulate(numbers.begin(), numbers.end(), 0.0,
                                  [&](double sum, double x) { return sum + ((x - mean) * (x - mean)); }) /
                  count);
    const auto scaled = [&](double start, double width) {
      return fmt::format("({} - {}) / {}", plain, floatText(start), floatText(width > 0 ? width : 1));
    };
    features.push_back(std::array{scaled(mean, spread), scaled(numbers.front(), numbers.back() - numbers.front()),
                                  fmt::format("tf.sign({0}) * tf.math.log1p(tf.abs({0}))", plain), plain}
                           .at(values("Scaling", column.part.key)));
    if (missing == "Median, marked") {
      features.push_back(fmt::format("tf.cast({}, tf.float32)", column.gapsAs(true)));
    } else if (missing == "Drop the row") {
      dropped.push_back(column.gapsAs(true));
    }
  }

  void addLookup(const ColumnFacts& column) {
    std::vector<std::string> keys;
    for (const auto& [key, count] : column.counts) {
      keys.push_back(key);
    }
    std::ranges::stable_sort(keys, std::greater(), [&](const std::string& key) { return column.counts.at(key); });
    keys.resize(std::min(keys.size(), mostCategories));
    categories.push_back(fmt::format("tf.one_hot({}, {})", table(column, keys, std::ssize(keys)), keys.size() + 1));
  }

  void addLabel(const ColumnFacts& column) {
    if (!label.empty()) {
      invalid("two columns are the label; choose one");
    }
    constexpr std::size_t mostNumberedClasses = 20;
    const bool isClass = column.holdsNumbers() ? !column.counts.empty() && column.counts.size() <= mostNumberedClasses
                                               : column.counts.size() < 50 * mostCategories;
    if (!isClass && !column.holdsNumbers()) {
      invalid("{} has too many different texts for a label", excerpt(column.part.key));
    }
    if (const std::string gaps = column.gapsAs(!isClass); !gaps.empty()) {
      dropped.push_back(gaps);
      draft.summary +=
          column.gaps > 0 ? fmt::format(" Rows that have no label are dropped: {} of those.", column.gaps) : "";
    }
    if (!isClass) {
      label = "    labels = " + numbersOf(column, "0.0") + "\n";
      draft.summary += " The label is a number to predict.";
      return;
    }
    std::vector<std::string> classes;
    for (const auto& [key, count] : column.counts) {
      classes.push_back(key);
    }
    std::ranges::stable_sort(classes, {}, [](const std::string& key) { return parseDouble(key).value_or(0); });
    label = fmt::format("    labels = {}\n    tf.debugging.assert_non_negative(labels, message=\"the class is new; add "
                        "it to its table\")\n",
                        table(column, classes, -1));
    const std::size_t count = classes.size();
    classes.resize(std::min<std::size_t>(count, 8));
    draft.summary += fmt::format(" The labels number {} classes from 0: {}{}.", count, joined(classes),
                                 count > classes.size() ? " and so on" : "");
  }

  RecipeDraft& draft;
  const RecipeValues& values;
  std::vector<std::string> features;
  std::vector<std::string> categories;
  std::vector<std::string> dropped;
  std::string label;
};

/// The reader's maps do the same to a batch as to a row, and TensorFlow calls them far less often there.
void batchEarlier(RecipeDraft& draft, int output) {
  const std::vector<std::string> chain = draft.chainOf(output);
  const auto batch = std::ranges::find(chain, draft.lastBeforeBatch(output)) + 1;
  for (auto id = batch - 1; batch != chain.end() && id != chain.begin() && isOp(*draft.datasetOf(*batch), ops::batch);
       --id) {
    const Dataset& stage = *draft.datasetOf(*id);
    if (isBlindToValues(stage)) {
      continue;
    }
    const bool isShared = std::ranges::count(wiresOf(draft.document), *id, &Wire::from) > 1;
    const Listing* listing = isOp(stage, ops::map) && !isShared ? stage.function("map_func").listing.get() : nullptr;
    if (listing == nullptr || !listing->refusal.empty() || listing->dependsOnShapes ||
        !std::ranges::all_of(termsOf(*listing),
                             [](const TermPtr& term) {
                               return !term->isWork() || term->is(Term::Kind::Item) ||
                                      (term->is(Term::Kind::Call) && (!term->spec || term->spec->shape.isScalar()) &&
                                       (term->function->isElementWise ||
                                        isAmong(term->function->names.front(), "tf.io.decode_csv tf.where")));
                             }) ||
        !std::ranges::all_of(leavesOf(listing->result), &Term::varies)) {
      break;
    }
    moveStageAfter(draft.document, *id, *batch);
    setArgument(draft.document, *id, "num_parallel_calls", "tf.data.AUTOTUNE");
  }
  draft.replan();
}

void writeColumns(RecipeDraft& draft, const RecipeValues& values, const ExampleCode& example,
                  const std::vector<ColumnFacts>& columns) {
  ColumnWriter writer{draft, values};
  for (const ColumnFacts& column : columns) {
    const std::string use = values.chosen("Use as", column.part.key);
    if (use == "Number") {
      writer.addNumber(column);
    } else if (use == "Lookup") {
      writer.addLookup(column);
    } else if (use == "Hash") {
      writer.categories.push_back(
          fmt::format("tf.one_hot(tf.strings.to_hash_bucket_fast({0}, {1}), {1})", column.texts(), hashedCategories));
    } else if (use == "Label") {
      writer.addLabel(column);
    }
  }
  std::string body;
  if (!writer.dropped.empty()) {
    body += fmt::format(
        "    is_kept = ~(({}))\n    row = {{name: tf.boolean_mask(column, is_kept) for name, column in row.items()}}\n",
        joined(writer.dropped, ") | ("));
  }
  if (!writer.features.empty()) {
    body += fmt::format("    numbers = [\n        {},\n    ]\n", joined(writer.features, ",\n        "));
    writer.categories.insert(writer.categories.begin(), "tf.stack(numbers, axis=1)");
  }
  if (writer.categories.empty()) {
    invalid("choose at least one column for the model to read");
  }
  body +=
      fmt::format("    features = [\n        {},\n    ]\n{}", joined(writer.categories, ",\n        "), writer.label);
  const std::string function = draft.freeName("encode");
  draft.define(example.function(
      function, body, writer.label.empty() ? "tf.concat(features, axis=1)" : "tf.concat(features, axis=1), labels"));
  draft.batch(values("Batch size"), columns.front().rows);
  for (int output = 0; output < draft.outputCount(); ++output) {
    batchEarlier(draft, output);
    const std::string id = draft.appendMap(output, "encode", function);
    if (!writer.dropped.empty() && values("Batch size") > 0) {
      draft.append(output, "refill", ops::rebatch, {{"batch_size", std::to_string(values("Batch size"))}});
    }
    draft.replan();
    if (output == 0) {
      draft.previews = {{"Before", draft.stage(id).inputs(0)}, {"After", id}};
      draft.summary = fmt::format("Each row becomes a vector of length {}, scaled by {} rows that are trained on.",
                                  draft.datasetOf(id)->spec().leaves[0].shape[1],
                                  formatQuantity(static_cast<double>(columns.front().rows))) +
                      draft.summary;
    }
  }
  draft.prefetch();
}

RecipeForm prepareColumns(const RecipeDraft& pipeline) {
  const ExampleCode example(*pipeline.outputDataset(), {"row"});
  if (!example.isDict || example.find([](const NamedPart& part) { return part.rank() != 0; }) != nullptr) {
    fail(ErrorCode::FailedPrecondition, "it needs rows with named columns, as from a CSV file, and the examples are {}",
         pipeline.outputDataset()->spec().toString());
  }
  const std::vector<ColumnFacts> columns = studyColumns(pipeline, example);
  const auto named = std::ranges::find_if(columns, [](const ColumnFacts& column) { return column.part.isTarget; });
  RecipeValues values;
  offerBatchSize(pipeline, values);
  for (const ColumnFacts& column : columns) {
    addColumnFields(column, &column == (named != columns.end() ? &*named : &columns.back()), values);
  }
  return {values,
          [=](RecipeDraft& draft, const RecipeValues& chosen) { writeColumns(draft, chosen, example, columns); }};
}

} // namespace

PipelineRecipe columnsRecipe() {
  return {"columns", "Edit columns",
          "Turns the columns of a table into features and a label. Split first, so that only the rows that are trained "
          "on decide the scaling.",
          "csv table tabular missing label scale normalize lookup hash one-hot", prepareColumns};
}

} // namespace millrace
