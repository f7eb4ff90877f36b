#include "engine/io/atomic_file.h"

#include "engine/core/error.h"
#include "engine/core/philox.h"
#include <unistd.h>

namespace millrace {

AtomicFile::AtomicFile(const std::filesystem::path& target) : target_(target) {
  std::error_code problem;
  // Renaming over a link would replace the link and leave the real file stale.
  if (std::filesystem::is_symlink(target, problem)) {
    target_ = std::filesystem::weakly_canonical(target, problem);
  }
  const auto status = std::filesystem::status(target_, problem);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    fail(ErrorCode::FailedPrecondition, "cannot write {}: it is not a regular file", target.string());
  }
  temporary_ = target_.parent_path() / fmt::format(".millrace-{:016x}.tmp", freshSeed());
  file_ = std::fopen(temporary_.c_str(), "wbxe");
  if (file_ == nullptr) {
    failFromErrno("write", target.string());
  }
  if (std::filesystem::exists(status)) {
    std::filesystem::permissions(temporary_, status.permissions(), problem);
  }
}

AtomicFile::~AtomicFile() {
  std::fclose(file_);
  ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) {
    failFromErrno("write", target_.string());
  }
}

void AtomicFile::flush() {
  if (std::fflush(file_) != 0 || ::fsync(::fileno(file_)) != 0) {
    failFromErrno("write", target_.string());
  }
}

void AtomicFile::commit() {
  flush();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    failFromErrno("write", target_.string());
  }
}

void writeFileAtomically(const std::filesystem::path& target, std::string_view bytes) {
  AtomicFile file(target);
  file.write(bytes);
  file.commit();
}

} // namespace millrace
