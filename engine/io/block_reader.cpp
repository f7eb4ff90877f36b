#include "engine/io/block_reader.h"

#include "engine/core/text.h"

namespace millrace {

bool BlockReader::readMore() {
  const std::int64_t held = std::ssize(available_);
  if (room_ == 0) {
    if (held >= limits::recordBytes) {
      fail(ErrorCode::ResourceExhausted, "{} has a record past the limit of {}", path(),
           formatBytes(limits::recordBytes));
    }
    Buffer block = Buffer::allocate(std::max(blockBytes_, std::min(4 * held, limits::recordBytes)));
    std::copy(available_.begin(), available_.end(), block.data());
    block_ = std::move(block);
    available_ = {block_.data(), available_.size()};
    room_ = block_.capacity() - held;
  }
  const std::int64_t count = stream_->read(block_.data() + block_.capacity() - room_, room_);
  available_ = {available_.data(), available_.size() + count};
  room_ -= count;
  bytesRead_ += count;
  return count > 0;
}

bool BlockReader::skip(std::int64_t count) {
  while (count > std::ssize(available_)) {
    count -= std::ssize(available_);
    consume(available_.size());
    if (!readMore()) {
      return false;
    }
  }
  consume(std::max<std::int64_t>(count, 0));
  return true;
}

std::optional<std::string_view> readLine(BlockReader& reader) {
  std::size_t searched = 0;
  std::size_t end = 0;
  while ((end = reader.available().find('\n', searched)) == std::string_view::npos) {
    searched = reader.available().size();
    if (searched >= limits::lineBytes) {
      fail(ErrorCode::ResourceExhausted, "{}: the line at byte {} is past the limit of {}; is this a text file?",
           reader.path(), reader.position(), formatBytes(limits::lineBytes));
    }
    if (!reader.readMore()) {
      const std::string_view last = reader.available();
      reader.consume(last.size());
      return last.empty() ? std::nullopt : std::optional(last);
    }
  }
  const std::string_view line = reader.available().substr(0, end);
  reader.consume(end + 1);
  return line;
}

} // namespace millrace
