#pragma once

#include "engine/core/error.h"

namespace millrace {

/// All that a protobuf message can hold.
constexpr std::int64_t mostSealedBytes = (std::int64_t{2} << 30) - 1;

/// A file of one header line, one binary protobuf message with a `format_version`, and the message's masked CRC-32C.
struct SealedFormat {
  /// What messages call it.
  std::string_view kind;
  std::string_view header;
  int newestVersion;
};

std::string seal(const SealedFormat& format, std::string body);
/// The message's bytes. Fails, naming the file, unless the header and the checksum are right.
std::string_view unseal(const SealedFormat& format, std::string_view bytes, const std::string& fileName);

template <class Message> std::string sealMessage(const SealedFormat& format, const Message& message) {
  if (message.ByteSizeLong() + format.header.size() + sizeof(std::uint32_t) > mostSealedBytes) {
    fail(ErrorCode::ResourceExhausted, "a {} holds at most 2 GiB, but this one would take {} bytes", format.kind,
         message.ByteSizeLong());
  }
  return seal(format, message.SerializeAsString());
}

template <class Message>
Message unsealMessage(const SealedFormat& format, std::string_view bytes, const std::string& fileName) {
  Message message;
  if (!message.ParseFromString(std::string(unseal(format, bytes, fileName)))) {
    fail(ErrorCode::DataLoss, "the {} {} is damaged", format.kind, fileName);
  }
  if (message.format_version() > format.newestVersion) {
    fail(ErrorCode::FailedPrecondition, "{} has format version {}, but this Millrace reads up to {}; use a newer one",
         fileName, message.format_version(), format.newestVersion);
  }
  return message;
}

} // namespace millrace
