#include "engine/import/table_sample.h"

#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/formats/file_kind.h"
#include <fstream>
#include <map>
#include <re2/re2.h>

namespace millrace {

namespace {

bool isFilled(const std::string& field) { return !trimmed(field).empty(); }
std::size_t filledFields(const CsvRow& row) { return std::ranges::count_if(row, isFilled); }

std::string_view labelOfRow(const CsvRow& row) {
  const auto first = std::ranges::find_if(row, isFilled);
  return first == row.end() ? std::string_view() : trimmed(*first);
}

CsvRow splitRow(std::string_view record, const CsvDialect& dialect) {
  try {
    CsvFields fields;
    fields.split(record, dialect);
    return {fields.fields().begin(), fields.fields().end()};
  } catch (const Error&) {
    // Under the wrong delimiter, quotes look misplaced.
    return {std::string(record)};
  }
}

/// The rows after `position`, or as many of the last ones as may be totals.
std::vector<CsvRow> lastRowsOf(const std::string& file, std::int64_t position, const CsvDialect& dialect) {
  constexpr std::int64_t tailBytes = 1 << 16;
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(std::max(position, fileSize(Environment(), file) - tailBytes));
  std::vector<CsvRow> rows;
  for (std::string line; std::getline(stream, line);) {
    rows.push_back(splitRow(replacedAll(line, "\r", ""), dialect));
  }
  return rows;
}

/// Takes the totals off the end of `last`, which may be the sample's rows. A label that other rows have too is data.
void takeTotals(TableSample& sample, std::vector<CsvRow>& last) {
  static const RE2 total(R"((?i)(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean) ?:?)");
  static const RE2 digit(R"(\d)");
  const auto hasDigit = [](const std::string& field) { return RE2::PartialMatch(field, digit); };
  while (!last.empty() && sample.rows.size() > 2) {
    const std::string label(labelOfRow(last.back()));
    const auto sharesLabel = [&](const CsvRow& row) { return &row != &last.back() && labelOfRow(row) == label; };
    if (!RE2::FullMatch(label, total) || std::ranges::any_of(sample.rows, sharesLabel) ||
        (filledFields(last.back()) == sample.width && std::ranges::none_of(last.back(), hasDigit))) {
      return;
    }
    sample.totalLabels.push_back(label);
    last.pop_back();
  }
}

} // namespace

TableSample sampleTable(const std::string& file, char delimiter, std::int64_t bytes) {
  constexpr std::size_t fewestRows = 100;
  const Environment here;
  BlockReader start(openFile(here, file), file, 4096);
  start.require(2);
  TableSample sample{delimiter,
                     sniffCompression(start.available()) == Compression::Gzip ? Compression::Gzip : Compression::None};
  BlockReader reader(decompressing(openFile(here, file), sample.compression, file), file);
  reader.require(utf8ByteOrderMark.size());
  if (const Hint diagnosis = diagnoseNonText(reader.available()); !diagnosis.text.empty()) {
    invalid("{} {}", file, diagnosis.remedy.exists() ? describeUnknownData(reader.available()) : diagnosis.text);
  }
  sample.hasOddLines = reader.available().find('\r') < reader.available().size() - 1 &&
                       reader.available().find('\n') == std::string_view::npos;
  reader.skip(reader.available().starts_with(utf8ByteOrderMark) ? std::ssize(utf8ByteOrderMark) : 0);
  const CsvDialect dialect(std::string(1, delimiter), true, "");
  std::map<std::size_t, std::size_t> widths;
  for (std::optional<std::string_view> record;
       (reader.position() < bytes || sample.rows.size() < fewestRows) && (record = readCsvRecord(reader, dialect));) {
    sample.hasOddLines = sample.hasOddLines || record->find('\n') != std::string_view::npos;
    const CsvRow& row = sample.rows.emplace_back(splitRow(*record, dialect));
    widths[row.size()] += filledFields(row) > 0 ? 1 : 0;
  }
  for (const auto& [width, count] : widths) {
    if (count >= sample.regularRows) {
      std::tie(sample.width, sample.regularRows) = std::pair(width, count);
    }
  }
  const auto isTitle = [&](const CsvRow& row) {
    return row.size() != sample.width || filledFields(row) == 0 ||
           (sample.width > 2 && filledFields(row) == 1 && !row.front().empty());
  };
  sample.titleLines = std::ranges::find_if_not(sample.rows, isTitle) - sample.rows.begin();
  sample.rows.erase(sample.rows.begin(), sample.rows.begin() + static_cast<std::ptrdiff_t>(sample.titleLines));

  const bool isWhole = !reader.require(1);
  std::vector<CsvRow> last = isWhole || sample.compression != Compression::None
                                 ? std::vector<CsvRow>()
                                 : lastRowsOf(file, reader.position(), dialect);
  const auto isEmpty = [](const CsvRow& row) { return filledFields(row) == 0; };
  sample.hasEmptyRows = std::erase_if(sample.rows, isEmpty) > 0;
  // The first of the last rows may be only the end of a line.
  sample.hasEmptyRows = sample.hasEmptyRows || (!sample.hasOddLines && !last.empty() && isEmpty(last.back()));
  std::erase_if(last, isEmpty);
  takeTotals(sample, isWhole ? sample.rows : last);
  return sample;
}

char findDelimiter(const std::string& file) {
  constexpr std::int64_t bytes = 1 << 18;
  // A comma comes last, since it is also what decimals and prose contain.
  TableSample best = sampleTable(file, ',', bytes);
  for (const char delimiter : {'|', ';', '\t'}) {
    if (TableSample other = sampleTable(file, delimiter, bytes);
        other.width > 1 && (best.width == 1 || other.regularRows >= best.regularRows)) {
      best = std::move(other);
    }
  }
  if (best.rows.empty()) {
    invalid("{} has no rows", file);
  }
  return best.delimiter;
}

} // namespace millrace
