#pragma once

#include "engine/core/strings_builder.h"
#include "engine/io/block_reader.h"
#include <deque>

namespace millrace {

struct CsvDialect {
  CsvDialect(std::string_view fieldDelimiter, bool useQuotes, std::string_view naValue);

  char delimiter;
  bool quoting;
  std::string missing;
};

/// Splits one record into fields. They point into the record, or into this object when a quote was doubled.
class CsvFields {
public:
  void split(std::string_view record, const CsvDialect& dialect);
  const std::vector<std::string_view>& fields() const { return fields_; }
  bool pointsIntoRecord() const { return unescaped_.empty(); }

private:
  std::size_t splitQuoted(std::string_view record, std::size_t start, char delimiter);

  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
};

/// Turns records into typed columns. A default with no values makes its column required.
class CsvColumns {
public:
  CsvColumns(CsvDialect dialect, std::vector<Tensor> defaults, std::vector<std::int64_t> selected);

  /// Parses `record`, which lies in `owner`, into item `row` of each column. All rows share one owner.
  void parse(std::string_view record, const Buffer& owner, std::span<Tensor> columns, std::int64_t row,
             CsvFields& scratch) const;
  const CsvDialect& dialect() const { return dialect_; }
  const std::vector<Tensor>& defaults() const { return defaults_; }

private:
  [[noreturn]] void failOnFieldCount(std::string_view record, std::size_t found) const;

  CsvDialect dialect_;
  std::vector<Tensor> defaults_;
  std::vector<std::int64_t> selected_;
};

/// The next record, which may span lines inside quotes, or nothing at the end.
std::optional<std::string_view> readCsvRecord(BlockReader& reader, const CsvDialect& dialect);

/// Stores `text` as item `index` of a numeric tensor. False if it is not such a number.
bool parseNumberInto(std::string_view text, Tensor& tensor, std::int64_t index);

/// "; the fields look separated by ..." when `record` uses another common delimiter, else empty.
Hint otherDelimiterHint(std::string_view record, char delimiter);

/// A regular expression for the ways in which people and spreadsheets write that a number is missing.
constexpr std::string_view missingNumberPattern =
    R"((?i)\s*(|n/?a|n\.a\.|nan|null|none|missing|[-–—?.]+|\\N|#(n/a|nv|div/0!|value!|ref!|num!))\s*)";
bool meansMissingNumber(std::string_view field);

constexpr std::string_view utf8ByteOrderMark = "\xef\xbb\xbf";

} // namespace millrace
