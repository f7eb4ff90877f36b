#pragma once

#include "engine/core/environment.h"
#include "engine/core/tensor.h"
#include <memory>

namespace millrace {

enum class Compression : std::uint8_t { None, Zlib, Gzip };

/// "", "ZLIB" or "GZIP", as TensorFlow's `get_compression_type_string`.
std::string_view compressionName(Compression compression);
Compression compressionFromName(std::string_view name);
/// What the first bytes of a file look like.
Compression sniffCompression(std::string_view start);

class InputStream {
public:
  virtual ~InputStream() = default;
  /// Reads up to `size` bytes; 0 means the end. Bytes before a fault are delivered before it is thrown.
  virtual std::int64_t read(char* into, std::int64_t size) = 0;
};

/// `path` is as the user wrote it, and messages repeat it so.
std::unique_ptr<InputStream> openFile(const Environment& environment, std::string_view path);
std::int64_t fileSize(const Environment& environment, std::string_view path);
/// The whole file, as a string scalar.
Tensor readWholeFile(const Environment& environment, std::string_view path,
                     std::int64_t mostBytes = limits::tensorBytes);
/// For scripts, documents and settings, so within the limit of a script.
std::string readTextFile(const std::filesystem::path& path);

/// A truncated stream is DataLoss. Concatenated members are all read.
std::unique_ptr<InputStream> decompressing(std::unique_ptr<InputStream> source, Compression compression,
                                           std::string_view path);

} // namespace millrace
