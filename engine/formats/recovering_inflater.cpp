#include "engine/formats/recovering_inflater.h"

#include "engine/formats/wire.h"
#include "engine/io/block_reader.h"
#include <zlib.h>

namespace millrace {

namespace {

class RecoveringInflater final : public InputStream {
public:
  RecoveringInflater(std::unique_ptr<InputStream> source, Compression compression, std::string_view path,
                     std::function<void(std::string)> onFault, std::function<void()> onBlock)
      : source_(std::move(source), path), compression_(compression), onFault_(std::move(onFault)),
        onBlock_(std::move(onBlock)) {
    if (inflateInit(&state_) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  RecoveringInflater(const RecoveringInflater&) = delete;
  RecoveringInflater& operator=(const RecoveringInflater&) = delete;
  ~RecoveringInflater() override { inflateEnd(&state_); }

  std::int64_t read(char* into, std::int64_t size) override {
    size = std::min<std::int64_t>(size, 1 << 30);
    state_.next_out = reinterpret_cast<Bytef*>(into);
    state_.avail_out = static_cast<uInt>(size);
    while (state_.avail_out == size && (isInStream_ || findStream())) {
      source_.require(1);
      offer(source_.available());
      const int status = inflate(&state_, Z_NO_FLUSH);
      source_.consume(source_.available().size() - state_.avail_in);
      isInStream_ = status == Z_OK;
      if (!isInStream_ && status != Z_STREAM_END && !std::exchange(isLost_, true)) {
        onFault_(status == Z_BUF_ERROR
                     ? "ends in the middle of its compressed stream: it is truncated, or its writer was never closed"
                     : fmt::format("holds damaged {} data before byte {} ({})", compressionName(compression_),
                                   source_.position(), state_.msg != nullptr ? state_.msg : "unknown dictionary"));
      }
    }
    return size - state_.avail_out;
  }

private:
  void offer(std::string_view bytes) {
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    state_.avail_in = static_cast<uInt>(bytes.size());
  }

  bool findStream() {
    constexpr std::uint64_t longestBlockHeader = 512;
    for (; source_.require(longestBlockHeader) || !source_.available().empty(); source_.consume(1)) {
      if (!isLost_ || (compression_ == Compression::Gzip && source_.available().starts_with("\x1f\x8b\x08"))) {
        isLost_ = false;
        inflateReset2(&state_, compression_ == Compression::Gzip ? MAX_WBITS + 16 : MAX_WBITS);
        return true;
      }
      for (unsigned bit = 0; bit < 8 && source_.available().size() > 2; ++bit) {
        if (enterBlockAt(bit)) {
          return true;
        }
      }
      if (source_.position() % 4096 == 0) {
        onBlock_();
      }
    }
    return false;
  }

  /// Blocks start at any bit. Only a dynamic block's code tables and a stored block's length can be told from noise.
  bool enterBlockAt(unsigned bit) {
    const std::string_view bytes = source_.available();
    const unsigned bits = static_cast<unsigned>(loadLittleEndian<std::uint16_t>(bytes.data())) >> bit;
    const unsigned type = (bits >> 1U) & 3U;
    const bool mayBeStored = type == 0 && bit == 5;
    if (type != 2 && !mayBeStored) {
      return false;
    }
    constexpr unsigned endOfBlockHeader = 256;
    inflateReset2(&state_, -MAX_WBITS);
    inflatePrime(&state_, static_cast<int>(8 - bit), static_cast<int>(bits));
    offer(bytes.substr(1));
    if (inflate(&state_, Z_TREES) != Z_OK || (static_cast<unsigned>(state_.data_type) & endOfBlockHeader) == 0) {
      return false;
    }
    source_.consume(bytes.size() - state_.avail_in);
    // The data that the block may refer back to is gone; zeros stand in for it.
    static const std::vector<Bytef> lostWindow(std::size_t{1} << MAX_WBITS);
    inflateSetDictionary(&state_, lostWindow.data(), static_cast<uInt>(lostWindow.size()));
    return true;
  }

  BlockReader source_;
  Compression compression_;
  std::function<void(std::string)> onFault_;
  std::function<void()> onBlock_;
  z_stream state_{};
  bool isInStream_ = false;
  /// From a fault until the next GZIP member. Wrong guesses fail too, so faults are not reported meanwhile.
  bool isLost_ = false;
};

} // namespace

std::unique_ptr<InputStream> inflatingPastDamage(std::unique_ptr<InputStream> source, Compression compression,
                                                 std::string_view path, std::function<void(std::string)> onFault,
                                                 std::function<void()> onBlock) {
  return std::make_unique<RecoveringInflater>(std::move(source), compression, path, std::move(onFault),
                                              std::move(onBlock));
}

} // namespace millrace
