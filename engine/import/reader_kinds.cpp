#include "engine/import/reader_kinds.h"

namespace millrace {

std::vector<std::string> spreadSample(const std::vector<std::string>& items, std::size_t count) {
  std::vector<std::string> sample;
  for (std::size_t i = 0, taken = std::min(count, items.size()); i < taken; ++i) {
    sample.push_back(items[i * items.size() / taken]);
  }
  return sample;
}

bool ImageSurvey::add(std::string_view bytes) {
  const ImageFormat format = sniffImageFormat(bytes);
  if (format == ImageFormat::Unknown) {
    return false;
  }
  try {
    std::string notice;
    const Shape shape = format == ImageFormat::Jpeg  ? readJpegShape(bytes)
                        : format == ImageFormat::Png ? decodePng(bytes, 0, DType::UInt8, notice).shape()
                        : format == ImageFormat::Bmp ? decodeBmp(bytes, 0).shape()
                                                     : decodeGif(bytes, notice).shape().slice(1);
    formats_.insert(format);
    sizes_.emplace(shape[0], shape[1]);
    hasColour_ = hasColour_ || shape[2] > 2 || format == ImageFormat::Bmp;
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string ImageSurvey::decodingOf(const std::string& expression) const {
  const char* function = formats_ == std::set{ImageFormat::Jpeg}  ? "decode_jpeg"
                         : formats_ == std::set{ImageFormat::Png} ? "decode_png"
                                                                  : nullptr;
  return fmt::format("tf.io.{}({}, channels={}{})", function != nullptr ? function : "decode_image", expression,
                     hasColour_ ? 3 : 1, function != nullptr ? "" : ", expand_animations=False");
}

std::string ImageSurvey::resizingOf(const std::string& expression) {
  return fmt::format("tf.image.resize({}, [224, 224]) / 255", expression);
}

} // namespace millrace
