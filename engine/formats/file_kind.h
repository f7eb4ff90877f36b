#pragma once

#include "engine/formats/compression.h"
#include <string>
#include <string_view>

namespace millrace {

/// Knows a placeholder, an archive or compressed data by its first bytes, and says what it is and what to do, such as
/// `is a Git LFS pointer; run ...`. Empty for anything else.
Hint diagnosePackaging(std::string_view start);
/// The same for a reader of text, to which TFRecord and UTF-16 files are foreign too.
Hint diagnoseNonText(std::string_view start);

/// By its byte order mark or, without one, by the zero beside each of its first letters.
bool looksLikeUtf16(std::string_view start);

/// `words`, and then the advice to read the file as that.
Hint compressionHint(std::string_view words, Compression found);

/// For a decoder that does not know its input: what the data is, or else what it starts with.
std::string describeUnknownData(std::string_view bytes);

/// Whether the bytes begin with a TFRecord's length and its checksum.
bool startsWithRecordHeader(std::string_view bytes);

} // namespace millrace
