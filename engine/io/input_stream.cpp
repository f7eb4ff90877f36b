#include "engine/io/input_stream.h"

#include "engine/core/text.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace millrace {

namespace {

class FileStream final : public InputStream {
public:
  FileStream(const std::filesystem::path& location, std::string_view path)
      : path_(path), descriptor_(::open(location.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) {
      failFromErrno("open", path);
    }
    struct stat status{};
    ::fstat(descriptor_, &status);
    size_ = status.st_size;
    if (!S_ISREG(status.st_mode)) {
      ::close(descriptor_);
      fail(ErrorCode::FailedPrecondition, "{} is {}", path,
           S_ISDIR(status.st_mode) ? "a folder, not a file; list the files in it with a pattern that ends in /*"
                                   : "not a regular file");
    }
  }
  FileStream(const FileStream&) = delete;
  FileStream& operator=(const FileStream&) = delete;
  ~FileStream() override { ::close(descriptor_); }

  std::int64_t read(char* into, std::int64_t size) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, into, size));
    if (count < 0) {
      failFromErrno("read", path_);
    }
    return count;
  }
  std::int64_t size() const { return size_; }

private:
  std::string path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

} // namespace

std::unique_ptr<InputStream> openFile(const Environment& environment, std::string_view path) {
  return std::make_unique<FileStream>(environment.resolve(path), path);
}

std::int64_t fileSize(const Environment& environment, std::string_view path) {
  return FileStream(environment.resolve(path), path).size();
}

Tensor readWholeFile(const Environment& environment, std::string_view path, std::int64_t mostBytes) {
  FileStream file(environment.resolve(path), path);
  if (file.size() > mostBytes) {
    fail(ErrorCode::ResourceExhausted, "{} has {}, past the limit of {}", path,
         formatBytes(static_cast<double>(file.size())), formatBytes(static_cast<double>(mostBytes)));
  }
  const Buffer bytes = Buffer::allocate(file.size());
  std::int64_t filled = 0;
  while (const std::int64_t count = file.read(bytes.data() + filled, file.size() - filled)) {
    filled += count;
  }
  Tensor contents;
  contents.setString({bytes.data(), static_cast<std::size_t>(filled)}, bytes);
  return contents;
}

std::string readTextFile(const std::filesystem::path& path) {
  return std::string(readWholeFile(Environment(), path.string(), limits::scriptBytes).text());
}

} // namespace millrace
