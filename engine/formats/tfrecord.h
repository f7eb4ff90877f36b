#pragma once

#include "engine/io/block_reader.h"

namespace millrace {

std::uint32_t maskedCrc32c(std::string_view bytes);

/// The next record's payload, with both checksums verified, or nothing at the end. It lies in the reader's
/// current block. `index` serves messages only.
std::optional<std::string_view> readRecord(BlockReader& reader, std::int64_t index);

/// What a file that does not start with a record seems to be, such as "it is a Git LFS pointer; ...".
Hint explainFirstRecordHeader(std::string_view start);

/// Appends `payload` to `bytes` with its length and checksums.
void appendRecord(std::string& bytes, std::string_view payload);

} // namespace millrace
