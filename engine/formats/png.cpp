#include "engine/formats/image.h"
#include "engine/formats/plain_png.h"
#include <png.h>

namespace millrace {

namespace {

class PngReader {
public:
  explicit PngReader(std::string_view bytes)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throwError, [](png_structp, png_const_charp) {})),
        info(png_create_info_struct(png)), rest_(bytes) {
    png_set_read_fn(png, &rest_, readBytes);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png;
  png_infop info;

private:
  [[noreturn]] static void throwError(png_structp /*png*/, png_const_charp text) {
    invalid("the PNG image is damaged: {}", text);
  }
  static void readBytes(png_structp source, png_bytep into, std::size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(source));
    if (rest.copy(reinterpret_cast<char*>(into), count) != count) {
      invalid("the PNG image is truncated");
    }
    // TensorFlow's libpng ignores the checksum of the last chunk, which older releases check.
    if ((png_get_io_state(source) & PNG_IO_CHUNK_HDR) != 0 && rest.substr(0, count).ends_with("IEND")) {
      png_set_crc_action(source, PNG_CRC_QUIET_USE, PNG_CRC_NO_CHANGE);
    }
    rest.remove_prefix(count);
  }

  std::string_view rest_;
};

void requestPngChannels(png_structp png, int colourType, bool hasAlpha, int channels, png_uint_32 opaque) {
  const bool wantsAlpha = channels % 2 == 0;
  const bool isGrey = (colourType & PNG_COLOR_MASK_COLOR) == 0;
  png_set_expand(png);
  if (wantsAlpha && !hasAlpha) {
    png_set_add_alpha(png, opaque, PNG_FILLER_AFTER);
  }
  if (!wantsAlpha) {
    png_set_strip_alpha(png);
  }
  if (channels < 3 && !isGrey) {
    png_set_rgb_to_gray(png, 1, 0.299, 0.587);
  }
  if (channels >= 3 && isGrey) {
    png_set_gray_to_rgb(png);
  }
}

} // namespace

Tensor decodePng(std::string_view bytes, int channels, DType dtype, std::string& notice) {
  const PngReader reader(bytes);
  // libpng would inflate and keep every compressed comment.
  png_set_keep_unknown_chunks(reader.png, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>("zTXt\0iTXt"), 2);
  png_read_info(reader.png, reader.info);
  const std::int64_t height = png_get_image_height(reader.png, reader.info);
  const std::int64_t width = png_get_image_width(reader.png, reader.info);
  checkImageSize(height, width);
  constexpr std::size_t bestDeflateRatio = 1032;
  if (height * png_get_rowbytes(reader.png, reader.info) > bestDeflateRatio * bytes.size()) {
    invalid("the PNG image is truncated: {} bytes cannot hold {} by {} pixels", bytes.size(), height, width);
  }
  const int colourType = png_get_color_type(reader.png, reader.info);
  const bool transparent = png_get_valid(reader.png, reader.info, PNG_INFO_tRNS) != 0;
  if (colourType == PNG_COLOR_TYPE_PALETTE && channels == 1) {
    notice = "has a palette, so one channel gives the brightness of its colours and not the palette indices that a "
             "label mask holds";
  }
  if (channels == 0) {
    channels = colourType == PNG_COLOR_TYPE_PALETTE ? (transparent ? 4 : 3) : png_get_channels(reader.png, reader.info);
  }
  // TensorFlow's added alpha is the largest value of the file's depth, so 1 for an image of one bit.
  const unsigned depth = png_get_bit_depth(reader.png, reader.info);
  const png_uint_32 opaque = ((1U << depth) - 1) * (depth < 16 ? 0x101 : 1);
  const bool isPlain = depth == 8 && dtype == DType::UInt8 && colourType != PNG_COLOR_TYPE_PALETTE && !transparent &&
                       channels == png_get_channels(reader.png, reader.info);
  requestPngChannels(reader.png, colourType, transparent || (colourType & PNG_COLOR_MASK_ALPHA) != 0, channels, opaque);
  if (dtype == DType::UInt16) {
    png_set_expand_16(reader.png);
    png_set_swap(reader.png);
  } else {
    png_set_strip_16(reader.png);
  }
  const int passes = png_set_interlace_handling(reader.png);
  png_read_update_info(reader.png, reader.info);

  Tensor image = allocateImage(dtype, height, width, channels);
  const std::int64_t rowBytes = image.rawSize() / image.dim(0);
  if (std::cmp_not_equal(png_get_rowbytes(reader.png, reader.info), rowBytes)) {
    invalid("the PNG image cannot be decoded to {} channels", channels);
  }
  if (isPlain && passes == 1 && decodePlainPng(bytes, image)) {
    return image;
  }
  for (int pass = 0; pass < passes; ++pass) {
    for (std::int64_t y = 0; y < image.dim(0); ++y) {
      png_read_row(reader.png, image.data<png_byte>() + y * rowBytes, nullptr);
    }
  }
  png_read_end(reader.png, reader.info);
  return image;
}

} // namespace millrace
