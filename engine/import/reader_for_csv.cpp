#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/import/reader_kinds.h"
#include "engine/import/table_sample.h"
#include <re2/re2.h>

namespace millrace {

namespace {

/// Rewrites a spreadsheet's way of showing a number, here and in the reader.
struct Respelling {
  RE2 pattern;
  std::string replacement;
};

const std::array<Respelling, 2>& respellings() {
  static const std::array<Respelling, 2> all = {
      {{R"(^ *(?:−(\d.*)|\((\d.*)\)|(\d.*)-) *$)", R"(-\1\2\3)"}, {R"([\x{a0}\x{202f}](\d{3}))", R"(\1)"}}};
  return all;
}

/// Adds the patterns that it needed to `used`.
std::string respelled(std::string_view field, std::set<const Respelling*>& used) {
  std::string text(field);
  for (const Respelling& respelling : respellings()) {
    if (RE2::GlobalReplace(&text, respelling.pattern, respelling.replacement) > 0) {
      used.insert(&respelling);
    }
  }
  return text;
}

/// The ways in which a field, or all fields of a column, can be read as numbers.
struct Readings {
  static Readings of(const std::string& field) {
    static const RE2 grouped(R"( *[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)? *)");
    static const RE2 decimalComma(R"( *[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)? *)");
    if (parseInteger(field)) {
      const bool isCode = field.size() > 1 && field.front() == '0' && field[1] != ' ';
      return {!isCode, !isCode, !isCode, !isCode};
    }
    const bool isFloat = parseFloat(field).has_value();
    return {false, isFloat, isFloat || RE2::FullMatch(field, grouped), RE2::FullMatch(field, decimalComma)};
  }
  Readings operator&(const Readings& other) const {
    return {integer && other.integer, plain && other.plain, commaGroups && other.commaGroups,
            commaDecimals && other.commaDecimals};
  }
  bool any() const { return commaGroups || commaDecimals; }

  bool integer = true;
  bool plain = true;
  /// As in 1,300.25.
  bool commaGroups = true;
  /// As in 1.300,25.
  bool commaDecimals = true;
};

struct CsvColumn {
  bool holdsNumbers() const { return !numbers.empty() && readings.any(); }
  /// As 1,300 and 1.300 are.
  bool isAmbiguous() const { return !readings.integer && readings.commaGroups && readings.commaDecimals; }
  bool needsConversion() const { return gaps > 0 || !readings.plain || !respellings.empty(); }
  /// It can be turned into numbers without a guess. Between commas, "1,2" is more likely a list.
  bool isNumeric(char delimiter) const {
    return holdsNumbers() && (readings.plain || !isAmbiguous()) && (readings.commaGroups || delimiter != ',');
  }
  std::string dtype() const { return readings.integer ? "tf.int64" : "tf.float32"; }

  std::string name;
  Readings readings;
  /// These point into the sample.
  std::vector<std::string_view> numbers;
  std::string_view firstWord;
  std::size_t words = 0;
  std::size_t gaps = 0;
  std::set<const Respelling*> respellings;
  /// A space follows every separator before it.
  bool isIndented = true;
};

std::vector<CsvColumn> inferColumns(const TableSample& sample, std::size_t firstRow) {
  std::vector<CsvColumn> columns(sample.width);
  for (std::size_t row = firstRow; row < sample.rows.size(); ++row) {
    for (std::size_t i = 0; i < sample.width && sample.rows[row].size() == sample.width; ++i) {
      const std::string& field = sample.rows[row][i];
      CsvColumn& column = columns[i];
      column.isIndented = column.isIndented && (field.empty() || field.front() == ' ');
      if (meansMissingNumber(field)) {
        ++column.gaps;
        continue;
      }
      const Readings readings = Readings::of(parseFloat(field) ? field : respelled(field, column.respellings));
      column.readings = column.readings & readings;
      if (readings.any()) {
        column.numbers.push_back(field);
      } else if (column.words++ == 0) {
        column.firstWord = field;
      }
    }
  }
  return columns;
}

/// A column such as 1,300 follows the others, if they agree on what a comma means.
void settleSeparators(std::vector<CsvColumn>& columns, char delimiter) {
  const auto anyIsOnly = [&](bool commaDecimals) {
    return std::ranges::any_of(columns, [&](const CsvColumn& column) {
      return column.isNumeric(delimiter) && column.readings.commaDecimals == commaDecimals &&
             column.readings.commaGroups != commaDecimals;
    });
  };
  const bool commaDecimals = anyIsOnly(true);
  if (commaDecimals == anyIsOnly(false)) {
    return;
  }
  for (CsvColumn& column : columns) {
    if (column.isAmbiguous()) {
      column.readings = column.readings & Readings{false, !commaDecimals, !commaDecimals, commaDecimals};
    }
  }
}

bool isWord(const std::string& field) {
  std::set<const Respelling*> used;
  return !meansMissingNumber(field) && !Readings::of(respelled(field, used)).any();
}

/// Of two rows of headings, the fuller one names the columns. The other groups them, or gives their units.
void dropSecondHeading(TableSample& sample) {
  const auto isHeading = [&](const CsvRow& row) {
    return row.size() == sample.width && std::ranges::all_of(row, [](const std::string& field) {
             return isWord(field) || meansMissingNumber(field);
           });
  };
  if (sample.rows.size() < 3 || !isHeading(sample.rows[0]) || !isHeading(sample.rows[1])) {
    return;
  }
  const std::vector<CsvColumn> below = inferColumns(sample, 2);
  std::size_t wordsAboveNumbers = 0;
  for (std::size_t i = 0; i < sample.width; ++i) {
    wordsAboveNumbers += below[i].holdsNumbers() && isWord(sample.rows[1][i]) ? 1 : 0;
  }
  const auto first = std::ranges::count_if(sample.rows[0], isWord);
  const auto second = std::ranges::count_if(sample.rows[1], isWord);
  // One word above numbers may be an example with a stray value.
  if (sample.width > 1 &&
      ((second == 0 && first == std::ssize(sample.rows[0])) || wordsAboveNumbers > (first == second ? 1U : 0U))) {
    sample.hasUnits = first >= second;
    sample.titleLines += sample.hasUnits ? 0 : 1;
    sample.rows.erase(sample.rows.begin() + (sample.hasUnits ? 1 : 0));
  }
}

bool startsWithHeader(const TableSample& sample) {
  const std::vector<CsvColumn> below = inferColumns(sample, 1);
  bool hasNumbers = false;
  bool recurs = false;
  for (std::size_t i = 0; i < sample.width; ++i) {
    const std::string& first = sample.rows.front()[i];
    if (below[i].holdsNumbers() && isWord(first)) {
      return true;
    }
    hasNumbers = hasNumbers || below[i].holdsNumbers();
    recurs = recurs || std::any_of(sample.rows.begin() + 1, sample.rows.end(),
                                   [&](const CsvRow& row) { return row.size() > i && row[i] == first; });
  }
  return !hasNumbers && !recurs;
}

/// `na_value` takes one spelling and blanks it in text columns too, so a column with gaps is read as text at first.
std::string recordDefaults(const std::vector<CsvColumn>& columns, bool asDTypes) {
  std::vector<std::string> defaults;
  for (const CsvColumn& column : columns) {
    defaults.push_back(!column.holdsNumbers() || column.needsConversion() ? R"("")"
                       : asDTypes                                         ? column.dtype()
                                                                          : "tf.constant([], " + column.dtype() + ")");
  }
  return "[" + joined(defaults) + "]";
}

/// As the file spells it.
std::string_view medianOf(const CsvColumn& column) {
  std::vector<std::pair<double, std::string_view>> values;
  std::set<const Respelling*> used;
  for (const std::string_view field : column.numbers) {
    const std::string text = respelled(field, used);
    const std::string plain =
        column.readings.commaGroups ? replacedAll(text, ",", "") : replacedAll(replacedAll(text, ".", ""), ",", ".");
    values.emplace_back(parseDouble(plain).value_or(0), field);
  }
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return trimmed(middle->second);
}

std::string takeUniqueName(std::string name, std::size_t position, std::set<std::string>& names) {
  while (name.empty() || !names.insert(name).second) {
    name += fmt::format("{}_{}", name.empty() ? "column" : "", position + 1);
  }
  return name;
}

/// The lines that make numbers of a column that was read as text. A NaN in a gap would spread to every weight.
std::string conversionOf(const CsvColumn& column, const std::string& gapFlag) {
  const std::string field = "row[" + pythonQuoted(column.name) + "]";
  std::string lines;
  std::string text = field;
  if (column.gaps > 0) {
    const std::string flag = "row[" + pythonQuoted(gapFlag) + "]";
    lines = fmt::format("    {} = tf.strings.regex_full_match({}, missing)\n", flag, field);
    text = fmt::format("tf.where({}, {}, {})", flag, pythonQuoted(medianOf(column)), field);
  }
  for (const Respelling* respelling : column.respellings) {
    lines += fmt::format("    text = tf.strings.regex_replace({}, {}, {})\n", std::exchange(text, "text"),
                         pythonQuoted(respelling->pattern.pattern()), pythonQuoted(respelling->replacement));
  }
  if (!column.readings.plain) {
    lines += fmt::format("    text = tf.strings.regex_replace({}, {}, \"\")\n", text,
                         column.readings.commaGroups ? R"(",")" : R"("[.]")");
    text = column.readings.commaGroups ? "text" : R"(tf.strings.regex_replace(text, ",", "."))";
  }
  return lines + fmt::format("    {} = tf.strings.to_number({}, {})\n", field, text, column.dtype());
}

std::string namingFunction(const std::vector<CsvColumn>& columns, char delimiter, std::set<std::string> taken,
                           ReaderProposal& proposal) {
  std::string names;
  std::string conversions;
  std::vector<std::string> filled;
  for (const CsvColumn& column : columns) {
    names += "        " + pythonQuoted(column.name) + ",\n";
    if (column.isNumeric(delimiter) && column.needsConversion()) {
      conversions += conversionOf(column, takeUniqueName(column.name + "_missing", 1, taken));
      if (column.gaps > 0) {
        filled.push_back(excerpt(column.name));
      }
    } else if (!column.isNumeric(delimiter) && column.numbers.size() > column.words) {
      proposal.summary += fmt::format(" {} stays text, since {}.", excerpt(column.name),
                                      column.words > 0 ? "it holds " + excerpt(column.firstWord)
                                                       : "its commas could mark decimals or thousands");
    } else if (column.isIndented && column.words > 0) {
      conversions += fmt::format("    row[{0}] = tf.strings.strip(row[{0}])\n", pythonQuoted(column.name));
    } else if (column.words == 0 && column.numbers.empty() && columns.size() > 1 &&
               column.name == fmt::format("column_{}", columns.size())) {
      // The lines only end with a separator.
      conversions += "    row.pop(" + pythonQuoted(column.name) + ")\n";
    }
    if (column.isNumeric(delimiter) && column.isAmbiguous() && delimiter != ',') {
      proposal.summary += fmt::format(" The points in {} are taken to mark decimals.", excerpt(column.name));
    }
  }
  if (!filled.empty()) {
    conversions = "    missing = " + pythonQuoted(missingNumberPattern) + "\n" + conversions;
    proposal.summary +=
        fmt::format(" Gaps in {} get the median, and are marked in a column that ends in _missing.", joined(filled));
  }
  return "def name_columns(*fields):\n    names = [\n" + names + "    ]\n    row = dict(zip(names, fields))\n" +
         conversions + "    return row";
}

/// The first file's sample, with the rows and oddities of some others.
TableSample sampleFiles(const std::vector<std::string>& files, bool& hasHeader) {
  const std::vector<std::string> chosen = spreadSample(files, 8);
  const std::int64_t bytes = (std::int64_t{4} << 20) / std::ssize(chosen);
  TableSample all = sampleTable(files.front(), findDelimiter(files.front()), bytes);
  dropSecondHeading(all);
  hasHeader = all.hasUnits || startsWithHeader(all);
  for (const std::string& file : std::span(chosen).subspan(1)) {
    TableSample other = sampleTable(file, all.delimiter, bytes);
    dropSecondHeading(other);
    if (other.rows.empty()) {
      continue;
    }
    if (other.titleLines != all.titleLines || other.hasUnits != all.hasUnits ||
        (hasHeader && other.rows.front() != all.rows.front())) {
      invalid("{} and {} have different headers; add them separately", files.front(), file);
    }
    all.rows.insert(all.rows.end(), other.rows.begin() + (hasHeader ? 1 : 0), other.rows.end());
    all.hasEmptyRows = all.hasEmptyRows || other.hasEmptyRows;
    all.hasOddLines = all.hasOddLines || other.hasOddLines;
    std::ranges::copy_if(other.totalLabels, std::back_inserter(all.totalLabels),
                         [&](const std::string& label) { return std::ranges::count(all.totalLabels, label) == 0; });
  }
  return all;
}

/// A regular expression for the lines that are empty rows or totals.
std::string linesWithoutData(const TableSample& sample) {
  std::vector<std::string> labels;
  for (const std::string& label : sample.totalLabels) {
    labels.push_back(RE2::QuoteMeta(label));
  }
  return fmt::format("[ \"{}]*", sample.delimiter) +
         (labels.empty() ? "" : fmt::format("(({})[ \"]*([{}].*)?)?", joined(labels, "|"), sample.delimiter));
}

} // namespace

void proposeCsvReader(const std::vector<std::string>& files, ReaderProposal& proposal) {
  bool hasHeader = false;
  const TableSample sample = sampleFiles(files, hasHeader);
  std::vector<CsvColumn> columns = inferColumns(sample, hasHeader ? 1 : 0);
  settleSeparators(columns, sample.delimiter);
  std::set<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].name = takeUniqueName(std::string(hasHeader ? trimmed(sample.rows.front()[i]) : ""), i, names);
  }
  const std::string delimiter = pythonQuoted(std::string(1, sample.delimiter));
  const std::string compression =
      sample.compression == Compression::None ? "" : pythonQuoted(compressionName(sample.compression));
  proposal.summary +=
      fmt::format(" {} columns, separated by {}, {} a header; the types are those of the first {} rows.",
                  columns.size(), delimiter, hasHeader ? "with" : "without", sample.rows.size() - (hasHeader ? 1 : 0));

  if (sample.titleLines == 0 && !sample.hasUnits && !sample.hasEmptyRows && sample.totalLabels.empty()) {
    proposal.addStage("read", "csv",
                      {{"record_defaults", recordDefaults(columns, true)},
                       {"compression_type", compression},
                       {"header", hasHeader ? "True" : ""},
                       {"field_delim", sample.delimiter == ',' ? "" : delimiter}});
  } else if (sample.hasOddLines) {
    invalid("{} has {}, which TensorFlow cannot skip in a table with line breaks inside fields or lines that end with "
            "CR alone; remove that from the file",
            files.front(),
            sample.titleLines > 0 || sample.hasUnits ? "a title or a second header"
            : sample.hasEmptyRows                    ? "an empty row"
                                                     : "the row " + excerpt(sample.totalLabels.front()));
  } else {
    // CsvDataset can skip neither a title, nor empty rows, nor a total.
    proposal.summary +=
        sample.titleLines > 0 || sample.hasEmptyRows ? " Lines above the table, and empty rows, are skipped." : "";
    proposal.summary += sample.hasUnits ? " The row below the header is skipped, as one of units." : "";
    for (const std::string& label : sample.totalLabels) {
      proposal.summary += fmt::format(" The row {} is skipped.", excerpt(label));
    }
    proposal.addStage(
        "read", "flat_map",
        {{"map_func", fmt::format("def read(path):\n    lines = tf.data.TextLineDataset(path{}).skip({})\n    return "
                                  "lines.filter(lambda line: ~tf.strings.regex_full_match(line, {}))",
                                  compression.empty() ? "" : ", " + compression,
                                  sample.titleLines + (hasHeader ? 1 : 0) + (sample.hasUnits ? 1 : 0),
                                  pythonQuoted(linesWithoutData(sample)))}});
    proposal.addStage("split", "map",
                      {{"map_func", fmt::format("def split(line):\n    defaults = {}\n    return "
                                                "tf.io.decode_csv(line, defaults, field_delim={})",
                                                recordDefaults(columns, false), delimiter)}});
  }
  proposal.addStage("name_columns", "map",
                    {{"map_func", namingFunction(columns, sample.delimiter, std::move(names), proposal)}});
}

} // namespace millrace
