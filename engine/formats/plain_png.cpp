#include "engine/formats/plain_png.h"

#include "engine/core/vector_loops.h"
#include <algorithm>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

namespace millrace {

namespace {

enum class RowFilter : std::uint8_t { None, Left, Above, Average, Paeth };

std::uint32_t bigEndianAt(std::string_view bytes, std::size_t at) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data() + at, sizeof value);
  return __builtin_bswap32(value);
}

/// Empty unless the chunks of pixels are whole, and are the last of the file.
std::string compressedPixelsOf(std::string_view file) {
  constexpr std::size_t signatureBytes = 8;
  constexpr std::size_t frameBytes = 12;
  std::string pixels;
  pixels.reserve(file.size());
  for (file.remove_prefix(signatureBytes); file.size() >= frameBytes;) {
    const std::size_t size = bigEndianAt(file, 0);
    const std::string_view type = file.substr(4, 4);
    if (size > file.size() - frameBytes || (type != "IDAT" && !pixels.empty())) {
      return type == "IEND" && size == 0 ? std::move(pixels) : "";
    }
    if (type == "IDAT") {
      if (crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(type.data()), size + 4) !=
          bigEndianAt(file, size + 8)) {
        break;
      }
      pixels += file.substr(8, size);
    }
    file.remove_prefix(size + frameBytes);
  }
  return "";
}

/// The channels of a pixel go side by side. It reads and writes up to three bytes past each row.
template <RowFilter Filter>
void undoRowFilter(const std::uint8_t* filtered, const std::uint8_t* above, std::uint8_t* row, std::int64_t bytes,
                   std::int64_t channels) {
  using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
  using Words [[gnu::vector_size(16)]] = std::uint32_t;
  using Pixel [[gnu::vector_size(16)]] = std::int16_t;
  const auto pixelAt = [](const std::uint8_t* at) {
    std::uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return Pixel(
        __builtin_shufflevector(Bytes(Words{word}), Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
  };
  const auto distance = [](Pixel difference) { return difference < 0 ? -difference : difference; };
  Pixel left{};
  Pixel corner{};
  for (std::int64_t at = 0; at < bytes; at += channels) {
    const Pixel up = pixelAt(above + at);
    Pixel guess = Filter == RowFilter::Left ? left : (left + up) >> 1;
    if constexpr (Filter == RowFilter::Paeth) {
      const Pixel fromLeft = distance(up - corner);
      const Pixel fromUp = distance(left - corner);
      const Pixel fromCorner = distance(up - corner + left - corner);
      guess = (fromLeft > fromUp) | (fromLeft > fromCorner) ? (fromUp > fromCorner ? corner : up) : left;
    }
    left = Pixel(Bytes(guess) + Bytes(pixelAt(filtered + at)));
    corner = up;
    const auto narrow = __builtin_shufflevector(Bytes(left), Bytes(left), 0, 2, 4, 6);
    std::memcpy(row + at, &narrow, sizeof narrow);
  }
}

} // namespace

bool decodePlainPng(std::string_view file, Tensor& image) {
  constexpr std::int64_t overrun = 4;
  const std::int64_t channels = image.dim(2);
  const std::int64_t rowBytes = image.dim(1) * channels;
  const std::int64_t bytes = image.dim(0) * (rowBytes + 1);
  std::string compressed = compressedPixelsOf(file);
  // libpng holds a stream to the window that its first byte states, and this one states the largest.
  if (compressed.size() < 2 || compressed[0] != 0x78 || (compressed[1] & 0x20) != 0 || bytes >= (1 << 30) ||
      compressed.size() >= (1U << 30U)) {
    return false;
  }
  const Buffer filtered = Buffer::allocate(bytes + overrun);
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = reinterpret_cast<std::uint8_t*>(compressed.data());
  state->avail_in = static_cast<std::uint32_t>(compressed.size());
  state->next_out = reinterpret_cast<std::uint8_t*>(filtered.data());
  state->avail_out = static_cast<std::uint32_t>(bytes);
  if (isal_inflate_stateless(state.get()) != ISAL_DECOMP_OK || state->avail_out != 0) {
    return false;
  }
  std::vector<std::uint8_t> above(rowBytes + overrun);
  std::vector<std::uint8_t> row(rowBytes + overrun);
  for (std::int64_t y = 0; y < image.dim(0); ++y, row.swap(above)) {
    const auto* from = reinterpret_cast<const std::uint8_t*>(filtered.data()) + y * (rowBytes + 1) + 1;
    const auto filter = static_cast<RowFilter>(from[-1]);
    if (filter > RowFilter::Paeth) {
      return false;
    }
    runWide([=, up = above.data(), to = row.data()] {
      if (filter == RowFilter::None) {
        std::copy_n(from, rowBytes, to);
      } else if (filter == RowFilter::Above) {
        std::transform(from, from + rowBytes, up, to, std::plus<>());
      } else if (filter == RowFilter::Left) {
        undoRowFilter<RowFilter::Left>(from, up, to, rowBytes, channels);
      } else if (filter == RowFilter::Average) {
        undoRowFilter<RowFilter::Average>(from, up, to, rowBytes, channels);
      } else {
        undoRowFilter<RowFilter::Paeth>(from, up, to, rowBytes, channels);
      }
    });
    std::copy_n(row.begin(), rowBytes, image.data<std::uint8_t>() + y * rowBytes);
  }
  return true;
}

} // namespace millrace
