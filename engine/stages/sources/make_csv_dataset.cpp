#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

using CsvRows = std::vector<std::vector<std::string>>;

CsvRows readFirstRows(Call& call, std::string_view path, std::int64_t count) {
  const CsvDialect dialect(call.text("field_delim"), call.flag("use_quote_delim"), call.text("na_value"));
  BlockReader file(openCompressed(Trace::current().environment(), path,
                                  call.has("compression_type") ? call.text("compression_type") : ""),
                   path);
  requireTextFile(file);
  if (file.require(utf8ByteOrderMark.size()) && file.available().starts_with(utf8ByteOrderMark)) {
    file.consume(utf8ByteOrderMark.size());
    Trace::current().environment().warn({.kind = "byte_order_mark",
                                         .text = file.path() +
                                                 " starts with a byte order mark, which TensorFlow reads as part "
                                                 "of the first column's name; save it as plain UTF-8",
                                         .remedy = Remedy::repairing(file.path(), TextRepair::Kind::PlainText)});
  }
  CsvRows rows;
  CsvFields fields;
  for (std::int64_t line = 0; std::ssize(rows) < count; ++line) {
    const auto record = readCsvRecord(file, dialect);
    if (!record) {
      break;
    }
    if (record->empty() && line > 0) {
      continue;
    }
    try {
      fields.split(*record, dialect);
      const Hint hint = otherDelimiterHint(*record, dialect.delimiter);
      if (rows.empty() ? fields.fields().size() == 1 && !hint.text.empty()
                       : fields.fields().size() != rows.front().size()) {
        failWithHint(ErrorCode::InvalidArgument,
                     fmt::format("this row has {} fields{}", fields.fields().size(),
                                 rows.empty() ? "" : fmt::format(" but the first has {}", rows.front().size())),
                     !rows.empty() && rows.front().size() == 1
                         ? Hint{"; if there is a title above the header, remove it"}
                         : hint);
      }
    } catch (Error& error) {
      error.origin = {intern(path), line, true};
      throw;
    }
    rows.emplace_back(fields.fields().begin(), fields.fields().end());
  }
  return rows;
}

std::vector<std::string> columnNames(Call& call, const Tensor& files) {
  std::vector<std::string> names;
  if (call.has("column_names")) {
    for (const Value& name : call["column_names"].items()) {
      names.push_back(name.toText());
    }
    return names;
  }
  if (!call.flag("header")) {
    invalid("without a header, column_names must be given");
  }
  for (const std::string_view path : files.texts()) {
    const CsvRows rows = readFirstRows(call, path, 1);
    if (rows.empty()) {
      invalid("{} is empty, so it has no header", path);
    }
    if (!names.empty() && names != rows.front()) {
      invalid("the header of {} differs from that of {}", path, files.texts().front());
    }
    names = rows.front();
  }
  return names;
}

std::int64_t columnNamed(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    invalid("there is no column {} among {}{}", excerpt(name), joined(names), suggestion(name, names));
  }
  return found - names.begin();
}

std::set<std::int64_t> selectedColumns(Call& call, const std::vector<std::string>& names) {
  std::set<std::int64_t> selected;
  if (!call.has("select_columns")) {
    for (std::int64_t i = 0; i < std::ssize(names); ++i) {
      selected.insert(i);
    }
    return selected;
  }
  for (const Value& column : call["select_columns"].items()) {
    const std::int64_t index = column.isNumber() ? column.toInteger() : columnNamed(names, column.toText());
    if (index < 0 || index >= std::ssize(names)) {
      refuseArgument("select_columns", fmt::format("names column {}, but there are {}", index, names.size()));
    }
    selected.insert(index);
  }
  return selected;
}

/// TensorFlow infers by Python's syntax for numbers, which has 1_000 and lacks 0x1F, and then reads by its own.
DType narrowestType(std::string field) {
  if (field.find_first_of("xX") != std::string::npos) {
    return DType::String;
  }
  const auto isDigit = [&](std::size_t at) { return at < field.size() && field[at] >= '0' && field[at] <= '9'; };
  for (std::size_t at = field.find('_'); at != std::string::npos; at = field.find('_', at)) {
    if (!isDigit(at - 1) || !isDigit(at + 1)) {
      return DType::String;
    }
    field.erase(at, 1);
  }
  if (const auto integer = parseInteger(field)) {
    return std::in_range<std::int32_t>(*integer) ? DType::Int32 : DType::Int64;
  }
  const auto number = parseDouble(field);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return !number || !(*number < infinity)               ? DType::String
         : *number <= std::numeric_limits<float>::max() ? DType::Float32
                                                        : DType::Float64;
}

/// TensorFlow takes these rows as they are, and so must a preview, but they are rarely what the author meant.
void warnOfSpreadsheetRows(const CsvRows& rows, std::int64_t headerRows, const std::string& missing,
                           std::string_view path) {
  const auto warn = [&](const std::string& text) {
    Trace::current().environment().warn({.kind = "odd_csv", .text = fmt::format("{}: {}", path, text)});
  };
  const auto data = std::span(rows).subspan(std::min(headerRows, std::ssize(rows)));
  for (const auto& row : data) {
    if (std::all_of(row.begin(), row.end(), [](const std::string& field) { return field.empty(); })) {
      warn("a row of nothing but separators becomes an element of default values");
    }
  }
  for (std::size_t column = 0; !rows.empty() && column < rows.front().size(); ++column) {
    const std::string& name = rows.front()[column];
    if (headerRows > 0 && (name.empty() || name != trimmed(name))) {
      warn(fmt::format("column {} is named {}; is there a title above the header, or a stray separator or space?",
                       column + 1, excerpt(name)));
    }
    const auto isWord = [&](const auto& row) {
      return !row[column].empty() && row[column] != missing && narrowestType(row[column]) == DType::String;
    };
    const auto word = std::find_if(data.begin(), data.end(), isWord);
    if (word != data.end() && 2 * std::count_if(data.begin(), data.end(), isWord) < std::ssize(data) &&
        std::any_of(data.begin(), data.end(), [&](const auto& row) { return parseDouble(row[column]).has_value(); })) {
      warn(fmt::format(
          "column {} mostly holds numbers, but {} makes it a string column; remove that row, or set na_value",
          column + 1, excerpt((*word)[column])));
    }
  }
}

Value inferDefaults(Call& call, const Tensor& files, const std::set<std::int64_t>& selected) {
  const std::int64_t skipped = call.flag("header") ? 1 : 0;
  std::int64_t wanted = call.has("num_rows_for_inference")
                            ? std::min(call.integer("num_rows_for_inference"), limits::scriptItems)
                            : limits::scriptItems;
  const std::string missing = call.text("na_value");
  std::map<std::int64_t, DType> types;
  for (std::int64_t i = 0; i < files.size() && wanted > 0; ++i) {
    const CsvRows rows = readFirstRows(call, files.texts()[i], wanted + skipped);
    warnOfSpreadsheetRows(rows, skipped, missing, files.texts()[i]);
    for (std::int64_t row = skipped; row < std::ssize(rows); ++row, --wanted) {
      for (const std::int64_t column : selected) {
        if (column >= std::ssize(rows[row])) {
          invalid("{} has {} columns, which is fewer than were named", files.texts()[i], rows[row].size());
        }
        if (const std::string& field = rows[row][column]; !field.empty() && field != missing) {
          types[column] = std::max(types[column], narrowestType(field));
        }
      }
    }
  }
  std::vector<Value> defaults;
  defaults.reserve(selected.size());
  for (const std::int64_t column : selected) {
    defaults.emplace_back(Operand(Tensor::zeros(types.contains(column) ? types[column] : DType::String, {1})));
  }
  return Value::list(std::move(defaults));
}

Value namingFunction(const std::vector<std::string>& names, const Value& label) {
  if (std::set(names.begin(), names.end()).size() != names.size()) {
    invalid("two columns have the same name among {}; if there is a title above the header, remove it", joined(names));
  }
  const std::int64_t labelIndex = label.isNone() ? -1 : columnNamed(names, label.toText());
  return Value::function([names, labelIndex](const Arguments& columns) {
    if (columns.positional.size() != names.size()) {
      invalid("there are {} columns but {} defaults", names.size(), columns.positional.size());
    }
    auto features = std::make_shared<Dict>();
    for (std::int64_t i = 0; i < std::ssize(names); ++i) {
      if (i != labelIndex) {
        features->set(names[i], columns.positional[i]);
      }
    }
    return labelIndex < 0 ? Value(features) : Value::tuple({features, columns.positional[labelIndex]});
  });
}

Value expandMakeCsv(Call& call) {
  const Operand files = matchingFiles(call["file_pattern"]);
  if (files.constant() == nullptr) {
    unsupported("make_csv_dataset cannot be used inside a function");
  }
  const std::vector<std::string> allNames = columnNames(call, *files.constant());
  const std::set<std::int64_t> selected = selectedColumns(call, allNames);
  std::vector<std::string> names;
  names.reserve(selected.size());
  for (const std::int64_t column : selected) {
    names.push_back(allNames[column]);
  }
  const Value defaults =
      call.has("column_defaults") ? call["column_defaults"] : inferDefaults(call, *files.constant(), selected);
  const Value open = Value::function([&](const Arguments& path) {
    const Value rows =
        addStage("csv", {path.positional[0], defaults, call["compression_type"], Value(), call["header"],
                         call["field_delim"], call["use_quote_delim"], call["na_value"],
                         call.has("select_columns") ? Value::list({selected.begin(), selected.end()}) : Value()});
    return call.flag("ignore_errors") ? addStage("ignore_errors", {rows}) : rows;
  });

  call.accept({"shuffle_buffer_size", "shuffle_seed", "num_rows_for_inference"});
  const auto shuffled = [&](const Value& dataset, const Value& size) {
    return call.flag("shuffle") ? addStage("shuffle", {dataset, size, call["shuffle_seed"]}) : dataset;
  };
  const Value reads = call.has("num_parallel_reads") ? call["num_parallel_reads"] : Value(1);
  Value dataset = shuffled(addStage("from_tensor_slices", {files}), unknownCardinality);
  dataset = shuffled(addStage("interleave", {dataset, open, reads, 1, reads, !call.flag("sloppy")}),
                     call["shuffle_buffer_size"]);
  if (!call.has("num_epochs") || call.integer("num_epochs") != 1) {
    dataset = addStage("repeat", {dataset, call["num_epochs"]});
  }
  dataset = addStage("map", {addStage("batch", {dataset, call["batch_size"], !call.has("num_epochs")}),
                             namingFunction(names, call["label_name"])});
  return addStage("prefetch",
                  {dataset, call.has("prefetch_buffer_size") ? call["prefetch_buffer_size"] : Value(autotune)});
}

} // namespace

StageDescriptor makeCsvDatasetStage() {
  using enum ParameterType;
  return {.op = "make_csv_dataset",
          .title = "CSV table",
          .category = StageCategory::Source,
          .help = "Batches of named columns from CSV files, with types inferred from the first rows.",
          .functionNames = "tf.data.experimental.make_csv_dataset tf.contrib.data.make_csv_dataset",
          .parameters = {{.name = "file_pattern",
                          .type = Files,
                          .help = "A pattern with * and ?, or a list of them.",
                          .initialText = R"("*.csv")"},
                         batchSizeParameter(),
                         {"column_names", Expression, "None", "Names to use instead of the header's."},
                         {"column_defaults", Expression, "None",
                          "A dtype or default for each selected column. None infers them."},
                         {"label_name", Text, "None", "The column to return apart, as the label."},
                         {"select_columns", Expression, "None", "The names or positions of the columns to keep."},
                         {"field_delim", Text, "','", "The character between fields."},
                         {"use_quote_delim", Flag, "True", "Let double quotes enclose a field."},
                         {"na_value", Text, "''", "Text that counts as an empty field."},
                         {"header", Flag, "True", "The first row of each file names the columns."},
                         {"num_epochs", Integer, "None", "Passes over the data. None repeats for ever."},
                         {"shuffle", Flag, "True", "Shuffle the files and the rows."},
                         {"shuffle_buffer_size", Integer, "10000", "Rows to choose among."},
                         {"shuffle_seed", Seed, "None", "Gives the same order on every run."},
                         {"prefetch_buffer_size", Tunable, "None", "Batches to hold ready."},
                         parallelReadsParameter(),
                         {"sloppy", Flag, "False", "Let rows of a quicker file come first."},
                         {"num_rows_for_inference", Integer, "100", "Rows to infer the types from."},
                         compressionParameter(),
                         {"ignore_errors", Flag, "False", "Drop rows that do not parse."},
                         {"encoding", Text, "'utf-8'", "Only UTF-8 is supported."}},
          .flow = {.count = Count::Makes,
                   .handling = Handling::Changes,
                   .order = Order::Shuffles,
                   .buffering = Buffering::Some,
                   .draws = true,
                   .canFail = true},
          .traits = {.takesName = false},
          .expand = expandMakeCsv};
}

} // namespace millrace
