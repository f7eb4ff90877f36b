#include "engine/core/text.h"
#include "engine/formats/file_kind.h"
#include "engine/formats/text_repair.h"
#include "engine/function/fingerprint.h"
#include "engine/io/block_reader.h"
#include "engine/kernels/support.h"
#include <unordered_set>

namespace millrace {

namespace {

constexpr std::int64_t wholeLine = -2;
constexpr std::int64_t lineNumber = -1;

/// Strings by their text and numbers by their bytes.
std::string_view keyAt(const Tensor& keys, std::int64_t index) {
  return keys.dtype() == DType::String
             ? keys.texts()[index]
             : std::string_view(keys.raw() + index * itemSize(keys.dtype()), itemSize(keys.dtype()));
}

struct TableData {
  TableData(Tensor allKeys, Tensor allValues) : keys(std::move(allKeys)), values(std::move(allValues)) {
    if (keys.rank() != 1 || keys.shape() != values.shape()) {
      invalid("keys and values must be vectors of one length, not of shapes {} and {}", keys.shape(), values.shape());
    }
    for (std::int64_t i = 0; i < keys.size(); ++i) {
      const std::int64_t first = rows.emplace(keyAt(keys, i), i).first->second;
      if (keyAt(values, first) != keyAt(values, i)) {
        fail(ErrorCode::FailedPrecondition, "the key {} occurs twice with different values",
             pythonValue(keys.row(i), Text::Kind::Str).repr());
      }
    }
  }

  Tensor keys;
  Tensor values;
  std::unordered_map<std::string_view, std::int64_t> rows;
};

struct LookupTable final : Object {
  std::string typeName() const override { return "LookupTable"; }

  std::shared_ptr<const TableData> data;
  Tensor fallback;
  std::int64_t unknownBuckets = 0;
};

Tensor constantArgument(Call& call, const char* name, std::optional<DType> dtype) {
  const Operand operand = dtype ? call.tensorOf(name, *dtype) : call.tensor(name);
  if (operand.constant() == nullptr) {
    unsupported("{} must be known before the pipeline runs", name);
  }
  return *operand.constant();
}

Value tableInitializer(const Tensor& keys, const Tensor& values) {
  return Value::record("TableInitializer", {{"keys", Operand(keys)}, {"values", Operand(values)}});
}

Tensor columnOfLines(const std::vector<std::string>& lines, std::int64_t index, DType dtype, Call& call) {
  std::vector<std::string> fields;
  for (const std::string& line : lines) {
    const auto parts = splitText(line, (call.text("delimiter") + '\t').front());
    if (index < wholeLine || index >= std::ssize(parts)) {
      invalid("line {} of {} has no column {}", fields.size() + 1, call.text("filename"), index);
    }
    fields.emplace_back(index == wholeLine    ? line
                        : index == lineNumber ? std::to_string(std::ssize(fields) + call.integer("value_index_offset"))
                                              : parts[index]);
  }
  const Operand column = Tensor::strings(fields);
  return *(dtype == DType::String ? column : invokeTensor("tf.strings.to_number", {column, dtype})).constant();
}

std::vector<std::string> tableLines(BlockReader& file, std::int64_t wanted) {
  std::vector<std::string> lines;
  while (std::ssize(lines) != wanted) {
    const std::int64_t start = file.position();
    const auto line = readLine(file);
    std::string text = replacedAll(line.value_or(""), "\r", "");
    if (!line || (text.empty() && file.position() - start == std::ssize(*line))) {
      break;
    }
    if (lines.emplace_back(std::move(text)).empty()) {
      invalid("line {} of {} is empty, which TensorFlow refuses", lines.size(), file.path());
    }
  }
  if (std::ssize(lines) < wanted) {
    invalid("vocab_size is {} but {} has {} lines", wanted, file.path(), lines.size());
  }
  if (lines.empty()) {
    fail(ErrorCode::OutOfRange, "{} is empty, so the table would hold no word; TensorFlow refuses it too", file.path());
  }
  return lines;
}

std::optional<Diagnostic> diagnoseTableFile(BlockReader& file) {
  file.require(2);
  std::optional<Diagnostic> fault = diagnoseLines(file.path(), file.available());
  // Unlike a reader, a table has no compression_type to set.
  if (fault && !fault->remedy.edits.empty()) {
    return Diagnostic{.kind = fault->kind, .text = file.path() + ' ' + describeUnknownData(file.available())};
  }
  return fault;
}

/// A vocabulary of word pieces may hold a word both with a space and without, so only the others count.
void warnOfTrailingSpaces(const Tensor& keys, const std::string& path) {
  std::unordered_set<std::string_view> all;
  std::vector<std::int64_t> rows;
  for (std::int64_t i = 0; keys.dtype() == DType::String && i < keys.size(); ++i) {
    const std::string_view key = keys.texts()[i];
    if (trimmed(key).empty() || !isAsciiSpace(key.back())) {
      continue;
    }
    if (all.empty()) {
      all.insert(keys.texts().begin(), keys.texts().end());
    }
    if (!all.contains(trimmed(key))) {
      rows.push_back(i);
    }
  }
  if (!rows.empty()) {
    Trace::current().environment().warn(
        {.kind = "trailing_spaces",
         .text = fmt::format("{} has trailing spaces after {} of its {} words, first {} in line {}; here and in "
                             "TensorFlow the word without them is not found, so remove them",
                             path, rows.size(), keys.size(), excerpt(keys.texts()[rows.front()]), rows.front() + 1)});
  }
}

Value readTableFile(Call& call) {
  Trace::current().notePath(call["filename"]);
  call.accept({"delimiter", "value_index_offset"});
  const std::string path = call.text("filename");
  BlockReader file(openFile(Trace::current().environment(), path), path);
  std::optional<Diagnostic> fault = diagnoseTableFile(file);
  try {
    const auto lines = tableLines(file, call.has("vocab_size") ? call.integer("vocab_size") : -1);
    const Tensor keys = columnOfLines(lines, call.integer("key_index"), call.dtype("key_dtype"), call);
    const Tensor values = columnOfLines(lines, call.integer("value_index"), call.dtype("value_dtype"), call);
    if (fault) {
      fault->text = "the table will miss words: " + fault->text;
      Trace::current().environment().warn(*fault);
    } else {
      warnOfTrailingSpaces(keys, path);
    }
    return tableInitializer(keys, values);
  } catch (Error& error) {
    if (fault) {
      error.message += "; " + fault->text;
      error.remedy = fault->remedy;
    }
    throw;
  }
}

std::shared_ptr<LookupTable> makeTable(Call& call) {
  const Value& initializer = call["initializer"];
  if (!initializer.isRecord("TableInitializer")) {
    initializer.failOnType("a table initializer");
  }
  auto table = std::make_shared<LookupTable>();
  table->data = std::make_shared<const TableData>(*toOperand(initializer.field("keys")).constant(),
                                                  *toOperand(initializer.field("values")).constant());
  return table;
}

Operand lookUpKeys(const LookupTable& table, const Operand& keys) {
  if (keys.dtype() != table.data->keys.dtype()) {
    invalid("the table's keys are {}, but it is asked for {} {}", table.data->keys.dtype(), keys.dtype(), keys.shape());
  }
  const Arguments contents{
      {Operand(table.data->keys), Operand(table.data->values), Operand(table.fallback), table.unknownBuckets}};
  const CallSettings settings("table", contents);
  Operand found = emit({keys}, {table.fallback.dtype(), keys.shape()},
                       [data = table.data, fallback = table.fallback](KernelCall& in) {
                         Tensor out = Tensor::filled(in[0].shape(), fallback);
                         for (std::int64_t i = 0; i < out.size(); ++i) {
                           if (const auto row = data->rows.find(keyAt(in[0], i)); row != data->rows.end()) {
                             out.copyFrom(i, data->values, row->second, 1);
                           }
                         }
                         return out;
                       });
  if (table.unknownBuckets == 0) {
    return found;
  }
  const Value bucket = invoke("tf.strings.to_hash_bucket_fast", {invoke("tf.as_string", {keys}), table.unknownBuckets});
  return invokeTensor(
      "tf.where", {invoke("tf.equal", {found, -1}), invoke("tf.add", {bucket, std::ssize(table.data->rows)}), found});
}

} // namespace

void registerLookup(Library& library) {
  library.addConstant("tf.lookup.TextFileIndex.WHOLE_LINE", wholeLine);
  library.addConstant("tf.lookup.TextFileIndex.LINE_NUMBER", lineNumber);
  library.add("tf.lookup.KeyValueTensorInitializer", "keys, values, key_dtype=None, value_dtype=None",
              "A table's contents, from two vectors.", [](Call& call) {
                return tableInitializer(constantArgument(call, "keys", call.optionalDtype("key_dtype")),
                                        constantArgument(call, "values", call.optionalDtype("value_dtype")));
              });
  library.add("tf.lookup.TextFileInitializer",
              "filename, key_dtype, key_index, value_dtype, value_index, vocab_size=None, delimiter='\\t', name=None, "
              "value_index_offset=0",
              "A table's contents, from the lines of a file.", readTableFile);
  library.add("tf.lookup.StaticHashTable", "initializer, default_value", "A table with a value for missing keys.",
              [](Call& call) -> Value {
                const auto table = makeTable(call);
                table->fallback = constantArgument(call, "default_value", table->data->values.dtype());
                return table;
              });
  library.add("tf.lookup.StaticVocabularyTable", "initializer, num_oov_buckets",
              "A table that hashes missing keys into further ids.", [](Call& call) -> Value {
                const auto table = makeTable(call);
                table->fallback = Tensor::scalar<std::int64_t>(-1);
                table->unknownBuckets = call.integer("num_oov_buckets");
                if (table->unknownBuckets < 1 || table->data->values.dtype() != DType::Int64) {
                  invalid("num_oov_buckets must be at least 1, and the values int64");
                }
                return table;
              });
  library.add("LookupTable.{lookup,__getitem__}", "self, keys, name=None", "The value of each key.", [](Call& call) {
    const auto& table = call.object<LookupTable>("self", "a table");
    return mapValues(
        call["keys"], [&](const Operand& keys) { return lookUpKeys(table, keys); }, table.data->keys.dtype());
  });
  library.add("LookupTable.size", "self", "The number of ids.", [](Call& call) -> Value {
    const auto& table = call.object<LookupTable>("self", "a table");
    return int64Operand(std::ssize(table.data->rows) + table.unknownBuckets);
  });
}

} // namespace millrace
