#include "engine/formats/tfrecord.h"

#include "engine/core/text.h"
#include "engine/formats/compression.h"
#include "engine/formats/file_kind.h"
#include "engine/formats/wire.h"
#include <bit>
#include <isa-l/crc.h>

namespace millrace {

namespace {

constexpr std::size_t recordHeaderBytes = 12;

} // namespace

std::uint32_t maskedCrc32c(std::string_view bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(bytes.size()), 0xffffffffU), 15) + 0xa282ead8U;
}

std::optional<std::string_view> readRecord(BlockReader& reader, std::int64_t index) {
  const auto damaged = [&](std::string_view what) {
    fail(ErrorCode::DataLoss, "{}: record {} at byte {} {}", reader.path(), index, reader.position(), what);
  };
  if (!reader.require(recordHeaderBytes)) {
    if (reader.available().empty()) {
      return std::nullopt;
    }
    damaged("is cut off inside its header; the file is truncated");
  }
  const auto length = loadLittleEndian<std::uint64_t>(reader.available().data());
  if (maskedCrc32c(reader.available().substr(0, 8)) != loadLittleEndian<std::uint32_t>(reader.available().data() + 8)) {
    if (index == 0) {
      failWithHint(ErrorCode::DataLoss,
                   reader.path() + " is not a TFRecord file: ", explainFirstRecordHeader(reader.available()));
    }
    damaged("has a corrupted header");
  }
  if (length >= limits::recordBytes) {
    damaged(fmt::format("claims {} bytes, past the limit of {}", length, formatBytes(limits::recordBytes)));
  }
  if (!reader.require(recordHeaderBytes + length + 4)) {
    damaged(fmt::format("needs {} bytes but the file ends first; it is truncated", length));
  }
  const std::string_view payload = reader.available().substr(recordHeaderBytes, length);
  if (maskedCrc32c(payload) != loadLittleEndian<std::uint32_t>(payload.data() + length)) {
    damaged("is corrupted: its checksum does not match");
  }
  reader.consume(recordHeaderBytes + length + 4);
  return payload;
}

Hint explainFirstRecordHeader(std::string_view start) {
  if (const Hint diagnosis = diagnosePackaging(start); !diagnosis.text.empty()) {
    return {"it " + diagnosis.text, diagnosis.remedy};
  }
  if (const Compression found = sniffCompression(start); found != Compression::None) {
    return compressionHint("it looks compressed", found);
  }
  return {"it starts with " + excerpt(start.substr(0, 24))};
}

void appendRecord(std::string& bytes, std::string_view payload) {
  appendLittleEndian<std::uint64_t>(bytes, payload.size());
  appendLittleEndian(bytes, maskedCrc32c(std::string_view(bytes).substr(bytes.size() - 8)));
  bytes += payload;
  appendLittleEndian(bytes, maskedCrc32c(payload));
}

} // namespace millrace
