#pragma once

#include "engine/io/record_writer.h"
#include <limits>
#include <map>

namespace millrace {

struct SizeRange {
  void add(std::int64_t size) {
    least = std::min(least, size);
    most = std::max(most, size);
    total += size;
    ++count;
  }

  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t most = 0;
  std::int64_t total = 0;
  std::int64_t count = 0;
};

struct FeatureSummary {
  /// More than one if the records disagree.
  std::set<DType> types;
  /// Values per record that has it; for a feature list, steps.
  SizeRange lengths;
  bool isList = false;
};

/// "int64", or "int64/string" if the records disagree.
std::string featureTypeNames(const FeatureSummary& feature);

struct RecordFileSummary {
  Compression compression = Compression::None;
  SizeRange recordBytes;
  /// Empty unless every record is an Example or SequenceExample.
  std::map<std::string, FeatureSummary> features;
};

/// Reads the whole file, whatever its compression, and verifies every checksum.
RecordFileSummary inspectRecords(const std::string& path);

/// Copies the records of `inputs` to `output` or, dealt out in turn, to `shards` files named like
/// OUTPUT-00000-of-00004. No file appears unless all are complete. Gives their names.
std::vector<std::string> convertRecords(const std::vector<std::string>& inputs, const std::string& output, int shards,
                                        const RecordOptions& options);

} // namespace millrace
