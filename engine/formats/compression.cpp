#include "engine/formats/compression.h"

#include "engine/formats/file_kind.h"
#include <isa-l/igzip_lib.h>
#include <zlib.h>

namespace millrace {

namespace {

/// zlib reads each header and ISA-L the rest, since ISA-L loses its place in a header that comes in pieces.
class InflatingStream final : public InputStream {
public:
  InflatingStream(std::unique_ptr<InputStream> source, Compression compression, std::string_view path)
      : source_(std::move(source)), compression_(compression), path_(path) {
    isal_inflate_init(&state_);
    if (inflateInit2(&header_, compression == Compression::Gzip ? MAX_WBITS + 16 : MAX_WBITS) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  InflatingStream(const InflatingStream&) = delete;
  InflatingStream& operator=(const InflatingStream&) = delete;
  ~InflatingStream() override { inflateEnd(&header_); }

  std::int64_t read(char* into, std::int64_t size) override {
    size = std::min<std::int64_t>(size, 1 << 30);
    state_.next_out = reinterpret_cast<std::uint8_t*>(into);
    state_.avail_out = static_cast<std::uint32_t>(size);
    while (state_.avail_out == size && problem_.text.empty() && advance()) {
    }
    const std::int64_t count = size - state_.avail_out;
    if (count == 0 && !problem_.text.empty()) {
      failWithHint(ErrorCode::DataLoss, path_ + ' ', problem_);
    }
    return count;
  }

private:
  enum class Place : std::uint8_t { Start, Header, Body, AfterMember };

  bool advance() {
    const std::uint32_t room = state_.avail_out;
    if (state_.avail_in == 0) {
      state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
      state_.avail_in = static_cast<std::uint32_t>(source_->read(input_.data(), input_.capacity()));
    }
    const bool starved = state_.avail_in == 0;
    if ((place_ == Place::Start || place_ == Place::AfterMember) && (starved || !startMember())) {
      return false;
    }
    if (!(place_ == Place::Header ? readHeader() : readBody())) {
      problem_.text = fmt::format("holds damaged {} data, or data after the end of the compressed stream",
                                  compressionName(compression_));
    } else if (place_ != Place::AfterMember && starved && state_.avail_out == room) {
      problem_.text = "ends in the middle of its compressed stream: it is truncated, or its writer was never closed";
    }
    return true;
  }

  bool startMember() {
    const std::string_view start(reinterpret_cast<const char*>(state_.next_in), state_.avail_in);
    if (const Compression found = sniffCompression(start); place_ == Place::Start && found != compression_) {
      problem_ = found == Compression::None ? diagnosePackaging(start) : Hint();
      if (problem_.text.empty()) {
        problem_ = compressionHint(fmt::format("is not {}-compressed", compressionName(compression_)), found);
      }
      return false;
    }
    if (place_ == Place::AfterMember && compression_ == Compression::Zlib) {
      problem_.text = "holds data after the end of its ZLIB stream, which TensorFlow never reads; only GZIP files can "
                      "be joined";
      return false;
    }
    inflateReset(&header_);
    place_ = Place::Header;
    return true;
  }

  bool readHeader() {
    header_.next_in = state_.next_in;
    header_.avail_in = state_.avail_in;
    header_.next_out = state_.next_out;
    const int status = inflate(&header_, Z_BLOCK);
    state_.next_in += state_.avail_in - header_.avail_in;
    state_.avail_in = header_.avail_in;
    constexpr unsigned beforeBlock = 128;
    if (status == Z_OK && (static_cast<unsigned>(header_.data_type) & beforeBlock) != 0) {
      isal_inflate_reset(&state_);
      state_.crc_flag = compression_ == Compression::Gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB_NO_HDR_VER;
      place_ = Place::Body;
    }
    return status == Z_OK || status == Z_BUF_ERROR;
  }

  bool readBody() {
    const int status = isal_inflate(&state_);
    if (state_.block_state == ISAL_BLOCK_FINISH) {
      place_ = Place::AfterMember;
    }
    return status == ISAL_DECOMP_OK;
  }

  std::unique_ptr<InputStream> source_;
  Compression compression_;
  std::string path_;
  Buffer input_ = Buffer::allocate(1 << 17);
  inflate_state state_{};
  z_stream header_{};
  Place place_ = Place::Start;
  Hint problem_;
};

} // namespace

std::string_view compressionName(Compression compression) {
  return compression == Compression::Gzip ? "GZIP" : compression == Compression::Zlib ? "ZLIB" : "";
}

Compression compressionFromName(std::string_view name) {
  for (const Compression compression : {Compression::None, Compression::Zlib, Compression::Gzip}) {
    if (name == compressionName(compression)) {
      return compression;
    }
  }
  invalid(R"(compression_type must be "", "GZIP" or "ZLIB", not "{}")", name);
}

Compression sniffCompression(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) {
    return Compression::Gzip;
  }
  if (start.size() < 2) {
    return Compression::None;
  }
  const unsigned method = static_cast<unsigned char>(start[0]);
  const unsigned flags = static_cast<unsigned char>(start[1]);
  return (method & 0x8fU) == 8 && (method * 256 + flags) % 31 == 0 && (flags & 0x20U) == 0 ? Compression::Zlib
                                                                                           : Compression::None;
}

std::unique_ptr<InputStream> decompressing(std::unique_ptr<InputStream> source, Compression compression,
                                           std::string_view path) {
  if (compression == Compression::None) {
    return source;
  }
  return std::make_unique<InflatingStream>(std::move(source), compression, path);
}

} // namespace millrace
