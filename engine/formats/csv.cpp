#include "engine/formats/csv.h"

#include "engine/core/text.h"
#include <bit>
#include <emmintrin.h>
#include <limits>
#include <re2/re2.h>

namespace millrace {

namespace {

template <class T, class Parsed>
bool storeNumber(const std::optional<Parsed>& value, Tensor& tensor, std::int64_t index) {
  if (!value) {
    return false;
  }
  if constexpr (std::is_integral_v<T>) {
    if (!std::in_range<T>(*value)) {
      return false;
    }
  }
  tensor.data<T>()[index] = static_cast<T>(*value);
  return true;
}

Hint badNumberHint(std::string_view field, const CsvDialect& dialect) {
  if (field.starts_with(utf8ByteOrderMark)) {
    return {"; the file starts with a byte order mark, so save it as plain UTF-8"};
  }
  if (Hint hint = otherDelimiterHint(field, dialect.delimiter);
      !hint.text.empty() && !parseDouble(replacedAll(field, ",", ""))) {
    return hint;
  }
  if (parseDouble(field)) {
    return {"; read the column as a float, or as a wider type"};
  }
  if (parseDouble(replacedAll(field, ",", ""))) {
    return {"; save numbers with a decimal point and no thousands separators"};
  }
  if (meansMissingNumber(field) || field.starts_with('#')) {
    if (!dialect.missing.empty()) {
      return {fmt::format("; na_value takes one spelling, and is {} already, so read the column as a string and "
                          "replace both in a map, before tf.strings.to_number",
                          excerpt(dialect.missing))};
    }
    return {
        fmt::format("; if that means a missing value, give the column a default and set na_value={}", excerpt(field))};
  }
  return {field.find_first_of("0123456789") == std::string_view::npos
              ? "; if this line is a header, a title or a total, skip it; otherwise check the order of record_defaults"
              : "; read the column as a string and clean it in a map"};
}

/// Finds the delimiters 16 bytes at a time, which spares a mispredicted branch for each field. Gives where the rest
/// starts.
std::size_t splitPlainBlocks(std::string_view record, char delimiter, std::vector<std::string_view>& fields) {
  std::size_t start = 0;
  for (std::size_t block = 0; block + sizeof(__m128i) <= record.size(); block += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(record.data() + block));
    for (auto found = static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter))));
         found != 0; found &= found - 1) {
      const std::size_t end = block + std::countr_zero(found);
      fields.emplace_back(record.data() + start, end - start);
      start = end + 1;
    }
  }
  return start;
}

} // namespace

CsvDialect::CsvDialect(std::string_view fieldDelimiter, bool useQuotes, std::string_view naValue)
    : delimiter(fieldDelimiter.empty() ? ',' : fieldDelimiter.front()), quoting(useQuotes), missing(naValue) {
  if (fieldDelimiter.size() != 1) {
    refuseArgument("field_delim", fmt::format("must be one character, not {}", excerpt(fieldDelimiter)));
  }
}

void CsvFields::split(std::string_view record, const CsvDialect& dialect) {
  fields_.clear();
  if (!unescaped_.empty()) {
    unescaped_.clear();
  }
  const char delimiter = dialect.delimiter;
  const bool hasQuotes = dialect.quoting && record.find('"') != std::string_view::npos;
  const bool isPlain = !hasQuotes && record.size() < limits::csvColumns;
  for (std::size_t start = isPlain ? splitPlainBlocks(record, delimiter, fields_) : 0; start <= record.size();) {
    if (fields_.size() == limits::csvColumns) {
      invalid("the record is past the limit of {} columns", limits::csvColumns);
    }
    if (hasQuotes && start < record.size() && record[start] == '"') {
      start = splitQuoted(record, start + 1, delimiter);
      continue;
    }
    std::size_t end = start;
    while (end < record.size() && record[end] != delimiter) {
      ++end;
    }
    fields_.emplace_back(record.data() + start, end - start);
    if (hasQuotes && fields_.back().find('"') != std::string_view::npos) {
      failWithHint(
          ErrorCode::InvalidArgument,
          fmt::format("column {} has a quote inside an unquoted field: {}", fields_.size(), excerpt(fields_.back())),
          otherDelimiterHint(record, delimiter));
    }
    start = end + 1;
  }
}

std::size_t CsvFields::splitQuoted(std::string_view record, std::size_t start, char delimiter) {
  std::size_t end = record.find('"', start);
  bool doubled = false;
  while (end != std::string_view::npos && record.substr(end + 1).starts_with('"')) {
    doubled = true;
    end = record.find('"', end + 2);
  }
  if (end == std::string_view::npos) {
    invalid("column {} opens a quote that is never closed; if quoted fields span lines, read the file with CsvDataset",
            fields_.size() + 1);
  }
  if (end + 1 < record.size() && record[end + 1] != delimiter) {
    failWithHint(ErrorCode::InvalidArgument,
                 fmt::format("column {} has text after its closing quote", fields_.size() + 1),
                 otherDelimiterHint(record, delimiter));
  }
  const std::string_view text = record.substr(start, end - start);
  fields_.push_back(doubled ? std::string_view(unescaped_.emplace_back(replacedAll(text, "\"\"", "\""))) : text);
  return end + 2;
}

CsvColumns::CsvColumns(CsvDialect dialect, std::vector<Tensor> defaults, std::vector<std::int64_t> selected)
    : dialect_(std::move(dialect)), defaults_(std::move(defaults)), selected_(std::move(selected)) {
  if (!selected_.empty() && selected_.size() != defaults_.size()) {
    refuseArgument("select_cols",
                   fmt::format("has {} entries but record_defaults has {}", selected_.size(), defaults_.size()));
  }
  if (!selected_.empty() && (selected_.front() < 0 || std::adjacent_find(selected_.begin(), selected_.end(),
                                                                         std::greater_equal<>()) != selected_.end())) {
    refuseArgument("select_cols", "must be strictly increasing and not negative");
  }
  if (!selected_.empty() && selected_.back() >= limits::csvColumns) {
    refuseArgument("select_cols", fmt::format("is past the limit of {} columns", limits::csvColumns));
  }
  for (const Tensor& value : defaults_) {
    if (value.size() > 1) {
      invalid("each of record_defaults must hold at most one value, not {}", value.describe());
    }
  }
}

void CsvColumns::failOnFieldCount(std::string_view record, std::size_t found) const {
  const std::int64_t expected = selected_.empty() ? std::ssize(defaults_) : selected_.back() + 1;
  const bool splitsAtSemicolons = expected > 1 && std::ranges::count(record, ';') == expected - 1;
  Hint hint = found == 1 || splitsAtSemicolons ? otherDelimiterHint(record, dialect_.delimiter) : Hint();
  if (hint.text.empty() && found == 1) {
    hint.text = trimmed(record).empty() ? "; the line is empty" : "; if this is a title above the header, skip it";
  } else if (hint.text.empty()) {
    hint.text = std::cmp_less(found, expected) ? "; record_defaults needs one entry per column"
                : record.ends_with(dialect_.delimiter)
                    ? "; the line ends with a separator, so choose the columns with select_cols"
                    : "; choose the columns with select_cols, or quote the field that holds a separator";
  }
  failWithHint(ErrorCode::InvalidArgument,
               fmt::format("expected {} fields but found {} in {}", expected, found, excerpt(record)), hint);
}

void CsvColumns::parse(std::string_view record, const Buffer& owner, std::span<Tensor> columns, std::int64_t row,
                       CsvFields& scratch) const {
  scratch.split(record, dialect_);
  const auto& fields = scratch.fields();
  if (selected_.empty() ? fields.size() != defaults_.size() : std::ssize(fields) <= selected_.back()) {
    failOnFieldCount(record, fields.size());
  }
  for (std::size_t i = 0; i < defaults_.size(); ++i) {
    const std::size_t position = selected_.empty() ? i : selected_[i];
    const std::string_view field = fields[position];
    Tensor& column = columns[i];
    if (field.empty() || field == dialect_.missing) {
      if (defaults_[i].size() == 0) {
        invalid("column {} is required but is empty in {}; give it a default in record_defaults, or skip the line if "
                "it holds no data",
                position + 1, excerpt(record));
      }
      column.copyFrom(row, defaults_[i], 0, 1);
    } else if (column.dtype() != DType::String) {
      if (!parseNumberInto(field, column, row)) {
        failWithHint(ErrorCode::InvalidArgument,
                     fmt::format("column {} is not a valid {}: {}", position + 1, column.dtype(), excerpt(field)),
                     badNumberHint(field, dialect_));
      }
    } else if (scratch.pointsIntoRecord()) {
      column.data<std::string_view>()[row] = field;
    } else {
      column.copyFrom(row, Tensor::string(field), 0, 1);
    }
  }
  if (row == 0) {
    for (Tensor& column : columns) {
      if (column.dtype() == DType::String) {
        column.keep(owner);
      }
    }
  }
}

std::optional<std::string_view> readCsvRecord(BlockReader& reader, const CsvDialect& dialect) {
  bool quoted = false;
  bool mayOpenQuote = dialect.quoting;
  std::size_t end = 0;
  const auto readMore = [&] {
    if (end >= limits::csvRecordBytes) {
      fail(ErrorCode::ResourceExhausted, "{}: the CSV record at byte {} is past the limit of {}{}", reader.path(),
           reader.position(), formatBytes(limits::csvRecordBytes), quoted ? "; a quote in it is never closed" : "");
    }
    return reader.readMore();
  };
  for (; end < reader.available().size() || readMore(); ++end) {
    const char c = reader.available()[end];
    if (c == '"' && (quoted || mayOpenQuote)) {
      quoted = !quoted;
      mayOpenQuote = true;
    } else if (!quoted && (c == '\n' || c == '\r')) {
      break;
    } else {
      mayOpenQuote = dialect.quoting && c == dialect.delimiter;
    }
  }
  if (reader.available().empty()) {
    return std::nullopt;
  }
  const bool crLf = reader.available().substr(end).starts_with('\r') && reader.require(end + 2) &&
                    reader.available()[end + 1] == '\n';
  const std::string_view record = reader.available().substr(0, end);
  reader.consume(std::min(reader.available().size(), end + (crLf ? 2 : 1)));
  return record;
}

bool meansMissingNumber(std::string_view field) {
  static const RE2 pattern{std::string(missingNumberPattern)};
  return RE2::FullMatch(std::string(field), pattern);
}

bool parseNumberInto(std::string_view text, Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::Float32) {
    return storeNumber<float>(parseFloat(text), tensor, index);
  }
  if (tensor.dtype() == DType::Float64) {
    return storeNumber<double>(parseDouble(text), tensor, index);
  }
  return visitDType(IntegerTypes{}, tensor.dtype(),
                    [&]<class T>(T) { return storeNumber<T>(parseInteger(text), tensor, index); });
}

Hint otherDelimiterHint(std::string_view record, char delimiter) {
  for (const char other : {';', '\t', '|', ','}) {
    if (other != delimiter && record.find(other) != std::string_view::npos &&
        (other != ',' || record.find(',') != record.rfind(','))) {
      const std::string source = pythonQuoted(std::string(1, other));
      return {fmt::format("; the fields look separated by {0}, so set field_delim={0}", source),
              Remedy::settingArgument("field_delim", source)};
    }
  }
  return {};
}

} // namespace millrace
