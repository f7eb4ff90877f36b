#pragma once

#include "engine/formats/record_writer.h"
#include <limits>

#include "engine/formats/compression.h"
#include <map>
#include <stop_token>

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

/// Fails with InvalidArgument unless the record is an Example or SequenceExample.
void addFeatureSummaries(std::string_view record, std::map<std::string, FeatureSummary>& features);

struct RecordFileSummary {
  Compression compression = Compression::None;
  SizeRange recordBytes;
  /// Empty unless every record is an Example or SequenceExample.
  std::map<std::string, FeatureSummary> features;
};

/// Lets long work on records be watched and stopped.
struct RecordProgress {
  /// Fails with Cancelled once stopped.
  void note(std::int64_t records) const;

  std::stop_token stop;
  /// Called on the working thread with the count so far, after each record.
  std::function<void(std::int64_t)> onRecords;
};

/// Verifies and visits the records, whatever their compression, until `visit` gives false.
Compression forEachRecordIn(const std::string& path, const std::function<bool(std::string_view)>& visit);

/// "1,024 records, GZIP; 12 B to 80 B each, 40 KiB in all".
std::string describeRecords(const RecordFileSummary& summary);
/// "3 to 9 values, in 12 of the records".
std::string describeFeatureLengths(const FeatureSummary& feature, const RecordFileSummary& summary);

struct RecordTarget {
  /// `output` itself, or for several shards names like OUTPUT-00000-of-00004.
  std::vector<std::string> fileNames() const;
  /// The shards of the same output in another number. Beside the new ones they would be read too, so they are replaced.
  std::vector<std::string> otherShards() const;
  /// The files of both kinds that exist.
  std::vector<std::string> filesInTheWay() const;

  std::string output;
  int shards = 1;
  RecordOptions options;
  /// Even files that there is a reason to spare. Without it, writing fails with AlreadyExists.
  bool replacesAnything = false;
};

struct WrittenRecords {
  std::vector<std::string> files;
  std::int64_t records = 0;
};

/// Deals records out to the shards in turn. No file appears unless all are complete.
class ShardedRecordWriter {
public:
  ShardedRecordWriter(const RecordTarget& target, RecordProgress progress);

  void write(std::string_view record);
  std::int64_t records() const { return written_.records; }
  WrittenRecords commit();

private:
  RecordProgress progress_;
  WrittenRecords written_;
  std::vector<std::string> replaced_;
  std::vector<std::unique_ptr<RecordWriter>> writers_;
};

/// Outputs of an earlier run that a folder or pattern has put among the inputs are left out of them.
WrittenRecords convertRecords(std::vector<std::string> inputs, const RecordTarget& target,
                              const RecordProgress& progress = {});

} // namespace millrace
