#pragma once

#include "engine/core/dtype.h"
#include <memory>
#include <span>
#include <vector>

struct kiss_fft_state;

namespace millrace {

/// The spectra of many real frames. For a length that is a power of two, each lane of a vector takes one frame.
class RealTransform {
public:
  explicit RealTransform(std::int64_t length);

  std::int64_t bins() const { return length_ / 2 + 1; }
  /// Each frame has a sample for each weight of `window`, and is cut or padded to the length.
  void apply(std::span<const float* const> frames, std::span<const float> window, Complex* spectra) const;

private:
  inline void applyInLanes(std::span<const float* const> frames, std::span<const float> window, Complex* spectra) const;

  std::int64_t length_;
  /// Null for a power of two.
  std::shared_ptr<kiss_fft_state> general_;
  /// For each bin, the root of unity.
  std::vector<Complex> roots_;
  /// For each pair of samples, its number with the bits reversed.
  std::vector<std::int32_t> places_;
};

} // namespace millrace
