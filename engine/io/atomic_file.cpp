#include "engine/io/atomic_file.h"

#include "engine/core/error.h"
#include "engine/core/philox.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace millrace {

namespace {

constexpr const char* descriptorFolder = "/proc/self/fd";

/// A file without a name leaves nothing behind when the process is killed. That matters beside data: TensorFlow's
/// patterns match hidden files too, and would read half a shard. Network file systems have no such files.
std::FILE* openNameless(const std::filesystem::path& folder) {
  const int descriptor = ::access(descriptorFolder, F_OK) == 0
                             ? ::open((folder / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                             : -1;
  return descriptor < 0 ? nullptr : ::fdopen(descriptor, "wb");
}

} // namespace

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
  file_ = openNameless(target_.parent_path());
  if (file_ == nullptr) {
    file_ = std::fopen(temporary_.c_str(), "wbxe");
  }
  if (file_ == nullptr) {
    failFromErrno("write", target.string());
  }
  if (std::filesystem::exists(status)) {
    ::fchmod(::fileno(file_), static_cast<mode_t>(status.permissions()));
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
  const std::string handle = fmt::format("{}/{}", descriptorFolder, ::fileno(file_));
  const bool isNamed = ::access(temporary_.c_str(), F_OK) == 0 ||
                       ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!isNamed || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    failFromErrno("write", target_.string());
  }
}

void writeFileAtomically(const std::filesystem::path& target, std::string_view bytes) {
  AtomicFile file(target);
  file.write(bytes);
  file.commit();
}

} // namespace millrace
