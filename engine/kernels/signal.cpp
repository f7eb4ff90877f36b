#include "engine/kernels/real_transform.h"
#include "engine/kernels/support.h"
#include <bit>
#include <cmath>
#include <numbers>

namespace millrace {

namespace {

std::int64_t checkedSignalLength(const char* name, std::int64_t length) {
  constexpr std::int64_t longest = (1 << 24) / limits::divisor;
  if (length < 1 || length > longest) {
    invalid("{} must be from 1 to the limit of {}, not {}", name, longest, length);
  }
  return length;
}

std::int64_t lengthArgument(Call& call, const char* name) { return checkedSignalLength(name, call.integer(name)); }

Value raisedCosine(Call& call, double level) {
  const std::int64_t length = lengthArgument(call, "window_length");
  const std::int64_t period = length - (call.flag("periodic") && length % 2 == 0 ? 0 : 1);
  std::vector<double> window(length, 1);
  for (std::int64_t i = 0; i < length && length > 1; ++i) {
    window[i] =
        level - (1 - level) * std::cos(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period));
  }
  return Operand(castTensor(Tensor::vector(window), call.dtype("dtype")));
}

Shape framedShape(const Shape& shape, std::int64_t length, std::int64_t step, bool padsEnd) {
  const std::int64_t samples = shape.dim(-1);
  return shape.withDim(-1, samples < 0        ? unknownDim
                           : padsEnd          ? (samples + step - 1) / step
                           : samples < length ? 0
                                              : (samples - length) / step + 1) +
         Shape{length};
}

Operand emitFrames(const Operand& signal, std::int64_t length, std::int64_t step, bool padsEnd) {
  const auto rule = [=](const Shape& shape) { return framedShape(shape, length, step, padsEnd); };
  return emit({signal}, {signal.dtype(), rule(signal.shape())}, [=](KernelCall& in) {
    Tensor frames = Tensor::zeros(in[0].dtype(), rule(in[0].shape()));
    const std::int64_t samples = in[0].dim(-1);
    for (std::int64_t frame = 0; frame < frames.size() / length; ++frame) {
      const std::int64_t start = frame % frames.dim(-2) * step;
      frames.copyFrom(frame * length, in[0], frame / frames.dim(-2) * samples + start,
                      std::min(length, samples - start));
    }
    return frames;
  });
}

/// Of the frames, `step` apart and as long as `window`, that fit in each signal. Without a window, of the signal
/// itself.
Operand emitRealTransform(const Operand& signal, std::int64_t length, const std::vector<float>& window = {},
                          std::int64_t step = 0) {
  if (signal.dtype() != DType::Float32) {
    unsupported("the signal must be float32, not {}", signal.dtype());
  }
  const auto transform = std::make_shared<const RealTransform>(checkedSignalLength("fft_length", length));
  const auto rule = [=, size = std::ssize(window), bins = transform->bins()](const Shape& shape) {
    return (step > 0 ? framedShape(shape, size, step, false) : shape).withDim(-1, bins);
  };
  return emit({signal}, {DType::Complex64, rule(signal.shape())}, [=](KernelCall& in) {
    Tensor spectra(DType::Complex64, rule(in[0].shape()));
    const std::int64_t samples = in[0].dim(-1);
    const std::int64_t framesEach = step > 0 ? spectra.dim(-2) : 1;
    std::vector<const float*> frames(spectra.size() / transform->bins());
    for (std::int64_t frame = 0; frame < std::ssize(frames); ++frame) {
      frames[frame] = in[0].data<float>() + frame / framesEach * samples + frame % framesEach * step;
    }
    transform->apply(frames, step > 0 ? window : std::vector<float>(std::min(samples, length), 1),
                     spectra.data<Complex>());
    return spectra;
  });
}

Value traceStft(Call& call) {
  const Operand signal = call.tensor("signals");
  const std::int64_t length = lengthArgument(call, "frame_length");
  const std::int64_t step = lengthArgument(call, "frame_step");
  const std::int64_t transformed = call.has("fft_length")
                                       ? lengthArgument(call, "fft_length")
                                       : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)));
  const Operand window =
      toOperand(call.has("window_fn")        ? call["window_fn"].call({{length}, {{"dtype", signal.dtype()}}})
                : call.wasGiven("window_fn") ? invoke("tf.ones", {integerList({length}), signal.dtype()})
                                             : invoke("tf.signal.hann_window", {length, true, signal.dtype()}),
                signal.dtype());
  if (const Tensor* weights = window.constant(); weights != nullptr && weights->dtype() == DType::Float32 &&
                                                 weights->shape() == Shape{length} && !call.flag("pad_end")) {
    return emitRealTransform(signal, transformed, {weights->values<float>().begin(), weights->values<float>().end()},
                             step);
  }
  return emitRealTransform(
      invokeTensor("tf.multiply", {emitFrames(signal, length, step, call.flag("pad_end")), window}), transformed);
}

Value traceMelMatrix(Call& call) {
  const std::int64_t bands = lengthArgument(call, "num_mel_bins");
  const std::int64_t bins = lengthArgument(call, "num_spectrogram_bins");
  const double nyquist = call.number("sample_rate") / 2;
  const auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double lowest = mel(call.number("lower_edge_hertz"));
  const double spacing = (mel(call.number("upper_edge_hertz")) - lowest) / static_cast<double>(bands + 1);
  if (!(spacing > 0) || lowest < 0 || call.number("upper_edge_hertz") > nyquist) {
    invalid("the edges must rise from at least 0 to at most half the sample rate");
  }
  Tensor weights = Tensor::zeros(DType::Float64, {bins, bands});
  for (std::int64_t bin = 1; bin < bins; ++bin) {
    const double position =
        (mel(nyquist * static_cast<double>(bin) / static_cast<double>(bins - 1)) - lowest) / spacing;
    for (std::int64_t band = 0; band < bands; ++band) {
      weights.data<double>()[bin * bands + band] =
          std::max(1 - std::abs(position - static_cast<double>(band + 1)), 0.0);
    }
  }
  return Operand(castTensor(weights, call.dtype("dtype")));
}

Value traceMfcc(Call& call) {
  const Operand energies = call.tensor("log_mel_spectrograms");
  const std::int64_t bands = energies.shape().dim(-1);
  if (bands < 1) {
    unsupported("the number of mel bins must be known before the pipeline runs");
  }
  Tensor cosines(DType::Float64, {bands, bands});
  const auto count = static_cast<double>(bands);
  for (std::int64_t band = 0; band < bands; ++band) {
    for (std::int64_t k = 0; k < bands; ++k) {
      cosines.data<double>()[band * bands + k] =
          std::sqrt(2 / count) * std::cos(std::numbers::pi * static_cast<double>(k * (2 * band + 1)) / (2 * count));
    }
  }
  return invoke("tf.tensordot", {energies, Operand(castTensor(cosines, energies.dtype())), 1});
}

} // namespace

void registerSignal(Library& library) {
  library.add("tf.signal.hann_window", "window_length, periodic=True, dtype=tf.float32", "A Hann window.",
              [](Call& call) { return raisedCosine(call, 0.5); });
  library.add("tf.signal.hamming_window", "window_length, periodic=True, dtype=tf.float32", "A Hamming window.",
              [](Call& call) { return raisedCosine(call, 0.54); });
  library.add("tf.signal.frame", "signal, frame_length, frame_step, pad_end=False",
              "Cuts the last axis into overlapping frames.", [](Call& call) -> Value {
                return emitFrames(call.tensor("signal"), lengthArgument(call, "frame_length"),
                                  lengthArgument(call, "frame_step"), call.flag("pad_end"));
              });
  library.add("tf.signal.rfft", "input_tensor, fft_length=None", "The spectrum of a real signal.",
              [](Call& call) -> Value {
                const Operand signal = call.tensor("input_tensor");
                if (!call.has("fft_length") && signal.shape().dim(-1) < 1) {
                  unsupported("fft_length must be given, as the signal's length is not known before the pipeline runs");
                }
                return emitRealTransform(signal, call.has("fft_length")
                                                     ? invokeTensor("tf.reduce_max", {call["fft_length"]}).asDim()
                                                     : signal.shape().dim(-1));
              });
  library.add("tf.signal.stft", "signals, frame_length, frame_step, fft_length=None, window_fn=None, pad_end=False",
              "The spectra of frames, under a Hann window unless window_fn is given.", traceStft);
  library.add("tf.signal.linear_to_mel_weight_matrix",
              "num_mel_bins=20, num_spectrogram_bins=129, sample_rate=8000, lower_edge_hertz=125.0, "
              "upper_edge_hertz=3800.0, dtype=tf.float32",
              "Weights from spectrum bins to mel bands.", traceMelMatrix);
  library.add("tf.signal.mfccs_from_log_mel_spectrograms", "log_mel_spectrograms",
              "Mel-frequency cepstral coefficients.", traceMfcc);
}

} // namespace millrace
