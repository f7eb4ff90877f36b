#pragma once

#include "engine/core/tensor.h"
#include <stop_token>

namespace millrace {

/// Figures over all values of one part of some elements. Strings count by their length in bytes.
struct ValueSummary {
  bool isOfLengths = false;
  std::int64_t count = 0;
  /// NaN and infinities, which the other figures leave out.
  std::int64_t nonFinite = 0;
  double least = 0;
  double most = 0;
  double mean = 0;
  double deviation = 0;
  /// Equal intervals from `least` to `most`, or one for each of a few integers. Empty without finite values.
  std::vector<std::int64_t> bins;
};

/// Passes over what is neither a real number nor a string.
ValueSummary summarizeValues(const std::vector<Tensor>& tensors, const std::stop_token& stop);

} // namespace millrace
