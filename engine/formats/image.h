#pragma once

#include "engine/core/tensor.h"
#include <optional>

namespace millrace {

enum class ImageFormat : std::uint8_t { Unknown, Jpeg, Png, Gif, Bmp };

ImageFormat sniffImageFormat(std::string_view bytes);
[[noreturn]] void failOnUnknownImage(std::string_view bytes);
/// Both refuse a size past the limit.
void checkImageSize(std::int64_t height, std::int64_t width);
Tensor allocateImage(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels);

struct CropWindow {
  std::int64_t y, x, height, width;
};

struct JpegSettings {
  /// 0 keeps the file's.
  int channels = 0;
  int ratio = 1;
  bool fancyUpscaling = true;
  bool accurateDct = false;
  /// Decodes a truncated file as if it ended there properly.
  bool recoversTruncated = false;
  /// Without recovery, the least fraction of rows that a truncated file must hold. The others are black.
  double acceptableFraction = 1;
  std::optional<CropWindow> crop;
};

/// Each gives [height, width, channels], pixel for pixel as TensorFlow does. `notice` receives what a user should
/// know about a file that decodes differently from how viewers show it.
Tensor decodeJpeg(std::string_view bytes, const JpegSettings& settings, std::string& notice);
Tensor decodePng(std::string_view bytes, int channels, DType dtype, std::string& notice);
Tensor decodeBmp(std::string_view bytes, int channels);
/// [frames, height, width, 3].
Tensor decodeGif(std::string_view bytes, std::string& notice);

/// Height, width and channels, from the header alone.
Shape readJpegShape(std::string_view bytes);
std::string encodeJpeg(const Tensor& image, int quality, bool chromaDownsampling);

} // namespace millrace
