#include "engine/formats/image.h"
#include "engine/kernels/images.h"

namespace millrace {

namespace {

/// As in TensorFlow, a decoder takes whichever format the bytes turn out to be. A GIF keeps its frames.
Tensor decodeAnyImage(KernelCall& in, const JpegSettings& settings, DType dtype) {
  const std::string_view bytes = in[0].text();
  const ImageFormat format = settings.crop ? ImageFormat::Jpeg : sniffImageFormat(bytes);
  if (format == ImageFormat::Unknown) {
    failOnUnknownImage(bytes);
  }
  if (format == ImageFormat::Gif && settings.channels != 0 && settings.channels != 3) {
    invalid("a GIF image decodes to 3 channels, not {}", settings.channels);
  }
  std::string notice;
  Tensor image = format == ImageFormat::Jpeg ? decodeJpeg(bytes, settings, notice)
                 : format == ImageFormat::Png
                     ? decodePng(bytes, settings.channels, dtype == DType::UInt8 ? dtype : DType::UInt16, notice)
                 : format == ImageFormat::Gif ? decodeGif(bytes, notice)
                                              : decodeBmp(bytes, settings.channels);
  if (!notice.empty()) {
    const Origin& origin = in.evaluation().origin;
    in.evaluation().environment->warn({.kind = "damaged_image",
                                       .text = fmt::format("{} {}",
                                                           origin.file == nullptr ? "an image"
                                                           : origin.record < 0    ? *origin.file
                                                                                  : "an image in " + *origin.file,
                                                           notice),
                                       .origin = origin});
  }
  if (image.dtype() == dtype) {
    return image;
  }
  const double largest = dtypeRange(image.dtype()).second;
  Tensor scaled = castTensor(image, DType::Float32);
  for (float& value : scaled.mutableValues<float>()) {
    value *= dtype == DType::UInt16 ? 256 : static_cast<float>(1 / largest);
  }
  return castTensor(scaled, dtype);
}

int channelsArgument(Call& call) {
  const std::int64_t channels = call.has("channels") ? call.integer("channels") : 0;
  if (channels < 0 || channels == 2 || channels > 4) {
    invalid("channels must be 0, 1, 3 or 4, not {}", channels);
  }
  return static_cast<int>(channels);
}

JpegSettings jpegArguments(Call& call) {
  JpegSettings settings{channelsArgument(call), static_cast<int>(call.integer("ratio")), call.flag("fancy_upscaling"),
                        call.choice("dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}) == 2};
  if (settings.ratio != 1 && settings.ratio != 2 && settings.ratio != 4 && settings.ratio != 8) {
    invalid("ratio must be 1, 2, 4 or 8, not {}", settings.ratio);
  }
  settings.recoversTruncated = call.flag("try_recover_truncated");
  settings.acceptableFraction = call.number("acceptable_fraction");
  return settings;
}

Shape stillShape(int channels) { return {unknownDim, unknownDim, channels == 0 ? unknownDim : channels}; }

enum class Decoder : std::uint8_t { Compressed, Bmp, Any };

Operand emitStill(Call& call, const JpegSettings& settings, DType dtype, Decoder decoder = Decoder::Compressed) {
  return emit({call.tensorOf("contents", DType::String)}, {dtype, stillShape(settings.channels)}, [=](KernelCall& in) {
    const ImageFormat format = sniffImageFormat(in[0].text());
    if (decoder != Decoder::Any && format != ImageFormat::Unknown &&
        (format == ImageFormat::Bmp) != (decoder == Decoder::Bmp)) {
      invalid("the image is {}a BMP; use tf.io.decode_image", format == ImageFormat::Bmp ? "" : "not ");
    }
    const Tensor image = decodeAnyImage(in, settings, dtype);
    if (image.rank() == 4 && image.dim(0) > 1 && decoder != Decoder::Any) {
      invalid("the image is a GIF of {} frames; use tf.io.decode_gif or tf.io.decode_image", image.dim(0));
    }
    return image.rank() == 4 ? image.row(0) : image;
  });
}

Value traceDecodeImage(Call& call) {
  const JpegSettings settings{channelsArgument(call)};
  const DType wanted = call.dtype("dtype");
  const DType dtype = wanted == DType::UInt8 || wanted == DType::Float32 ? wanted : DType::UInt16;
  const Operand image = !call.flag("expand_animations")
                            ? emitStill(call, settings, dtype, Decoder::Any)
                            : emit({call.tensorOf("contents", DType::String)}, {dtype, Shape::unknown()},
                                   [=](KernelCall& in) { return decodeAnyImage(in, settings, dtype); });
  return convertImageType(image, wanted, false);
}

Value traceDecodeAndCrop(Call& call) {
  const JpegSettings settings = jpegArguments(call);
  const Operand window = call.indices("crop_window");
  const Shape known = window.asShape().mergedWith(Shape::ofRank(4));
  return emit({call.tensorOf("contents", DType::String), window},
              {DType::UInt8, withImageSize(stillShape(settings.channels), known[2], known[3])},
              [settings](KernelCall& in) {
                if (in[1].size() != 4) {
                  invalid("crop_window must have 4 values, not shape {}", in[1].shape());
                }
                JpegSettings cropped = settings;
                cropped.crop = {in[1].integerAt(0), in[1].integerAt(1), in[1].integerAt(2), in[1].integerAt(3)};
                return decodeAnyImage(in, cropped, DType::UInt8);
              });
}

Operand emitEncodeJpeg(const Operand& image, const Operand& quality, bool chromaDownsampling) {
  return emit({image, quality}, {DType::String, {}}, [=](KernelCall& in) {
    return Tensor::string(encodeJpeg(in[0], static_cast<int>(in[1].integer()), chromaDownsampling));
  });
}

} // namespace

void registerImageCodecs(Library& library) {
  const std::string jpegOptions =
      "channels=0, ratio=1, fancy_upscaling=True, try_recover_truncated=False, acceptable_fraction=1, dct_method=''";
  library.add("tf.{io,image}.decode_jpeg", "contents, " + jpegOptions, "Decodes a JPEG image.",
              [](Call& call) -> Value { return emitStill(call, jpegArguments(call), DType::UInt8); });
  library.add("tf.{io,image}.decode_and_crop_jpeg", "contents, crop_window, " + jpegOptions,
              "Decodes only a window [y, x, height, width].", traceDecodeAndCrop);
  library.add("tf.{io,image}.decode_png", "contents, channels=0, dtype=tf.uint8", "Decodes a PNG image.",
              [](Call& call) -> Value {
                if (call.dtype("dtype") != DType::UInt8 && call.dtype("dtype") != DType::UInt16) {
                  failOnDType(call.dtype("dtype"));
                }
                return emitStill(call, {channelsArgument(call)}, call.dtype("dtype"));
              });
  library.add("tf.{io,image}.decode_bmp", "contents, channels=0", "Decodes a BMP image.", [](Call& call) -> Value {
    return emitStill(call, {channelsArgument(call)}, DType::UInt8, Decoder::Bmp);
  });
  library.add("tf.{io,image}.decode_gif", "contents", "Decodes the frames of a GIF image.", [](Call& call) -> Value {
    return emit({call.tensorOf("contents", DType::String)}, {DType::UInt8, Shape{unknownDim} + stillShape(3)},
                [](KernelCall& in) {
                  const Tensor image = decodeAnyImage(in, {3}, DType::UInt8);
                  return image.rank() == 4 ? image : image.reshaped(image.shape().withInserted(0, 1));
                });
  });
  library.add("tf.{io,image}.decode_image",
              "contents, channels=None, dtype=tf.uint8, name=None, expand_animations=True",
              "Decodes JPEG, PNG, GIF or BMP.", traceDecodeImage);
  library.add("tf.{io,image}.extract_jpeg_shape", "contents, output_type=tf.int32",
              "A JPEG's height, width and channels, without decoding it.", [](Call& call) -> Value {
                const DType dtype = call.dtype("output_type");
                return emit({call.tensorOf("contents", DType::String)}, {dtype, {3}}, [dtype](KernelCall& in) {
                  return integersTensor(readJpegShape(in[0].text()).toVector(), dtype);
                });
              });
  library.add("tf.{io,image}.is_jpeg", "contents", "Whether the bytes start like a JPEG.", [](Call& call) -> Value {
    return emit({call.tensorOf("contents", DType::String)}, {DType::Bool, {}},
                [](KernelCall& in) { return Tensor::scalar(sniffImageFormat(in[0].text()) == ImageFormat::Jpeg); });
  });
  library.add("tf.{io,image}.encode_jpeg",
              "image, format='', quality=95, progressive=False, optimize_size=False, chroma_downsampling=True",
              "Encodes a JPEG image.", [](Call& call) -> Value {
                return emitEncodeJpeg(call.tensorOf("image", DType::UInt8), call.indices("quality"),
                                      call.flag("chroma_downsampling"));
              });
  library.add("tf.image.adjust_jpeg_quality", "image, jpeg_quality, dct_method=''", "Encodes and decodes again.",
              [](Call& call) -> Value {
                const Operand image = imageArgument(call, "image");
                const Operand bytes =
                    emitEncodeJpeg(convertImageType(image, DType::UInt8, true), call.indices("jpeg_quality"), true);
                return convertImageType(invokeTensor("tf.io.decode_jpeg",
                                                     {bytes, std::max<std::int64_t>(image.shape().dim(-1), 0)},
                                                     {{"dct_method", call["dct_method"]}}),
                                        image.dtype(), true);
              });
}

} // namespace millrace
