#include "engine/formats/array_formats.h"
#include "engine/formats/csv.h"
#include "engine/io/input_stream.h"
#include "engine/kernels/support.h"
#include <cmath>

namespace millrace {

namespace {

Value traceReadFile(Call& call) {
  Trace::current().notePath(call["filename"]);
  return emit(
      {call.tensorOf("filename", DType::String)}, {DType::String, {}},
      [](KernelCall& in) {
        const KernelServices* services = in.evaluation().services;
        Tensor contents = services != nullptr ? services->readFile(in[0].text())
                                              : readWholeFile(*in.evaluation().environment, in[0].text());
        in.evaluation().origin = {intern(in[0].text())};
        return contents;
      },
      Purity::Fresh);
}

Tensor decodeRaw(const Tensor& strings, DType dtype, std::int64_t fixedLength, bool littleEndian) {
  const std::int64_t length = fixedLength >= 0      ? fixedLength
                              : strings.size() == 0 ? 0
                                                    : std::ssize(strings.texts().front());
  if (length % itemSize(dtype) != 0) {
    invalid("{} bytes are not a whole number of {} values", length, dtype);
  }
  Tensor out(dtype == DType::Bool ? DType::UInt8 : dtype, strings.shape() + Shape{length / itemSize(dtype)});
  for (std::int64_t i = 0; i < strings.size(); ++i) {
    const std::string_view bytes = strings.texts()[i];
    if (fixedLength < 0 && std::ssize(bytes) != length) {
      Error error(ErrorCode::InvalidArgument,
                  fmt::format("all strings must have one length, but the first has {} bytes and number {} has {}",
                              length, i, bytes.size()));
      error.row = i;
      throw Error(error);
    }
    char* row = out.raw() + i * length;
    std::fill(row + bytes.copy(row, length), row + length, 0);
  }
  if (!littleEndian) {
    swapByteOrder(out);
  }
  return castTensor(out, dtype);
}

Value traceDecodeRaw(Call& call) {
  const Operand strings = call.tensorOf("input_bytes", DType::String);
  const DType dtype = call.dtype("out_type");
  if (dtype == DType::String) {
    failOnDType(dtype);
  }
  const std::int64_t length = call.has("fixed_length") ? call.integer("fixed_length") : -1;
  return emit({strings}, {dtype, strings.shape() + Shape{length < 0 ? unknownDim : length / itemSize(dtype)}},
              [=, littleEndian = call.flag("little_endian")](KernelCall& in) {
                return decodeRaw(in[0], dtype, length, littleEndian);
              });
}

Value traceDecodeCsv(Call& call) {
  const Operand records = call.tensorOf("records", DType::String);
  std::vector<Tensor> defaults;
  std::vector<TensorSpec> specs;
  for (const Value& item : call.converting("record_defaults", [&] { return call["record_defaults"].items(); })) {
    const Operand value = toOperand(item);
    if (value.constant() == nullptr) {
      unsupported("record_defaults must be known before the pipeline runs");
    }
    defaults.push_back(*value.constant());
    specs.push_back({value.dtype(), records.shape()});
  }
  const CsvColumns prototype({call.text("field_delim"), call.flag("use_quote_delim"), call.text("na_value")}, defaults,
                             call.has("select_cols") ? call.integers("select_cols") : std::vector<std::int64_t>());
  return Value::list(toValues(emitMany({records}, specs, [prototype](KernelCall& in) {
    const std::span columns(&in.output(), prototype.defaults().size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i] = Tensor(prototype.defaults()[i].dtype(), in[0].shape());
    }
    CsvFields scratch;
    for (std::int64_t row = 0; row < in[0].size(); ++row) {
      try {
        prototype.parse(in[0].texts()[row], in[0].owner(), columns, row, scratch);
      } catch (Error& error) {
        error.row = row;
        throw;
      }
    }
  })));
}

Value traceDecodeWav(Call& call) {
  const std::int64_t channels = call.integer("desired_channels");
  const std::int64_t samples = call.integer("desired_samples");
  const auto parts =
      emitMany({call.tensorOf("contents", DType::String)},
               {{DType::Float32, {std::max(samples, unknownDim), std::max(channels, unknownDim)}}, {DType::Int32, {}}},
               [=](KernelCall& in) {
                 const WavSound sound = decodeWav(in[0].text());
                 const std::int64_t stored = sound.samples.dim(1);
                 Tensor audio = Tensor::zeros(
                     DType::Float32, {samples < 0 ? sound.samples.dim(0) : samples, channels < 0 ? stored : channels});
                 const std::int64_t frames = std::min(audio.dim(0), sound.samples.dim(0));
                 for (std::int64_t channel = 0, given = audio.dim(1); channel < given; ++channel) {
                   float* to = audio.data<float>() + channel;
                   const std::int16_t* from = sound.samples.data<std::int16_t>() + std::min(channel, stored - 1);
                   const auto convert = [=](std::int64_t toStep, std::int64_t fromStep) {
                     for (std::int64_t frame = 0; frame < frames; ++frame) {
                       to[frame * toStep] = static_cast<float>(from[frame * fromStep]) / 32768;
                     }
                   };
                   // Only the first vectorizes.
                   given == 1 && stored == 1 ? convert(1, 1) : convert(given, stored);
                 }
                 in.output(0) = audio;
                 in.output(1) = Tensor::scalar(sound.sampleRate);
               });
  return Value::record("DecodeWav", {{"audio", parts[0]}, {"sample_rate", parts[1]}});
}

Value traceBitcast(Call& call) {
  const Operand x = call.tensor("input");
  const DType dtype = call.dtype("type");
  if (x.dtype() >= DType::String || dtype >= DType::String) {
    failOnDType(DType::String);
  }
  const auto rule = [from = itemSize(x.dtype()), to = itemSize(dtype)](const Shape& shape) {
    return from == to ? shape : from > to ? shape + Shape{from / to} : shape.withoutAxis(-1);
  };
  return emit({x}, {dtype, rule(x.shape())}, [=](KernelCall& in) {
    return tensorFromBytes(dtype, rule(in[0].shape()), {in[0].raw(), static_cast<std::size_t>(in[0].rawSize())});
  });
}

} // namespace

void registerDecoding(Library& library) {
  library.add("tf.{io,compat.v1}.read_file", "filename", "The bytes of a file.", traceReadFile);
  library.add("tf.{io,compat.v1}.decode_raw", "input_bytes, out_type, little_endian=True, fixed_length=None",
              "Reads bytes as numbers.", traceDecodeRaw);
  library.add("tf.{io,compat.v1}.decode_csv",
              "records, record_defaults, field_delim=',', use_quote_delim=True, na_value='', select_cols=None",
              "The typed fields of CSV lines.", traceDecodeCsv);
  library.add("tf.audio.decode_wav", "contents, desired_channels=-1, desired_samples=-1",
              "The samples and rate of a 16-bit WAV file.", traceDecodeWav);
  library.add("tf.bitcast", "input, type", "Reads the same bytes as another type.", traceBitcast);
  library.add("tf.{io,compat.v1}.serialize_tensor", "tensor", "A tensor as a TensorProto.", [](Call& call) -> Value {
    return emit({call.tensor("tensor")}, {DType::String, {}},
                [](KernelCall& in) { return Tensor::string(encodeTensorProto(in[0])); });
  });
  library.add("tf.{io,compat.v1}.parse_tensor", "serialized, out_type", "The tensor in a TensorProto.",
              [](Call& call) -> Value {
                const DType dtype = call.dtype("out_type");
                return emit({call.tensorOf("serialized", DType::String)}, {dtype, Shape::unknown()},
                            [dtype](KernelCall& in) {
                              Tensor tensor = decodeTensorProto(in[0].text());
                              if (tensor.dtype() != dtype) {
                                invalid("the tensor is {}, but out_type is {}", tensor.dtype(), dtype);
                              }
                              return tensor;
                            });
              });
}

} // namespace millrace
