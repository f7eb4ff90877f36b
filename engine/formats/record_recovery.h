#pragma once

#include "engine/formats/compression.h"
#include <stop_token>

namespace millrace {

struct RecordDamage {
  /// "record 17 at byte 391 is corrupted: ...", to follow the file's name.
  std::string describe() const;

  /// Counts from 0, and a stretch without a readable header counts as one. Unset for a fault of the whole file or of
  /// its compression.
  std::optional<std::int64_t> record;
  /// Of the record, in the uncompressed data.
  std::int64_t offset = 0;
  std::int64_t skippedBytes = 0;
  std::string cause;
};

/// What a TFRecord file is compressed with, by its first bytes.
Compression recordCompressionOf(const std::string& path);

/// Visits every record whose two checksums are right, going on after each damaged place, and gives those places.
/// `onBlock` is called regularly even while nothing good is found, and may throw.
std::vector<RecordDamage> recoverRecords(const std::string& path, const std::function<void(std::string_view)>& visit,
                                         const std::function<void()>& onBlock);

} // namespace millrace
