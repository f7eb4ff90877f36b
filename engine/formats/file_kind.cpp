#include "engine/formats/file_kind.h"

#include "engine/core/text.h"
#include "engine/formats/compression.h"
#include "engine/formats/tfrecord.h"
#include "engine/formats/wire.h"
#include <array>

namespace millrace {

Hint compressionHint(std::string_view words, Compression found) {
  const std::string source = pythonQuoted(compressionName(found));
  return {fmt::format("{}; set compression_type={}", words, source),
          Remedy::settingArgument("compression_type", source)};
}

Hint diagnosePackaging(std::string_view start) {
  using namespace std::string_view_literals;
  using Signature = std::pair<std::string_view, std::string_view>;
  // Only signatures that no text starts with. ZLIB has others, which are ordinary letters.
  static constexpr std::array readable = {Signature{"\x1f\x8b\x08", "GZIP"}, Signature{"x\x01", "ZLIB"},
                                          Signature{"x\x9c", "ZLIB"}, Signature{"x\xda", "ZLIB"}};
  static constexpr std::array unreadable = {Signature{"PK\x03\x04", "a ZIP archive or a workbook"},
                                            Signature{"\xfd\x37zXZ\0"sv, "compressed with xz"},
                                            Signature{"\x28\xb5\x2f\xfd", "compressed with Zstandard"},
                                            Signature{"\x04\x22\x4d\x18", "compressed with LZ4"},
                                            Signature{"PAR1\x15", "a Parquet file"},
                                            Signature{"\x89HDF\r\n", "an HDF5 file"}};
  if (start.starts_with("version https://git-lfs")) {
    return {"is a Git LFS pointer; run `git lfs pull` to fetch the data"};
  }
  for (const auto& [signature, name] : readable) {
    if (start.starts_with(signature)) {
      return compressionHint("looks compressed", compressionFromName(name));
    }
  }
  std::string_view kind =
      start.starts_with("BZh") && start.size() >= 10 && start.substr(4, 6) == "1AY&SY" ? "compressed with bzip2" : "";
  for (const auto& [signature, name] : unreadable) {
    kind = start.starts_with(signature) ? name : kind;
  }
  return {kind.empty() ? "" : fmt::format("is {}, which tf.data cannot read; unpack or convert it", kind)};
}

bool looksLikeUtf16(std::string_view start) {
  constexpr std::size_t sampledBytes = 8;
  bool alternates = start.size() >= sampledBytes;
  for (std::size_t i = 0; alternates && i < sampledBytes; ++i) {
    const bool isLetter = (start[i] >= ' ' && start[i] <= '~') || isAsciiSpace(start[i]);
    alternates = (i % 2 == 0) == (start[0] == '\0') ? start[i] == '\0' : isLetter;
  }
  return alternates || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

Hint diagnoseNonText(std::string_view start) {
  if (startsWithRecordHeader(start)) {
    return {"is a TFRecord file; read it with TFRecordDataset"};
  }
  if (looksLikeUtf16(start)) {
    return {"is UTF-16, which TensorFlow cannot read; save it as UTF-8"};
  }
  return diagnosePackaging(start);
}

std::string describeUnknownData(std::string_view bytes) {
  const std::string diagnosis = diagnosePackaging(bytes).text;
  if (diagnosis.empty()) {
    return "starts with " + excerpt(bytes.substr(0, 16));
  }
  const Compression compression = sniffCompression(bytes);
  return compression == Compression::None
             ? diagnosis
             : fmt::format("is compressed with {}; decompress it first", compressionName(compression));
}

bool startsWithRecordHeader(std::string_view bytes) {
  return bytes.size() >= 12 && maskedCrc32c(bytes.substr(0, 8)) == loadLittleEndian<std::uint32_t>(bytes.data() + 8);
}

} // namespace millrace
