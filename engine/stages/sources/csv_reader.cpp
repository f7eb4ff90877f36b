#include "engine/formats/csv.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

CsvColumns csvColumnsOf(const Dataset& dataset) {
  return {{dataset.text("field_delim"), dataset.flag("use_quote_delim"), dataset.text("na_value")},
          dataset.tensors("record_defaults"),
          dataset.has("select_cols") ? dataset.tensor("select_cols").integers() : std::vector<std::int64_t>()};
}

class CsvIterator final : public ReaderIterator {
public:
  explicit CsvIterator(const IteratorContext& context) : ReaderIterator(context, true) {}

private:
  void startFile(BlockReader& file) override {
    requireTextFile(file);
    const bool hasHeader = dataset().flag("header");
    if (file.require(utf8ByteOrderMark.size()) && file.available().starts_with(utf8ByteOrderMark)) {
      file.consume(utf8ByteOrderMark.size());
      if (!hasHeader) {
        warn({.kind = "byte_order_mark",
              .text = file.path() +
                      " starts with a byte order mark, which TensorFlow reads as part of the first field; save it "
                      "as plain UTF-8",
              .remedy = Remedy::repairing(file.path(), TextRepair::Kind::PlainText)});
      }
    }
    if (hasHeader) {
      if (!readCsvRecord(file, columns_.dialect())) {
        invalid("{} is empty, so it has no header", file.path());
      }
      ++origin().record;
    }
  }

  bool read(BlockReader& file, Element& out) override {
    auto record = readCsvRecord(file, columns_.dialect());
    for (; record && record->empty() && columns_.defaults().size() > 1;
         record = readCsvRecord(file, columns_.dialect())) {
      warn({.kind = "blank_lines",
            .text = file.path() + " has blank lines, which TensorFlow refuses; remove them",
            .remedy = Remedy::repairing(file.path(), TextRepair::Kind::BlankLines)});
      ++origin().record;
    }
    if (!record) {
      return false;
    }
    out.rowOrigins.reset();
    out.components.clear();
    for (const Tensor& value : columns_.defaults()) {
      out.components.emplace_back(value.dtype(), Shape());
    }
    origin().record += std::exchange(extraLines_, std::count(record->begin(), record->end(), '\n'));
    columns_.parse(*record, file.owner(), out.components, 0, fields_);
    return true;
  }

  const CsvColumns columns_ = csvColumnsOf(dataset());
  CsvFields fields_;
  /// Inside the quoted fields of the record before.
  std::int64_t extraLines_ = 0;
};

/// TensorFlow takes whatever compares equal to a column type as that type, and so as a column with no default.
std::optional<DType> requiredColumnType(const Value& item) {
  if (item.get<DType>() != nullptr) {
    return *item.get<DType>();
  }
  const auto* array = item.as<Symbol>();
  const std::string name = item.typeName() == "str" ? item.toText() : item.typeName() == "function" ? item.repr() : "";
  constexpr std::array<std::pair<int, DType>, 5> numberedTypes = {
      {{1, DType::Float32}, {2, DType::Float64}, {3, DType::Int32}, {7, DType::String}, {9, DType::Int64}}};
  for (const auto& [number, dtype] : numberedTypes) {
    if ((name == "float" ? DType::Float32 : dtypeFromName(name)) == dtype) {
      return dtype;
    }
    if (item.isNumber()
            ? item.toNumber() == number
            : array != nullptr && array->isNumpy && array->shape.rank() > 0 && toOperand(item).dtype() == dtype) {
      Trace::current().environment().warn(
          {.kind = "odd_csv",
           .text = fmt::format("TensorFlow takes the default {} to mean a required column of {}; write it as a list of "
                               "one value to make it a default",
                               item.repr(), dtype)});
      return dtype;
    }
  }
  return std::nullopt;
}

ElementSpec defineCsv(StageCall& stage) {
  defineStringReader(stage);
  Call& call = stage.call();
  std::vector<Operand> defaults;
  std::vector<ElementSpec> columns;
  for (const Value& item : call.converting("record_defaults", [&] { return call["record_defaults"].items(); })) {
    const std::optional<DType> required = requiredColumnType(item);
    defaults.push_back(required ? Operand(Tensor(*required, {0})) : toOperand(item));
    columns.push_back(ElementSpec::single(defaults.back().dtype()));
  }
  if (defaults.empty()) {
    refuseArgument("record_defaults", "needs one entry per column");
  }
  stage.bind("record_defaults", defaults);
  if (call.has("select_cols")) {
    stage.bind("select_cols", {call.indices("select_cols")});
  } else if (call.has("exclude_cols")) {
    const auto excluded = call.integers("exclude_cols");
    std::vector<std::int64_t> kept;
    for (std::int64_t i = 0; kept.size() < defaults.size(); ++i) {
      if (std::count(excluded.begin(), excluded.end(), i) == 0) {
        kept.push_back(i);
      }
    }
    stage.bind("select_cols", {Tensor::vector(kept)});
  }
  return ElementSpec::tupleOf(columns);
}

} // namespace

StageDescriptor csvStage() {
  return {
      .op = "csv",
      .title = "CSV",
      .category = StageCategory::Source,
      .help = "The rows of CSV files, as tuples of typed fields.",
      .functionNames = "tf.data.experimental.CsvDataset tf.contrib.data.CsvDataset",
      .parameters = {filenamesParameter(R"("train.csv")"),
                     {.name = "record_defaults",
                      .type = ParameterType::Expression,
                      .help = "Per column, a dtype if it is required, or the value for empty fields.",
                      .initialText = "[tf.float32, tf.string]"},
                     compressionParameter(),
                     readBufferParameter(),
                     {"header", ParameterType::Flag, "False", "Skip the first row of each file."},
                     {"field_delim", ParameterType::Text, "','", "The character between fields."},
                     {"use_quote_delim", ParameterType::Flag, "True", "Let double quotes enclose a field."},
                     {"na_value", ParameterType::Text, "''", "Text that counts as an empty field."},
                     {"select_cols", ParameterType::Expression, "None",
                      "The positions of the columns to keep, ascending."},
                     {"exclude_cols", ParameterType::Expression, "None", "The positions of the columns to leave out."}},
      .flow = {.count = Count::Expands, .handling = Handling::Changes, .canFail = true},
      .rawOps = "CSVDataset CSVDatasetV2",
      .traits = {.isReader = true, .takesName = false},
      .expand = [](Call& call) { return expandReader(call, "csv"); },
      .define = defineCsv,
      .cardinality =
          [](const Dataset& dataset) {
            csvColumnsOf(dataset);
            return readerCardinality(dataset);
          },
      .iterate = iterateWith<CsvIterator>};
}

} // namespace millrace
