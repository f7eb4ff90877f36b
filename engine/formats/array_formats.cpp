#include "engine/formats/array_formats.h"

#include "engine/core/strings_builder.h"
#include "engine/core/tensor_ops.h"
#include "engine/core/text.h"
#include "engine/formats/file_kind.h"
#include "engine/formats/wire.h"
#include <numeric>
#include <re2/re2.h>

namespace millrace {

namespace {

/// TensorFlow's DataType numbers, in the order of DType.
constexpr std::array<std::uint64_t, 14> dataTypeNumbers = {10, 6, 5, 3, 9, 4, 17, 22, 23, 19, 1, 2, 8, 7};

Shape decodeShapeProto(WireReader reader) {
  Shape shape;
  while (!reader.atEnd()) {
    reader.expect(wireTag(2, WireType::Delimited));
    WireReader dim = reader.nested();
    if (!dim.atEnd()) {
      dim.expect(wireTag(1, WireType::Varint));
    }
    shape.append(dim.atEnd() ? 0 : static_cast<std::int64_t>(dim.varint()));
  }
  return shape;
}

/// A string tensor's content is every length, then every text.
Tensor decodeStringContent(std::string_view content, const Shape& shape) {
  WireReader reader(content, "TensorProto");
  std::vector<std::uint64_t> lengths;
  for (std::int64_t i = 0; i < shape.count(); ++i) {
    lengths.push_back(reader.varint());
  }
  StringsBuilder strings;
  for (const std::uint64_t length : lengths) {
    strings.add(reader.take(length));
  }
  return strings.finish(shape);
}

/// NumPy pads strings with zeros to one width, and stores text as UTF-32.
Tensor decodeNpyStrings(std::string_view data, const Shape& shape, int width, bool unicode) {
  const Tensor units = tensorFromBytes(unicode ? DType::UInt32 : DType::UInt8, {shape.count(), width}, data);
  StringsBuilder strings(shape.count());
  for (std::int64_t i = 0; i < shape.count(); ++i) {
    std::string text;
    for (std::int64_t j = 0; j < width; ++j) {
      const auto unit = static_cast<std::int32_t>(units.integerAt(i * width + j));
      if (unicode) {
        appendCodePoint(text, unit);
      } else {
        text += static_cast<char>(unit);
      }
    }
    strings.add(std::string_view(text).substr(0, text.find_last_not_of('\0') + 1));
  }
  return strings.finish(shape);
}

std::string_view takeWavBytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) {
    invalid("the WAV file is truncated, or has stray bytes after a chunk (TensorFlow allows no padding there)");
  }
  return std::exchange(rest, rest.substr(count)).substr(0, count);
}

std::uint32_t takeWavChunkSize(std::string_view& rest) {
  return loadLittleEndian<std::uint32_t>(takeWavBytes(rest, 4).data());
}

std::string_view takeWavFormat(std::string_view& rest) {
  static const std::vector<std::string> skipped = {"JUNK", "bext", "iXML", "qlty", "mext", "levl", "link", "axml"};
  for (std::string_view kind = takeWavBytes(rest, 4); kind != "fmt "; kind = takeWavBytes(rest, 4)) {
    if (std::ranges::find(skipped, kind) == skipped.end()) {
      invalid("the WAV file has the chunk {} before its format, where TensorFlow allows only {}; save it without "
              "metadata",
              excerpt(kind), joined(skipped));
    }
    takeWavBytes(rest, takeWavChunkSize(rest));
  }
  const std::string_view format = takeWavBytes(rest, takeWavChunkSize(rest));
  if (format.size() != 16 && format.size() != 18) {
    invalid("only plain 16-bit PCM WAV files can be decoded, whose format chunk has 16 or 18 bytes, but this has {}",
            format.size());
  }
  return format;
}

} // namespace

Tensor tensorFromBytes(DType dtype, const Shape& shape, std::string_view bytes) {
  if (multiplyDims(shape.count(), itemSize(dtype)) != std::ssize(bytes)) {
    invalid("{} bytes do not make a {} tensor of shape {}", bytes.size(), dtype, shape);
  }
  Tensor tensor(dtype == DType::Bool ? DType::UInt8 : dtype, shape);
  std::copy(bytes.begin(), bytes.end(), tensor.raw());
  return castTensor(tensor, dtype);
}

void swapByteOrder(Tensor& tensor) {
  const std::int64_t item = itemSize(tensor.dtype());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    std::reverse(tensor.raw() + i * item, tensor.raw() + (i + 1) * item);
  }
}

WavSound decodeWav(std::string_view bytes) {
  if (!bytes.starts_with("RIFF") || bytes.find("WAVE") != 8) {
    invalid("expected a WAV file, but the data {}", describeUnknownData(bytes));
  }
  std::string_view rest = bytes.substr(12);
  const std::string_view format = takeWavFormat(rest);
  const auto code = loadLittleEndian<std::uint16_t>(format.data());
  const auto bits = loadLittleEndian<std::uint16_t>(&format[14]);
  if (code != 1 || bits != 16) {
    invalid("only 16-bit PCM WAV files can be decoded, but this has format {} with {} bits", code, bits);
  }
  const std::int64_t channels = loadLittleEndian<std::uint16_t>(&format[2]);
  const std::int64_t rate = loadLittleEndian<std::uint32_t>(&format[4]);
  const std::int64_t secondBytes = loadLittleEndian<std::uint32_t>(&format[8]);
  const std::int64_t frameBytes = loadLittleEndian<std::uint16_t>(&format[12]);
  if (channels == 0 || frameBytes != 2 * channels || secondBytes != frameBytes * rate) {
    invalid("the WAV header contradicts itself: {} channels at {} Hz, but {} bytes a frame and {} a second", channels,
            rate, frameBytes, secondBytes);
  }

  std::optional<Tensor> samples;
  while (!rest.empty()) {
    const std::string_view kind = takeWavBytes(rest, 4);
    const std::int64_t size = takeWavChunkSize(rest);
    if (!std::in_range<std::int32_t>(size)) {
      invalid("the bytes are not a valid WAV file: the chunk {} claims {} bytes; was it written to a pipe?",
              excerpt(kind), size);
    }
    if (kind != "data") {
      rest.remove_prefix(std::min(size, std::ssize(rest)));
    } else if (samples) {
      invalid("the WAV file has more than one data chunk");
    } else {
      const std::int64_t frames = size / frameBytes;
      samples = tensorFromBytes(DType::Int16, {frames, channels}, takeWavBytes(rest, frames * frameBytes));
    }
  }
  if (!samples) {
    invalid("the WAV file has no data chunk, or a chunk of odd length hides it from TensorFlow");
  }
  return {*samples, static_cast<std::int32_t>(rate)};
}

Tensor decodeNpy(std::string_view bytes) {
  if (bytes.starts_with("PK")) {
    unsupported("this is a .npz archive; save each array as .npy");
  }
  WireReader reader(bytes, ".npy file");
  if (reader.take(6) != "\x93NUMPY") {
    invalid("the bytes are not a valid .npy file: the data {}", describeUnknownData(bytes));
  }
  const bool shortHeader = reader.take(2).front() == 1;
  const std::string header(reader.take(shortHeader ? loadLittleEndian<std::uint16_t>(reader.take(2).data())
                                                   : loadLittleEndian<std::uint32_t>(reader.take(4).data())));
  std::string order;
  std::string kind;
  std::string dims;
  int width = 0;
  if (!RE2::PartialMatch(header, R"('descr': '([<>|=])([biufSU])(\d+)'.*'shape': \(([\d, ]*)\))", &order, &kind, &width,
                         &dims) ||
      width == 0) {
    unsupported("only .npy arrays of numbers or strings can be loaded, but the header is {}", excerpt(header));
  }
  std::vector<std::int64_t> sizes;
  for (const std::string_view dim : splitText(dims, ',')) {
    if (const auto size = parseInteger(dim)) {
      sizes.push_back(*size);
    }
  }
  const bool columnMajor = header.find("'fortran_order': True") != std::string::npos;
  if (columnMajor) {
    std::reverse(sizes.begin(), sizes.end());
  }

  Tensor array;
  if (kind == "S" || kind == "U") {
    array = decodeNpyStrings(reader.rest(), Shape(sizes), width, kind == "U");
  } else {
    const auto dtype = kind == "b" ? DType::Bool
                                   : dtypeFromName(fmt::format("{}{}",
                                                               kind == "f"   ? "float"
                                                               : kind == "u" ? "uint"
                                                                             : "int",
                                                               std::int64_t{width} * 8));
    if (!dtype) {
      reader.malformed();
    }
    array = tensorFromBytes(*dtype, Shape(sizes), reader.rest());
    if (order == ">") {
      swapByteOrder(array);
    }
  }
  std::iota(sizes.rbegin(), sizes.rend(), 0);
  return columnMajor ? transposeTensor(array, sizes) : array;
}

std::string encodeTensorProto(const Tensor& tensor) {
  requireTensorBytes(tensor.byteSize());
  std::string shape;
  for (const std::int64_t size : tensor.shape()) {
    std::string dim;
    if (size != 0) {
      dim += '\x08';
      appendVarint(dim, size);
    }
    appendDelimited(shape += '\x12', dim);
  }
  std::string bytes = "\x08";
  appendVarint(bytes, dataTypeNumbers.at(static_cast<std::size_t>(tensor.dtype())));
  appendDelimited(bytes += '\x12', shape);
  if (tensor.dtype() == DType::String) {
    for (const std::string_view text : tensor.texts()) {
      appendDelimited(bytes += '\x42', text);
    }
  } else if (tensor.size() > 0) {
    appendDelimited(bytes += '\x22', {tensor.raw(), static_cast<std::size_t>(tensor.rawSize())});
  }
  return bytes;
}

Tensor decodeTensorProto(std::string_view bytes) {
  WireReader reader(bytes, "TensorProto");
  reader.expect(wireTag(1, WireType::Varint));
  const auto* number = std::find(dataTypeNumbers.begin(), dataTypeNumbers.end(), reader.varint());
  if (number == dataTypeNumbers.end()) {
    reader.malformed();
  }
  const auto dtype = static_cast<DType>(number - dataTypeNumbers.begin());
  Shape shape;
  std::string_view content;
  StringsBuilder strings;
  while (!reader.atEnd()) {
    switch (reader.varint()) {
    case wireTag(2, WireType::Delimited):
      shape = decodeShapeProto(reader.nested());
      break;
    case wireTag(4, WireType::Delimited):
      content = reader.delimited();
      break;
    case wireTag(8, WireType::Delimited):
      strings.add(reader.delimited());
      break;
    default:
      unsupported("only tensors written by tf.io.serialize_tensor can be parsed");
    }
  }
  if (dtype != DType::String) {
    return tensorFromBytes(dtype, shape, content);
  }
  return content.empty() ? strings.finish(shape) : decodeStringContent(content, shape);
}

} // namespace millrace
