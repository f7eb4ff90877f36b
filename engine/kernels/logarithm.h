#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace millrace {

/// The logarithm of a double that is not subnormal, rounded to a float. It has no branch, so that loops vectorize.
inline float logarithmAsFloat(double x) {
  constexpr auto rootOfHalf = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr std::uint64_t exponentBits = 0xfffULL << 52;
  // x is 2^exponent times a number within a factor of sqrt(2) of 1.
  const std::uint64_t above = std::bit_cast<std::uint64_t>(x) - rootOfHalf;
  const double exponent = static_cast<std::int32_t>(above >> 32) >> 20;
  const auto rest = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) - (above & exponentBits));
  const double s = (rest - 1) / (rest + 1);
  const double z = s * s;
  const double series = 1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * (1. / 11 + z * (1. / 13))))));
  const double result = exponent * std::numbers::ln2 + 2 * s * series;
  const double atEdge = x == 0 ? -HUGE_VAL : x < 0 ? std::nan("") : x;
  return static_cast<float>(x > 0 && x < HUGE_VAL ? result : atEdge);
}

inline float logarithm(float x) { return logarithmAsFloat(x); }
inline double logarithm(double x) { return std::log(x); }

inline float logarithmOfOnePlus(float x) {
  const float result = logarithmAsFloat(1.0 + x);
  return std::abs(x) < 1e-8F ? x : result;
}
inline double logarithmOfOnePlus(double x) { return std::log1p(x); }

} // namespace millrace
