#include "engine/formats/image.h"
#include "engine/formats/jpeg_huffman.h"
#include "engine/formats/wire.h"
#include <cstdio>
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

[[noreturn]] void failOnTruncatedJpeg() { invalid("the JPEG image is truncated, or lacks its end marker"); }

jpeg_error_mgr* throwingErrors(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = throwJpegError;
  errors.emit_message = [](j_common_ptr /*info*/, int /*level*/) {};
  return &errors;
}

/// Runs out of bytes as TensorFlow's source does, which decides which cut-off files decode.
struct JpegSource : jpeg_source_mgr {
  JpegSource(std::string_view bytes, bool recoversTruncated) : jpeg_source_mgr{}, recovers(recoversTruncated) {
    next_input_byte = reinterpret_cast<const JOCTET*>(bytes.data());
    bytes_in_buffer = bytes.size();
    init_source = term_source = [](j_decompress_ptr /*info*/) {};
    fill_input_buffer = runOut;
    skip_input_data = skip;
    resync_to_restart = jpeg_resync_to_restart;
  }

  /// Bytes are left if libjpeg is in the middle of a marker or a group of blocks. False then suspends it, and
  /// true has it read them again.
  static boolean runOut(j_decompress_ptr info) {
    static constexpr std::array<JOCTET, 2> endMarker = {0xff, JPEG_EOI};
    auto& source = *static_cast<JpegSource*>(info->src);
    source.hasRunOut = true;
    if (source.bytes_in_buffer == 0) {
      if (!source.recovers) {
        failOnTruncatedJpeg();
      }
      source.next_input_byte = endMarker.data();
      source.bytes_in_buffer = endMarker.size();
    } else if (source.recovers && std::all_of(source.next_input_byte, source.next_input_byte + source.bytes_in_buffer,
                                              [](JOCTET byte) { return byte == 0xff; })) {
      invalid("the JPEG image is cut off inside a marker, where TensorFlow's try_recover_truncated never returns");
    }
    return source.recovers ? TRUE : FALSE;
  }

  static void skip(j_decompress_ptr info, long count) {
    if (std::cmp_greater(count, info->src->bytes_in_buffer)) {
      info->src->bytes_in_buffer = 0;
      runOut(info);
    } else if (count > 0) {
      info->src->next_input_byte += count;
      info->src->bytes_in_buffer -= count;
    }
  }

  bool recovers;
  bool hasRunOut = false;
};

class JpegReader {
public:
  explicit JpegReader(std::string_view bytes, bool recoversTruncated = false) : source(bytes, recoversTruncated) {
    if (sniffImageFormat(bytes) != ImageFormat::Jpeg) {
      if (sniffImageFormat(bytes) == ImageFormat::Unknown) {
        failOnUnknownImage(bytes);
      }
      invalid("the image is not a JPEG; decode it with tf.io.decode_image");
    }
    info.err = throwingErrors(errors_);
    jpeg_create_decompress(&info);
    info.src = &source;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info); }

  void readHeader() {
    if (jpeg_read_header(&info, TRUE) == JPEG_SUSPENDED) {
      failOnTruncatedJpeg();
    }
  }

  JpegSource source;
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

void convertCmykRow(const std::uint8_t* from, std::uint8_t* to, std::int64_t width, bool adobe) {
  for (std::int64_t x = 0; x < width; ++x, from += 4) {
    for (int c = 0; c < 3; ++c) {
      *to++ = static_cast<std::uint8_t>(adobe ? from[c] * from[3] / 255 : (255 - from[c]) * (255 - from[3]) / 255);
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
  JpegReader reader(bytes, settings.recoversTruncated);
  jpeg_decompress_struct& info = reader.info;
  jpeg_save_markers(&info, JPEG_APP0 + 1, 512);
  reader.readHeader();
  if (asksForRotation(info)) {
    notice = "has an EXIF orientation, which TensorFlow ignores, so it is decoded as stored and not as viewers show it";
  }
  const int channels = settings.channels != 0 ? settings.channels : std::min(info.num_components, 3);
  if (channels != 1 && channels != 3) {
    invalid("a JPEG image decodes to 1 or 3 channels, not {}", channels);
  }
  const bool cmyk = info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK;
  if (cmyk && channels == 1) {
    invalid("TensorFlow cannot decode a CMYK JPEG to 1 channel; decode it to 3, then use tf.image.rgb_to_grayscale");
  }
  info.out_color_space = cmyk ? JCS_CMYK : channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  info.do_fancy_upsampling = settings.fancyUpscaling ? TRUE : FALSE;
  info.scale_denom = settings.ratio;
  info.dct_method = settings.accurateDct ? JDCT_ISLOW : JDCT_IFAST;
  jpeg_calc_output_dimensions(&info);
  checkImageSize(info.image_height, info.image_width);
  // Huffman coding spends a bit at least on each block, so a large image in a few bytes has a damaged header.
  constexpr std::int64_t mostPixelsPerByte = 8192;
  constexpr std::int64_t harmlessPixels = 1 << 24;
  if (info.arith_code == FALSE && !settings.recoversTruncated &&
      std::int64_t{info.image_height} * info.image_width > harmlessPixels + mostPixelsPerByte * std::ssize(bytes)) {
    invalid("the JPEG image is truncated: {} bytes cannot hold {} by {} pixels", bytes.size(), info.image_height,
            info.image_width);
  }
  if (jpeg_start_decompress(&info) == FALSE) {
    failOnTruncatedJpeg();
  }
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
  for (; y < window.height; ++y) {
    std::uint8_t* row = image.data<std::uint8_t>() + y * rowBytes;
    const bool direct =
        !cmyk && info.output_width == window.width && reinterpret_cast<std::uintptr_t>(row) % vectorBytes != 0;
    JSAMPROW target = direct ? row : scratch.data() + 1;
    if (jpeg_read_scanlines(&info, &target, 1) == 0) {
      break;
    }
    if (cmyk) {
      convertCmykRow(target + margin * 4, row, window.width, info.saw_Adobe_marker != 0);
    } else if (!direct) {
      std::copy_n(target + margin * channels, rowBytes, row);
    }
  }
  if (y < window.height) {
    if (static_cast<float>(y) / static_cast<float>(window.height) < static_cast<float>(settings.acceptableFraction)) {
      failOnTruncatedJpeg();
    }
    std::fill_n(image.raw() + y * rowBytes, (window.height - y) * rowBytes, 0);
  } else if (info.output_scanline == info.output_height && !huffmanDecoder) {
    // What follows the last row can be at fault too. Our decoder has seen the end marker there.
    jpeg_finish_decompress(&info);
  }
  if (reader.source.hasRunOut) {
    notice = "is truncated, so its last rows may not be the picture's";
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
  reader.readHeader();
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
