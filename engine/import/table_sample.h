#pragma once

#include "engine/formats/compression.h"
#include <vector>

namespace millrace {

using CsvRow = std::vector<std::string>;

/// The start of a CSV file, and what surrounds the table in it.
struct TableSample {
  char delimiter = ',';
  Compression compression = Compression::None;
  /// Above the header, or above the first row.
  std::size_t titleLines = 0;
  /// A row of units follows the header.
  bool hasUnits = false;
  bool hasEmptyRows = false;
  /// The first words of the rows that sum the table up, such as "Total".
  std::vector<std::string> totalLabels;
  /// Its rows are not its lines: they end with CR alone, or a field holds a line break.
  bool hasOddLines = false;
  std::size_t width = 0;
  /// Without the title, the totals and the empty rows.
  std::vector<CsvRow> rows;
  /// How many of them have `width` fields.
  std::size_t regularRows = 0;
};

/// Fails, naming the cause, if the file holds no table.
char findDelimiter(const std::string& file);
TableSample sampleTable(const std::string& file, char delimiter, std::int64_t bytes);

} // namespace millrace
