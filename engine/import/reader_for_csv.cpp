#include "engine/core/text.h"
#include "engine/formats/compression.h"
#include "engine/formats/csv.h"
#include "engine/import/reader_kinds.h"
#include <map>
#include <re2/re2.h>

namespace millrace {

namespace {

constexpr std::size_t sampledRows = 5000;

using CsvRow = std::vector<std::string>;

struct CsvSample {
  char delimiter = ',';
  Compression compression = Compression::None;
  /// Above the header, or above the first row.
  std::size_t titleLines = 0;
  bool hasEmptyRows = false;
  std::size_t width = 0;
  /// Without the title and the empty rows.
  std::vector<CsvRow> rows;
  /// How many of them have `width` fields.
  std::size_t regularRows = 0;
};

std::size_t filledFields(const CsvRow& row) {
  return std::ranges::count_if(row, [](const std::string& field) { return !trimmed(field).empty(); });
}

CsvSample sampleCsv(const std::string& file, char delimiter) {
  const Environment here;
  BlockReader start(openFile(here, file), file, 4096);
  start.require(2);
  if (start.available().starts_with("\xff\xfe") || start.available().starts_with("\xfe\xff")) {
    invalid("{} is UTF-16, which TensorFlow cannot read; save it as UTF-8", file);
  }
  CsvSample sample{delimiter,
                   sniffCompression(start.available()) == Compression::Gzip ? Compression::Gzip : Compression::None};
  BlockReader reader(decompressing(openFile(here, file), sample.compression, file), file);
  reader.skip(reader.require(3) && reader.available().starts_with(utf8ByteOrderMark) ? 3 : 0);
  const CsvDialect dialect(std::string(1, delimiter), true, "");
  CsvFields fields;
  std::map<std::size_t, std::size_t> widths;
  for (std::optional<std::string_view> record;
       sample.rows.size() < sampledRows && (record = readCsvRecord(reader, dialect));) {
    try {
      fields.split(*record, dialect);
      sample.rows.emplace_back(fields.fields().begin(), fields.fields().end());
    } catch (const Error&) {
      // Under the wrong delimiter, quotes look misplaced.
      sample.rows.push_back({std::string(*record)});
    }
    widths[sample.rows.back().size()] += filledFields(sample.rows.back()) > 0 ? 1 : 0;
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
  sample.hasEmptyRows = std::erase_if(sample.rows, [](const CsvRow& row) { return filledFields(row) == 0; }) > 0;
  return sample;
}

CsvSample sampleWithBestDelimiter(const std::string& file) {
  // A comma comes last, since it is also what decimals and prose contain.
  CsvSample best = sampleCsv(file, ',');
  for (const char delimiter : {'|', ';', '\t'}) {
    if (CsvSample other = sampleCsv(file, delimiter);
        other.width > 1 && (best.width == 1 || other.regularRows >= best.regularRows)) {
      best = std::move(other);
    }
  }
  if (best.rows.empty()) {
    invalid("{} has no rows", file);
  }
  return best;
}

enum class ColumnKind : std::uint8_t { Integer, Float, DecimalComma, Text };

ColumnKind kindOfField(const std::string& field, char delimiter) {
  static const RE2 code(R"(0\d+)");
  static const RE2 decimalComma(R"([-+]?\d+,\d+)");
  return RE2::FullMatch(field, code)                               ? ColumnKind::Text
         : parseInteger(field)                                     ? ColumnKind::Integer
         : parseFloat(field)                                       ? ColumnKind::Float
         : delimiter != ',' && RE2::FullMatch(field, decimalComma) ? ColumnKind::DecimalComma
                                                                   : ColumnKind::Text;
}

struct CsvColumn {
  std::string name;
  ColumnKind kind = ColumnKind::Integer;
  bool hasGaps = false;
  /// Every comma is followed by three digits, so it may separate thousands.
  bool isAmbiguous = true;
};

std::string commonestMissingMarker(const CsvSample& sample) {
  std::map<std::string, int> counts = {{"", 0}, {"NA", 0}, {"N/A", 0}, {"null", 0}, {"NULL", 0}, {"?", 0}};
  for (const CsvRow& row : sample.rows) {
    for (const std::string& field : row) {
      if (const auto found = counts.find(field); found != counts.end() && !field.empty()) {
        ++found->second;
      }
    }
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<CsvColumn> inferColumns(const CsvSample& sample, std::size_t firstRow, const std::string& missing) {
  std::vector<CsvColumn> columns(sample.width);
  for (std::size_t row = firstRow; row < sample.rows.size(); ++row) {
    for (std::size_t i = 0; i < sample.width && sample.rows[row].size() == sample.width; ++i) {
      const std::string& field = sample.rows[row][i];
      const bool isGap = field.empty() || field == missing;
      const ColumnKind kind = isGap ? ColumnKind::Integer : kindOfField(field, sample.delimiter);
      columns[i].hasGaps = columns[i].hasGaps || isGap;
      columns[i].kind = std::max(columns[i].kind, kind);
      columns[i].isAmbiguous =
          columns[i].isAmbiguous && (kind != ColumnKind::DecimalComma || field.size() - field.find(',') == 4);
    }
  }
  return columns;
}

bool startsWithHeader(const CsvSample& sample, const std::vector<CsvColumn>& below, const std::string& missing) {
  bool hasNumbers = false;
  bool recurs = false;
  for (std::size_t i = 0; i < sample.width; ++i) {
    const std::string& first = sample.rows.front()[i];
    if (below[i].kind != ColumnKind::Text && !first.empty() && first != missing &&
        kindOfField(first, sample.delimiter) == ColumnKind::Text) {
      return true;
    }
    hasNumbers = hasNumbers || below[i].kind != ColumnKind::Text;
    recurs = recurs || std::any_of(sample.rows.begin() + 1, sample.rows.end(),
                                   [&](const CsvRow& row) { return row.size() > i && row[i] == first; });
  }
  return !hasNumbers && !recurs;
}

std::string recordDefaults(const std::vector<CsvColumn>& columns, bool asDTypes) {
  std::vector<std::string> defaults;
  for (const CsvColumn& column : columns) {
    const std::string dtype = column.kind == ColumnKind::Integer ? "tf.int64" : "tf.float32";
    defaults.push_back(column.kind >= ColumnKind::DecimalComma ? R"("")"
                       : column.hasGaps                        ? R"(float("nan"))"
                       : asDTypes                              ? dtype
                                                               : "tf.constant([], " + dtype + ")");
  }
  return "[" + joined(defaults) + "]";
}

std::string namingFunction(const std::vector<CsvColumn>& columns, ReaderProposal& proposal) {
  std::string names;
  std::string conversions;
  for (const CsvColumn& column : columns) {
    names += "        " + pythonQuoted(column.name) + ",\n";
    if (column.kind == ColumnKind::DecimalComma && column.isAmbiguous) {
      proposal.summary +=
          fmt::format(" {} stays text, since its commas could mark decimals or thousands.", excerpt(column.name));
    } else if (column.kind == ColumnKind::DecimalComma) {
      conversions += fmt::format("    text = tf.strings.regex_replace(row[{0}], \",\", \".\")\n    row[{0}] = "
                                 "tf.strings.to_number(tf.strings.regex_replace(text, \"^$\", \"nan\"))\n",
                                 pythonQuoted(column.name));
    }
  }
  return "def name_columns(*fields):\n    names = [\n" + names + "    ]\n    row = dict(zip(names, fields))\n" +
         conversions + "    return row";
}

} // namespace

void proposeCsvReader(const std::vector<std::string>& files, ReaderProposal& proposal) {
  const CsvSample sample = sampleWithBestDelimiter(files.front());
  const std::string missing = commonestMissingMarker(sample);
  const bool hasHeader = startsWithHeader(sample, inferColumns(sample, 1, missing), missing);
  std::vector<CsvColumn> columns = inferColumns(sample, hasHeader ? 1 : 0, missing);
  std::set<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].name = hasHeader ? trimmed(sample.rows.front()[i]) : "";
    while (columns[i].name.empty() || !names.insert(columns[i].name).second) {
      columns[i].name += fmt::format("{}_{}", columns[i].name.empty() ? "column" : "", i + 1);
    }
  }
  for (const std::string& file : spreadSample(files, hasHeader ? 8 : 0)) {
    const CsvSample other = sampleCsv(file, sample.delimiter);
    if (!other.rows.empty() && other.rows.front() != sample.rows.front()) {
      invalid("{} and {} have different headers; add them separately", files.front(), file);
    }
  }
  const std::string delimiter = pythonQuoted(std::string(1, sample.delimiter));
  const std::string compression =
      sample.compression == Compression::None ? "" : pythonQuoted(compressionName(sample.compression));
  proposal.summary +=
      fmt::format(" {} columns, separated by {}, {} a header; the types are those of the first {} rows.",
                  columns.size(), delimiter, hasHeader ? "with" : "without", sample.rows.size() - (hasHeader ? 1 : 0));

  if (sample.titleLines == 0 && !sample.hasEmptyRows) {
    proposal.addStage("read", "csv",
                      {{"record_defaults", recordDefaults(columns, true)},
                       {"compression_type", compression},
                       {"header", hasHeader ? "True" : ""},
                       {"field_delim", sample.delimiter == ',' ? "" : delimiter},
                       {"na_value", missing.empty() ? "" : pythonQuoted(missing)}});
  } else {
    // CsvDataset can skip neither a title nor empty rows.
    proposal.summary += " Lines above the table, and empty rows, are skipped.";
    proposal.addStage(
        "read", "flat_map",
        {{"map_func",
          fmt::format("def read(path):\n    lines = tf.data.TextLineDataset(path{}).skip({})\n    return "
                      "lines.filter(lambda line: ~tf.strings.regex_full_match(line, {}))",
                      compression.empty() ? "" : ", " + compression, sample.titleLines + (hasHeader ? 1 : 0),
                      pythonQuoted(fmt::format("[ {}]*", sample.delimiter)))}});
    proposal.addStage("split", "map",
                      {{"map_func", fmt::format("def split(line):\n    defaults = {}\n    return "
                                                "tf.io.decode_csv(line, defaults, field_delim={}, na_value={})",
                                                recordDefaults(columns, false), delimiter, pythonQuoted(missing))}});
  }
  proposal.addStage("name_columns", "map", {{"map_func", namingFunction(columns, proposal)}});
}

} // namespace millrace
