#include "engine/formats/image.h"

#include "engine/core/text.h"
#include "engine/formats/file_kind.h"
#include "engine/formats/wire.h"
#include <gif_lib.h>

namespace millrace {

namespace {

/// Where each whole frame ends, up to the first damage. giflib allocates each frame by the size that it claims, so the
/// sizes are added up and checked before it sees them.
std::vector<std::size_t> findGifFrameEnds(std::string_view bytes) {
  std::size_t at = 13;
  const auto byteAt = [&](std::size_t place) -> unsigned {
    return place < bytes.size() ? static_cast<std::uint8_t>(bytes[place]) : 0;
  };
  const auto skipPalette = [&](unsigned flags) { at += (flags & 0x80U) != 0 ? 6U << (flags & 7U) : 0; };
  skipPalette(byteAt(10));
  std::vector<std::size_t> ends;
  std::int64_t frames = 0;
  std::int64_t height = 1;
  std::int64_t width = 1;
  for (unsigned kind = byteAt(at++); kind == ',' || kind == '!'; kind = byteAt(at++)) {
    if (kind == ',') {
      width = std::max<std::int64_t>(width, byteAt(at + 4) + 256 * byteAt(at + 5));
      height = std::max<std::int64_t>(height, byteAt(at + 6) + 256 * byteAt(at + 7));
      if (++frames * height * width > limits::imagePixels) {
        invalid("a GIF image of {} or more frames of {} by {} pixels is past the limit of {} pixels", frames, height,
                width, limits::imagePixels);
      }
      at += 9;
      skipPalette(byteAt(at - 1));
    }
    ++at; // An extension's label, or a frame's code size.
    for (unsigned length = byteAt(at++); length != 0; length = byteAt(at++)) {
      at += length;
    }
    if (kind == ',' && at <= bytes.size()) {
      ends.push_back(at);
    }
  }
  return ends;
}

} // namespace

ImageFormat sniffImageFormat(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) {
    return ImageFormat::Jpeg;
  }
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) {
    return ImageFormat::Png;
  }
  if (bytes.starts_with("GIF8")) {
    return ImageFormat::Gif;
  }
  return bytes.starts_with("BM") ? ImageFormat::Bmp : ImageFormat::Unknown;
}

void failOnUnknownImage(std::string_view bytes) {
  if (bytes.empty()) {
    invalid("the image is empty");
  }
  std::string found = describeUnknownData(bytes);
  if (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8) {
    found = "is WebP; convert it";
  } else if (bytes.find("ftyp") == 4) {
    found = "is HEIF or AVIF; convert it";
  } else if (bytes.starts_with("II*") || bytes.starts_with(std::string_view("MM\0*", 4))) {
    found = "is TIFF; convert it";
  }
  invalid("expected a JPEG, PNG, GIF or BMP image, but the data {}", found);
}

void checkImageSize(std::int64_t height, std::int64_t width) {
  if (height <= 0 || width <= 0 || height > limits::imagePixels / width) {
    invalid("an image of {} by {} pixels is empty or past the limit of {}", height, width, limits::imagePixels);
  }
}

Tensor allocateImage(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels) {
  checkImageSize(height, width);
  return {dtype, {height, width, channels}};
}

Tensor decodeBmp(std::string_view bytes, int channels) {
  if (bytes.size() < 32) {
    invalid("the BMP image is cut off inside its header");
  }
  const std::int64_t start = loadLittleEndian<std::uint32_t>(&bytes[10]);
  const std::int64_t width = loadLittleEndian<std::int32_t>(&bytes[18]);
  const std::int64_t signedHeight = loadLittleEndian<std::int32_t>(&bytes[22]);
  const std::int64_t height = std::abs(signedHeight);
  const int stored = loadLittleEndian<std::uint16_t>(&bytes[28]) / 8;
  if (stored != 1 && stored != 3 && stored != 4) {
    invalid("a BMP image must have 8, 24 or 32 bits per pixel");
  }
  if (channels == 1) {
    invalid("TensorFlow decodes a BMP image with channels=0, 3 or 4, but not 1");
  }
  channels = channels == 0 ? stored : channels;
  checkImageSize(height, width);
  const std::int64_t stride = (width * stored + 3) / 4 * 4;
  if (const std::int64_t wanted = start + stride * height; wanted != std::ssize(bytes)) {
    if (bytes[30] == 1) {
      invalid("the BMP image is run-length encoded, which TensorFlow cannot decode; convert it");
    }
    invalid("the BMP image {}: it has {} bytes, and TensorFlow needs exactly {}",
            wanted > std::ssize(bytes) ? "is truncated" : "has data after its pixels", bytes.size(), wanted);
  }
  Tensor image = allocateImage(DType::UInt8, height, width, channels);
  char* to = image.raw();
  for (std::int64_t y = 0; y < height; ++y) {
    const char* from = bytes.data() + start + stride * (signedHeight < 0 ? y : height - 1 - y);
    for (std::int64_t x = 0; x < width; ++x, from += stored) {
      for (int c = 0; c < std::min(channels, 3); ++c) {
        *to++ = from[stored == 1 ? 0 : 2 - c];
      }
      if (channels == 4) {
        *to++ = stored == 4 ? from[3] : '\xff';
      }
    }
  }
  return image;
}

Tensor decodeGif(std::string_view bytes, std::string& notice) {
  const std::vector<std::size_t> ends = findGifFrameEnds(bytes);
  const std::size_t fileBytes = bytes.size();
  const auto readBytes = [](GifFileType* gif, GifByteType* into, int size) {
    auto& rest = *static_cast<std::string_view*>(gif->UserData);
    const std::size_t copied = rest.copy(reinterpret_cast<char*>(into), size);
    rest.remove_prefix(copied);
    return static_cast<int>(copied);
  };
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  int problem = 0;
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&bytes, readBytes, &problem), close);
  const bool isWhole = gif && DGifSlurp(gif.get()) == GIF_OK;
  // As in TensorFlow, the frames before any damage count.
  const auto framesRead = static_cast<int>(std::ranges::upper_bound(ends, fileBytes - bytes.size()) - ends.begin());
  const int count = gif ? std::min(gif->ImageCount, framesRead) : 0;
  if (count < 1) {
    invalid("the GIF image is damaged or truncated");
  }
  if (!isWhole) {
    notice = "is damaged or truncated, so it may have lost frames";
  }

  const std::span frames(gif->SavedImages, count);
  std::int64_t height = 0;
  std::int64_t width = 0;
  for (const SavedImage& frame : frames) {
    height = std::max<std::int64_t>(height, frame.ImageDesc.Height);
    width = std::max<std::int64_t>(width, frame.ImageDesc.Width);
  }
  Tensor result = allocateImage(DType::UInt8, height * count, width, 3).reshaped({count, height, width, 3});
  const std::int64_t frameBytes = height * width * 3;
  for (int index = 0; index < count; ++index) {
    auto* canvas = result.data<std::uint8_t>() + index * frameBytes;
    if (index == 0) {
      std::fill_n(canvas, frameBytes, 0);
    } else {
      std::copy_n(canvas - frameBytes, frameBytes, canvas);
    }
    const GifImageDesc& area = frames[index].ImageDesc;
    const ColorMapObject* palette = area.ColorMap != nullptr ? area.ColorMap : gif->SColorMap;
    GraphicsControlBlock control{};
    DGifSavedExtensionToGCB(gif.get(), index, &control);
    for (std::int64_t y = area.Top; y < std::min<std::int64_t>(area.Top + area.Height, height); ++y) {
      for (std::int64_t x = area.Left; x < std::min<std::int64_t>(area.Left + area.Width, width); ++x) {
        const int colour = frames[index].RasterBits[(y - area.Top) * area.Width + x - area.Left];
        if (colour == control.TransparentColor) {
          continue;
        }
        if (palette == nullptr || colour >= palette->ColorCount) {
          invalid("the GIF image uses a colour that its palette lacks");
        }
        std::memcpy(canvas + (y * width + x) * 3, &palette->Colors[colour], 3);
      }
    }
  }
  return result;
}

} // namespace millrace
