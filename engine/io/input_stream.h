#pragma once

#include "engine/core/tensor.h"
#include "engine/io/environment.h"
#include <memory>

namespace millrace {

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

} // namespace millrace
