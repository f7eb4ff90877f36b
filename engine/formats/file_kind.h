#pragma once

#include <string>
#include <string_view>

namespace millrace {

/// Knows a placeholder, an archive or compressed data by its first bytes, and says what it is and what to do, such as
/// `is a Git LFS pointer; run ...`. Empty for anything else.
std::string diagnosePackaging(std::string_view start);
/// The same for a reader of text, to which TFRecord and UTF-16 files are foreign too.
std::string diagnoseNonText(std::string_view start);

/// For a decoder that does not know its input: what the data is, or else what it starts with.
std::string describeUnknownData(std::string_view bytes);

/// Whether the bytes begin with a TFRecord's length and its checksum.
bool startsWithRecordHeader(std::string_view bytes);

} // namespace millrace
