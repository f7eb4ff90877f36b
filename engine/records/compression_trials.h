#pragma once

#include "engine/records/record_files.h"

namespace millrace {

struct CompressionTrial {
  std::string label;
  RecordOptions options;
  std::int64_t fileBytes = 0;
  /// Bytes of records per second of CPU time in this engine. Reading is from memory, and the best of three.
  double writeRate = 0;
  double readRate = 0;
};

struct CompressionTrials {
  std::int64_t records = 0;
  /// Only the start of the file was tried.
  bool isSample = false;
  /// The first is uncompressed.
  std::vector<CompressionTrial> trials;
};

/// Writes the file's first 32 MiB of records to a temporary file with each of the usual settings, and with `own` if
/// that compresses, and reads them back.
CompressionTrials compareCompression(const std::string& path, const RecordOptions& own,
                                     const RecordProgress& progress = {});

} // namespace millrace
