#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace millrace {

/// Writes beside the target and renames on `commit`, so that a crash or a full disk leaves the old file whole.
class AtomicFile {
public:
  explicit AtomicFile(const std::filesystem::path& target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Any lack of space shows here at the latest.
  void flush();
  void commit();

private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
};

void writeFileAtomically(const std::filesystem::path& target, std::string_view bytes);

} // namespace millrace
