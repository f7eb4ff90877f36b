#pragma once

#include "engine/io/input_stream.h"

namespace millrace {

/// Reads a stream in shared blocks, so that records can be handed on as views instead of copies.
class BlockReader {
public:
  static constexpr std::int64_t defaultBlockBytes = 1 << 18;

  BlockReader(std::unique_ptr<InputStream> stream, std::string_view path, std::int64_t blockBytes = defaultBlockBytes)
      : stream_(std::move(stream)), path_(intern(path)), blockBytes_(blockBytes) {}

  /// The bytes read and not yet consumed. They lie in `owner()`.
  std::string_view available() const { return available_; }
  const Buffer& owner() const { return block_; }
  /// Adds to `available()`, which may move. False at the end of the stream.
  bool readMore();
  /// Memory grows with what the stream really holds, never with `count`, which may come from a damaged file.
  bool require(std::uint64_t count) {
    while (available_.size() < count) {
      if (!readMore()) {
        return false;
      }
    }
    return true;
  }
  void consume(std::size_t count) { available_.remove_prefix(count); }
  /// False if the stream ends first.
  bool skip(std::int64_t count);
  std::int64_t position() const { return bytesRead_ - std::ssize(available_); }
  const std::string& path() const { return *path_; }

private:
  std::unique_ptr<InputStream> stream_;
  const std::string* path_;
  std::int64_t blockBytes_;
  Buffer block_;
  std::string_view available_ = "";
  std::int64_t room_ = 0;
  std::int64_t bytesRead_ = 0;
};

/// The next line without its LF, or nothing at the end. It lies in the reader's current block.
std::optional<std::string_view> readLine(BlockReader& reader);

} // namespace millrace
