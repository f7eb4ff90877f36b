#include "engine/kernels/support.h"
#include <kiss_fft.h>

namespace millrace {

namespace {

Value complexPart(Call& call, std::int64_t part) {
  return invoke("tf.gather", {invoke("tf.bitcast", {call.tensorOf("input", DType::Complex64), DType::Float32}), part},
                {{"axis", -1}});
}

Operand makeComplex(const Value& real, const Value& imaginary) {
  const std::vector<Operand> parts = toMatchingOperands({real, imaginary}, DType::Float32);
  if (parts[0].dtype() != DType::Float32) {
    unsupported("the parts must be float32, not {}", parts[0].dtype());
  }
  return emit(parts, {DType::Complex64, broadcastShapes(parts[0].shape(), parts[1].shape())}, [](KernelCall& in) {
    Tensor out(DType::Complex64, broadcastShapes(in[0].shape(), in[1].shape()));
    const Tensor first = broadcastTensor(in[0], out.shape());
    const Tensor second = broadcastTensor(in[1], out.shape());
    std::ranges::transform(first.values<float>(), second.values<float>(), out.data<Complex>(),
                           [](float re, float im) { return Complex(re, im); });
    return out;
  });
}

/// Along one axis. With a `length`, the input is cut or padded to it; with `isHalf` too, it is the first half of the
/// spectrum of a real signal.
Operand transformAxis(const Operand& input, std::int64_t axis, bool isInverse, std::optional<std::int64_t> length = {},
                      bool isHalf = false) {
  const Shape shape = length ? input.shape().withDim(axis, *length) : input.shape();
  return emit({input}, {DType::Complex64, shape}, [=](KernelCall& in) {
    const AxisView from(in[0].shape(), axis);
    Tensor out(DType::Complex64, in[0].shape().withDim(axis, length.value_or(from.length)));
    const AxisView to(out.shape(), axis);
    if (out.size() == 0) {
      return out;
    }
    const std::unique_ptr<kiss_fft_state, decltype(&std::free)> plan(
        kiss_fft_alloc(static_cast<int>(to.length), isInverse ? 1 : 0, nullptr, nullptr), std::free);
    const float scale = isInverse ? 1 / static_cast<float>(to.length) : 1;
    std::vector<kiss_fft_cpx> line(to.length);
    std::vector<kiss_fft_cpx> result(to.length);
    for (std::int64_t index = 0; index < to.outer * to.inner; ++index) {
      for (std::int64_t i = 0; i < to.length; ++i) {
        const bool isMirrored = isHalf && i > to.length / 2;
        const std::int64_t at = isMirrored ? to.length - i : i;
        const Complex value = at < from.length ? in[0].data<Complex>()[from.lineStart(index) + at * from.inner] : 0;
        line[i] = {value.real(), isMirrored ? -value.imag() : value.imag()};
      }
      kiss_fft(plan.get(), line.data(), result.data());
      for (std::int64_t i = 0; i < to.length; ++i) {
        out.data<Complex>()[to.lineStart(index) + i * to.inner] = Complex(result[i].r, result[i].i) * scale;
      }
    }
    return out;
  });
}

/// `fft_length`, or else what the last `rank` axes imply.
std::vector<std::int64_t> transformLengths(Call& call, const Operand& input, int rank, bool isHalf) {
  std::vector<std::int64_t> lengths;
  for (int axis = -rank; axis < 0 && !call.has("fft_length"); ++axis) {
    lengths.push_back(isHalf && axis == -1 ? 2 * (input.shape().dim(axis) - 1) : input.shape().dim(axis));
  }
  lengths = call.has("fft_length") ? call.integers("fft_length") : lengths;
  constexpr std::int64_t longest = (1 << 24) / limits::divisor;
  if (std::ssize(lengths) != rank || std::ranges::min(lengths) < 1 || std::ranges::max(lengths) > longest) {
    unsupported("fft_length must be known before the pipeline runs, with {} entries from 1 to {}", rank, longest);
  }
  return lengths;
}

Value traceRealInverse(Call& call, int rank) {
  Operand spectrum = call.tensorOf("input_tensor", DType::Complex64);
  const std::vector<std::int64_t> lengths = transformLengths(call, spectrum, rank, true);
  spectrum = rank == 2 ? transformAxis(spectrum, -2, true, lengths.front()) : spectrum;
  return invoke("tf.math.real", {transformAxis(spectrum, -1, true, lengths.back(), true)});
}

} // namespace

void registerFourier(Library& library) {
  for (const bool isInverse : {false, true}) {
    const std::string name = isInverse ? "tf.signal.ifft" : "tf.signal.fft";
    library.add(
        name, "input", isInverse ? "The complex signal of a spectrum." : "The spectrum of a complex signal.",
        [=](Call& call) -> Value { return transformAxis(call.tensorOf("input", DType::Complex64), -1, isInverse); });
    library.add(name + "2d", "input", "The same over the last two axes.", [=](Call& call) -> Value {
      return transformAxis(transformAxis(call.tensorOf("input", DType::Complex64), -1, isInverse), -2, isInverse);
    });
  }
  library.add("tf.signal.irfft", "input_tensor, fft_length=None", "The real signal of half a spectrum.",
              [](Call& call) { return traceRealInverse(call, 1); });
  library.add("tf.signal.irfft2d", "input_tensor, fft_length=None", "The same over the last two axes.",
              [](Call& call) { return traceRealInverse(call, 2); });
  library.add("tf.signal.rfft2d", "input_tensor, fft_length=None", "The spectrum of a real image.",
              [](Call& call) -> Value {
                const Operand signal = call.tensor("input_tensor");
                const std::vector<std::int64_t> lengths = transformLengths(call, signal, 2, false);
                return transformAxis(invokeTensor("tf.signal.rfft", {signal, integerList({lengths[1]})}), -2, false,
                                     lengths[0]);
              });
  library.add("tf.{,dtypes.}complex", "real, imag", "Complex numbers from their parts.",
              [](Call& call) -> Value { return makeComplex(call["real"], call["imag"]); });
  library.add("tf.math.real", "input", "The real part.", [](Call& call) { return complexPart(call, 0); });
  library.add("tf.math.imag", "input", "The imaginary part.", [](Call& call) { return complexPart(call, 1); });
  library.add("tf.math.conj", "x", "The complex conjugate.", [](Call& call) -> Value {
    const Operand x = call.tensor("x");
    return x.dtype() != DType::Complex64
               ? x
               : makeComplex(invoke("tf.math.real", {x}), invoke("tf.negative", {invoke("tf.math.imag", {x})}));
  });
  library.add("tf.math.angle", "input", "The phase of a complex number.",
              [](Call& call) { return invoke("tf.atan2", {complexPart(call, 1), complexPart(call, 0)}); });
}

} // namespace millrace
