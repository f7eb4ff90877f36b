#pragma once

#include "engine/formats/compression.h"
#include "engine/formats/record_recovery.h"
#include "engine/records/record_files.h"

namespace millrace {

struct ScannedFile {
  std::string path;
  Compression compression = Compression::None;
  /// The good ones.
  std::int64_t records = 0;
  std::vector<RecordDamage> damage;
  /// Set by `salvageRecords`.
  std::string salvagedTo;
};

struct RecordScan {
  bool isDamaged() const;

  std::vector<ScannedFile> files;
  /// Of the good records of all files, with the first file's compression.
  RecordFileSummary total;
  /// Shards that are missing, or there in two sets.
  std::vector<std::string> shardFaults;
};

/// The files that names, folders and patterns stand for, each once. Fails if one of them stands for none.
std::vector<std::string> recordFilesAt(const std::vector<std::string>& places);

/// Reads every file to its end, whatever is wrong with it.
RecordScan scanRecords(const std::vector<std::string>& paths, const RecordProgress& progress = {});
/// Writes the good records of each damaged file that has some to a file of the same name and compression in `folder`.
/// It replaces nothing.
void salvageRecords(RecordScan& scan, const std::filesystem::path& folder, const RecordProgress& progress = {});

/// `describeRecords`, after the number of files if there are several.
std::string describeScan(const RecordScan& scan);
/// "3 faults in 2 of 16 files".
std::string describeScanDamage(const RecordScan& scan);
std::string recordScanJson(const RecordScan& scan);

} // namespace millrace
