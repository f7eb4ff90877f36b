#include "engine/kernels/real_transform.h"

#include "engine/core/vector_loops.h"
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <kiss_fft.h>
#include <numbers>

namespace millrace {

namespace {

constexpr std::int64_t frameLanes = Wide<float>::count;

/// One complex number of each frame.
struct alignas(32) ComplexLanes {
  ComplexLanes operator+(const ComplexLanes& other) const { return {re + other.re, im + other.im}; }
  ComplexLanes operator-(const ComplexLanes& other) const { return {re - other.re, im - other.im}; }
  ComplexLanes operator*(const Complex& root) const {
    return {re * root.real() - im * root.imag(), re * root.imag() + im * root.real()};
  }
  ComplexLanes timesMinusI() const { return {im, -re}; }

  Wide<float>::Lanes re;
  Wide<float>::Lanes im;
};

/// In place, from bit-reversed order, two levels at a time. `roots` are those of twice the length.
inline void transformLanes(std::span<ComplexLanes> values, const Complex* roots) {
  const std::int64_t count = std::ssize(values);
  std::int64_t half = 1;
  if (std::countr_zero(values.size()) % 2 == 1) {
    for (std::int64_t i = 0; i < count; i += 2) {
      const ComplexLanes first = values[i];
      values[i] = first + values[i + 1];
      values[i + 1] = first - values[i + 1];
    }
    half = 2;
  }
  for (; half < count; half *= 4) {
    const std::int64_t rootStep = count / (2 * half);
    for (std::int64_t j = 0; j < half; ++j) {
      const Complex inner = roots[2 * j * rootStep];
      const Complex outer = roots[j * rootStep];
      for (std::int64_t i = j; i < count; i += 4 * half) {
        const ComplexLanes second = values[i + half] * inner;
        const ComplexLanes fourth = values[i + 3 * half] * inner;
        const ComplexLanes sum = values[i] + second;
        const ComplexLanes difference = values[i] - second;
        const ComplexLanes laterSum = (values[i + 2 * half] + fourth) * outer;
        const ComplexLanes laterDifference = ((values[i + 2 * half] - fourth) * outer).timesMinusI();
        values[i] = sum + laterSum;
        values[i + half] = difference + laterDifference;
        values[i + 2 * half] = sum - laterSum;
        values[i + 3 * half] = difference - laterDifference;
      }
    }
  }
}

} // namespace

RealTransform::RealTransform(std::int64_t length) : length_(length) {
  constexpr std::int64_t longestInLanes = 1 << 14;
  if (length < 2 || length > longestInLanes || !std::has_single_bit(static_cast<std::uint64_t>(length))) {
    general_.reset(kiss_fft_alloc(static_cast<int>(length), 0, nullptr, nullptr), std::free);
    return;
  }
  for (std::int64_t bin = 0; bin < bins(); ++bin) {
    roots_.emplace_back(
        std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(bin) / static_cast<double>(length)));
  }
  places_.resize(length / 2);
  for (std::size_t pair = 1; pair < places_.size(); ++pair) {
    places_[pair] = static_cast<std::int32_t>((places_[pair / 2] / 2) + (pair % 2 * places_.size() / 2));
  }
}

void RealTransform::apply(std::span<const float* const> frames, std::span<const float> window, Complex* spectra) const {
  window = window.first(std::min<std::size_t>(window.size(), length_));
  if (!general_) {
    runWide([&] { applyInLanes(frames, window, spectra); });
    return;
  }
  std::vector<kiss_fft_cpx> samples(length_);
  std::vector<kiss_fft_cpx> spectrum(length_);
  for (const float* frame : frames) {
    for (std::size_t i = 0; i < window.size(); ++i) {
      samples[i].r = frame[i] * window[i];
    }
    kiss_fft(general_.get(), samples.data(), spectrum.data());
    spectra = std::transform(spectrum.begin(), spectrum.begin() + bins(), spectra,
                             [](const kiss_fft_cpx& bin) { return Complex(bin.r, bin.i); });
  }
}

/// Even and odd samples are the two parts of a complex signal of half the length.
inline void RealTransform::applyInLanes(std::span<const float* const> frames, std::span<const float> window,
                                        Complex* spectra) const {
  const std::int64_t pairs = length_ / 2;
  std::vector<ComplexLanes> values(pairs);
  for (std::int64_t first = 0; first < std::ssize(frames); first += frameLanes) {
    // The last frame fills the lanes that are left over.
    std::array<const float*, frameLanes> rows{};
    std::array<Complex*, frameLanes> results{};
    for (std::int64_t lane = 0; lane < frameLanes; ++lane) {
      const std::int64_t frame = std::min(first + lane, std::ssize(frames) - 1);
      rows[lane] = frames[frame];
      results[lane] = spectra + frame * bins();
    }
    const auto gather = [&](std::int64_t i, Wide<float>::Lanes& into) {
      into = Wide<float>::Lanes{};
      if (i < std::ssize(window)) {
        into = window[i] * Wide<float>::Lanes{rows[0][i], rows[1][i], rows[2][i], rows[3][i],
                                              rows[4][i], rows[5][i], rows[6][i], rows[7][i]};
      }
    };
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      gather(2 * pair, values[places_[pair]].re);
      gather(2 * pair + 1, values[places_[pair]].im);
    }
    transformLanes(values, roots_.data());
    for (std::int64_t bin = 0; bin <= pairs; ++bin) {
      const ComplexLanes& own = values[bin & (pairs - 1)];
      const ComplexLanes& opposite = values[(pairs - bin) & (pairs - 1)];
      const ComplexLanes mirrored{opposite.re, -opposite.im};
      const ComplexLanes twice = own + mirrored + (own - mirrored).timesMinusI() * roots_[bin];
      const ComplexLanes byFrame{0.5F * __builtin_shufflevector(twice.re, twice.im, 0, 8, 1, 9, 2, 10, 3, 11),
                                 0.5F * __builtin_shufflevector(twice.re, twice.im, 4, 12, 5, 13, 6, 14, 7, 15)};
#pragma GCC unroll 8
      for (std::int64_t lane = 0; lane < frameLanes; ++lane) {
        std::memcpy(static_cast<void*>(results[lane] + bin),
                    reinterpret_cast<const char*>(&byFrame) + lane * sizeof(Complex), sizeof(Complex));
      }
    }
  }
}

} // namespace millrace
