#pragma once

#include "engine/io/input_stream.h"

namespace millrace {

enum class Compression : std::uint8_t { None, Zlib, Gzip };

/// "", "ZLIB" or "GZIP", as TensorFlow's `get_compression_type_string`.
std::string_view compressionName(Compression compression);
Compression compressionFromName(std::string_view name);
/// What the first bytes of a file look like.
Compression sniffCompression(std::string_view start);

/// A truncated stream is DataLoss. Concatenated members are all read.
std::unique_ptr<InputStream> decompressing(std::unique_ptr<InputStream> source, Compression compression,
                                           std::string_view path);

} // namespace millrace
