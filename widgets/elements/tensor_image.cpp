#include "widgets/elements/tensor_image.h"

#include "engine/formats/image.h"
#include <cmath>

namespace millrace {

namespace {

constexpr int thumbnailSide = 192;

/// The values that map to black and to white.
std::pair<double, double> displayRange(const Tensor& pixels) {
  if (pixels.dtype() == DType::UInt8) {
    return {0, 255};
  }
  double least = 0;
  double most = 0;
  for (std::int64_t i = 0; i < pixels.size(); i += 1 + pixels.size() / 50000) {
    if (const double value = pixels.numberAt(i); std::isfinite(value)) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  if (least < 0 || most > 255) {
    return {least, most};
  }
  return {0, most <= 1 ? 1 : most > 16 ? 255 : most};
}

QImage pictureOf(const Tensor& pixels) {
  const std::int64_t channels = pixels.rank() == 3 ? pixels.dim(2) : 1;
  const std::int64_t stride = std::max<std::int64_t>(1, std::max(pixels.dim(0), pixels.dim(1)) / thumbnailSide / 2);
  const std::pair<double, double> range = displayRange(pixels);
  QImage image(static_cast<int>((pixels.dim(1) - 1) / stride + 1), static_cast<int>((pixels.dim(0) - 1) / stride + 1),
               QImage::Format_RGB32);
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const auto level = [&](int channel) {
        const double value = pixels.numberAt((y * pixels.dim(1) + x) * stride * channels + channel % channels);
        const double part = (value - range.first) / (range.second - range.first);
        return std::isfinite(part) ? qRound(255 * std::clamp(part, 0.0, 1.0)) : 0;
      };
      image.setPixel(x, y, qRgb(level(0), level(1), level(2)));
    }
  }
  return std::max(image.width(), image.height()) > thumbnailSide
             ? image.scaled(thumbnailSide, thumbnailSide, Qt::KeepAspectRatio, Qt::SmoothTransformation)
             : image;
}

QImage decodedPictureOf(std::string_view bytes) {
  std::string notice;
  try {
    switch (sniffImageFormat(bytes)) {
    case ImageFormat::Jpeg:
      return pictureOf(decodeJpeg(bytes, {.channels = 3}, notice));
    case ImageFormat::Png:
      return pictureOf(decodePng(bytes, 3, DType::UInt8, notice));
    default:
      return {};
    }
  } catch (const Error&) {
    // The bytes only began like an image, and are shown as bytes.
    return {};
  }
}

} // namespace

bool looksLikePixels(const Tensor& tensor) {
  if (!isInteger(tensor.dtype()) && !isFloating(tensor.dtype())) {
    return false;
  }
  if (tensor.rank() == 2) {
    return std::min(tensor.dim(0), tensor.dim(1)) >= 16 &&
           (tensor.dtype() == DType::UInt8 || (isFloating(tensor.dtype()) && tensor.dim(0) == tensor.dim(1)));
  }
  return tensor.rank() == 3 && std::min(tensor.dim(0), tensor.dim(1)) >= 8 &&
         (tensor.dim(2) == 1 || tensor.dim(2) == 3 || tensor.dim(2) == 4);
}

QImage thumbnailOf(const Tensor& tensor) {
  if (tensor.dtype() == DType::String && tensor.rank() == 0) {
    return decodedPictureOf(tensor.text());
  }
  return looksLikePixels(tensor) ? pictureOf(tensor) : QImage();
}

} // namespace millrace
