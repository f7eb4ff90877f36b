#include "engine/formats/sealed_file.h"

#include "engine/formats/tfrecord.h"
#include "engine/formats/wire.h"

namespace millrace {

std::string seal(const SealedFormat& format, std::string body) {
  appendLittleEndian(body, maskedCrc32c(body));
  body.insert(0, format.header);
  return body;
}

std::string_view unseal(const SealedFormat& format, std::string_view bytes, const std::string& fileName) {
  if (!bytes.starts_with(format.header)) {
    invalid("{} is not a Millrace {}", fileName, format.kind);
  }
  bytes.remove_prefix(format.header.size());
  constexpr std::size_t checksumBytes = sizeof(std::uint32_t);
  const std::string_view body = bytes.substr(0, std::max(bytes.size(), checksumBytes) - checksumBytes);
  if (bytes.size() < checksumBytes ||
      loadLittleEndian<std::uint32_t>(body.data() + body.size()) != maskedCrc32c(body)) {
    fail(ErrorCode::DataLoss, "the {} {} is damaged or cut short", format.kind, fileName);
  }
  return body;
}

} // namespace millrace
