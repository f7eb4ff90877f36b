#pragma once

#include "engine/core/error.h"
#include <bit>
#include <cstring>
#include <string>
#include <string_view>

namespace millrace {

static_assert(std::endian::native == std::endian::little);

template <class T> T loadLittleEndian(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}
template <class T> void appendLittleEndian(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void appendVarint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) {
    bytes += static_cast<char>(value | 0x80U);
  }
  bytes += static_cast<char>(value);
}

inline void appendDelimited(std::string& bytes, std::string_view payload) {
  appendVarint(bytes, payload.size());
  bytes += payload;
}

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

constexpr std::uint64_t wireTag(unsigned field, WireType type) { return field * 8 + static_cast<unsigned>(type); }

/// Reads protobuf wire format in place. TensorFlow's parsing ops differ from a general parser, and strings must
/// stay views, so Examples do not go through the protobuf library.
class WireReader {
public:
  /// `what` names the message in errors.
  WireReader(std::string_view bytes, const char* what)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()), what_(what) {}

  bool atEnd() const { return at_ == end_; }
  std::string_view rest() const { return {at_, end_}; }
  std::uint64_t varint() {
    if (at_ != end_ && static_cast<unsigned char>(*at_) < 0x80) {
      return static_cast<unsigned char>(*at_++);
    }
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 70 && at_ != end_; shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(*at_++);
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80) {
        return value;
      }
    }
    malformed();
  }
  std::string_view take(std::uint64_t count) {
    if (count > static_cast<std::uint64_t>(end_ - at_)) {
      malformed();
    }
    at_ += count;
    return {at_ - count, count};
  }
  std::string_view delimited() { return take(varint()); }
  WireReader nested() { return {delimited(), what_}; }
  void expect(std::uint64_t tag) {
    if (varint() != tag) {
      malformed();
    }
  }
  void skipField(std::uint64_t tag) {
    switch (static_cast<WireType>(tag % 8)) {
    case WireType::Varint:
      varint();
      break;
    case WireType::Fixed64:
      take(8);
      break;
    case WireType::Delimited:
      delimited();
      break;
    case WireType::Fixed32:
      take(4);
      break;
    default:
      malformed();
    }
  }
  [[noreturn]] void malformed() const { invalid("the bytes are not a valid {}", what_); }

private:
  const char* at_;
  const char* end_;
  const char* what_;
};

} // namespace millrace
