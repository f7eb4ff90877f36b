#include "engine/formats/image.h"
#include "engine/formats/jpeg_huffman.h"
#include "engine/formats/wire.h"
#include <cstdio>
#include <jerror.h>
#include <jpeglib.h>

namespace millrace {

namespace {

// libjpeg reports faults through a callback that must not return. Its frames hold nothing that needs
// unwinding, and the owners below free its memory, so the callback throws.
[[noreturn]] void throwJpegError(j_common_ptr info) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  info->err->format_message(info, text.data());
  invalid("the JPEG image is damaged: {}", text.data());
}

void onJpegMessage(j_common_ptr info, int level) {
  if (level < 0 && info->err->msg_code == JWRN_JPEG_EOF) {
    invalid("the JPEG image is truncated");
  }
}

jpeg_error_mgr* throwingErrors(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = throwJpegError;
  errors.emit_message = onJpegMessage;
  return &errors;
}

class JpegReader {
public:
  explicit JpegReader(std::string_view bytes) {
    if (sniffImageFormat(bytes) != ImageFormat::Jpeg) {
      if (sniffImageFormat(bytes) == ImageFormat::Unknown) {
        failOnUnknownImage(bytes);
      }
      invalid("the image is not a JPEG; decode it with tf.io.decode_image");
    }
    info.err = throwingErrors(errors_);
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info); }

  jpeg_decompress_struct info{};

private:
  jpeg_error_mgr errors_{};
};

bool asksForRotation(const jpeg_decompress_struct& info) {
  using namespace std::string_view_literals;
  for (const jpeg_marker_struct* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view exif(reinterpret_cast<const char*>(marker->data), marker->data_length);
    const bool bigEndian = exif.starts_with("Exif\0\0MM"sv);
    // The orientation entry: tag 0x112, one SHORT, then the value.
    const std::size_t entry = exif.find(bigEndian ? "\x01\x12\0\x03\0\0\0\x01"sv : "\x12\x01\x03\0\x01\0\0\0"sv);
    if (entry != std::string_view::npos && entry + 10 <= exif.size()) {
      return exif[entry + (bigEndian ? 9 : 8)] > 1;
    }
  }
  return false;
}

void convertCmykRow(const std::uint8_t* from, std::uint8_t* to, std::int64_t width, int channels, bool adobe) {
  for (std::int64_t x = 0; x < width; ++x, from += 4) {
    std::array<int, 3> rgb{};
    for (int c = 0; c < 3; ++c) {
      rgb[c] = adobe ? from[c] * from[3] / 255 : (255 - from[c]) * (255 - from[3]) / 255;
    }
    if (channels == 1) {
      *to++ = static_cast<std::uint8_t>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2]) / 1000);
    } else {
      for (const int value : rgb) {
        *to++ = static_cast<std::uint8_t>(value);
      }
    }
  }
}

/// Returns the number of decoded columns that lie left of the window.
std::int64_t startCropped(jpeg_decompress_struct& info, const CropWindow& window) {
  if (window.y < 0 || window.x < 0 || window.height <= 0 || window.width <= 0 ||
      window.y + window.height > info.output_height || window.x + window.width > info.output_width) {
    invalid("the crop window [{}, {}, {}, {}] (y, x, height, width) does not fit in an image of {} by {}", window.y,
            window.x, window.height, window.width, info.output_height, info.output_width);
  }
  auto x = static_cast<JDIMENSION>(window.x);
  auto width = static_cast<JDIMENSION>(window.width);
  jpeg_crop_scanline(&info, &x, &width);
  jpeg_skip_scanlines(&info, static_cast<JDIMENSION>(window.y));
  return window.x - x;
}

Tensor decodeJpegOnce(std::string_view bytes, const JpegSettings& settings, bool takesOver, std::string& notice) {
  JpegReader reader(bytes);
  jpeg_decompress_struct& info = reader.info;
  jpeg_save_markers(&info, JPEG_APP0 + 1, 512);
  jpeg_read_header(&info, TRUE);
  if (asksForRotation(info)) {
    notice = "has an EXIF orientation, which TensorFlow ignores, so it is decoded as stored and not as viewers show it";
  }
  const int channels = settings.channels != 0 ? settings.channels : std::min(info.num_components, 3);
  if (channels != 1 && channels != 3) {
    invalid("a JPEG image decodes to 1 or 3 channels, not {}", channels);
  }
  const bool cmyk = info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK;
  info.out_color_space = cmyk ? JCS_CMYK : channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  info.do_fancy_upsampling = settings.fancyUpscaling ? TRUE : FALSE;
  info.scale_denom = settings.ratio;
  info.dct_method = settings.accurateDct ? JDCT_ISLOW : JDCT_IFAST;
  jpeg_calc_output_dimensions(&info);
  checkImageSize(info.image_height, info.image_width);
  // Huffman coding spends a bit at least on each block, so a large image in a few bytes has a damaged header.
  constexpr std::int64_t mostPixelsPerByte = 8192;
  constexpr std::int64_t harmlessPixels = 1 << 24;
  if (info.arith_code == FALSE && !settings.acceptableFraction &&
      std::int64_t{info.image_height} * info.image_width > harmlessPixels + mostPixelsPerByte * std::ssize(bytes)) {
    invalid("the JPEG image is truncated: {} bytes cannot hold {} by {} pixels", bytes.size(), info.image_height,
            info.image_width);
  }
  jpeg_start_decompress(&info);
  const std::shared_ptr<void> huffmanDecoder = takesOver ? takeOverHuffmanDecoding(info) : nullptr;

  const CropWindow window = settings.crop.value_or(CropWindow{0, 0, info.output_height, info.output_width});
  const std::int64_t margin = settings.crop ? startCropped(info, window) : 0;
  Tensor image = allocateImage(DType::UInt8, window.height, window.width, channels);
  const std::int64_t rowBytes = window.width * channels;
  // libjpeg-turbo writes an aligned row past the caches, and reading it back then costs a third as much as decoding.
  // So such a row is decoded at an odd address, and copied.
  constexpr std::uintptr_t vectorBytes = 16;
  std::vector<std::uint8_t> scratch(std::size_t{info.output_width} * info.output_components + 1);
  std::int64_t y = 0;
  try {
    for (; y < window.height; ++y) {
      std::uint8_t* row = image.data<std::uint8_t>() + y * rowBytes;
      const bool direct =
          !cmyk && info.output_width == window.width && reinterpret_cast<std::uintptr_t>(row) % vectorBytes != 0;
      JSAMPROW target = direct ? row : scratch.data() + 1;
      jpeg_read_scanlines(&info, &target, 1);
      if (cmyk) {
        convertCmykRow(target + margin * 4, row, window.width, channels, info.saw_Adobe_marker != 0);
      } else if (!direct) {
        std::copy_n(target + margin * channels, rowBytes, row);
      }
    }
  } catch (const Error&) {
    if (!settings.acceptableFraction ||
        static_cast<double>(y) < *settings.acceptableFraction * static_cast<double>(window.height)) {
      throw;
    }
    for (; y < window.height; ++y) {
      if (y == 0) {
        std::memset(image.raw(), 0, rowBytes);
      } else {
        image.copyFrom(y * rowBytes, image, (y - 1) * rowBytes, rowBytes);
      }
    }
    notice = "is truncated; its missing rows repeat the last good one";
  }
  return image;
}

} // namespace

Tensor decodeJpeg(std::string_view bytes, const JpegSettings& settings, std::string& notice) {
  try {
    return decodeJpegOnce(bytes, settings, true, notice);
  } catch (const IrregularJpegScan&) {
    return decodeJpegOnce(bytes, settings, false, notice);
  }
}

Shape readJpegShape(std::string_view bytes) {
  JpegReader reader(bytes);
  jpeg_read_header(&reader.info, TRUE);
  return {reader.info.image_height, reader.info.image_width, reader.info.num_components};
}

std::string encodeJpeg(const Tensor& image, int quality, bool chromaDownsampling) {
  if (image.dtype() != DType::UInt8 || image.rank() != 3 || (image.dim(2) != 1 && image.dim(2) != 3)) {
    invalid("a JPEG is made from uint8 [height, width, 1 or 3], not {}", image.describe());
  }
  if (quality < 0 || quality > 100) {
    invalid("JPEG quality must be from 0 to 100, not {}", quality);
  }
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = throwingErrors(errors);
  jpeg_create_compress(&info);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(&info, jpeg_destroy_compress);
  // Large enough for any image, so that libjpeg never allocates a buffer of its own.
  std::string bytes((image.dim(0) + 16) * (image.dim(1) + 16) * 6 + 2048, '\0');
  auto* target = reinterpret_cast<unsigned char*>(bytes.data());
  unsigned long size = bytes.size();
  jpeg_mem_dest(&info, &target, &size);
  info.image_height = static_cast<JDIMENSION>(image.dim(0));
  info.image_width = static_cast<JDIMENSION>(image.dim(1));
  info.input_components = static_cast<int>(image.dim(2));
  info.in_color_space = image.dim(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  info.density_unit = 1;
  info.X_density = info.Y_density = 300;
  jpeg_set_quality(&info, quality, TRUE);
  if (!chromaDownsampling) {
    info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;
  }
  jpeg_start_compress(&info, TRUE);
  for (std::int64_t y = 0; y < image.dim(0); ++y) {
    auto* row = const_cast<JSAMPROW>(image.data<JSAMPLE>() + y * image.dim(1) * image.dim(2));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  bytes.resize(size);
  return bytes;
}

} // namespace millrace
