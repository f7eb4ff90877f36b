#pragma once

#include <cstdint>
#include <span>

namespace millrace {

/// The loops that image and feature pipelines spend their time in, compiled for several instruction sets and chosen at
/// run time. They round exactly as the plain loops would.

template <class Loop> [[gnu::target("avx2"), gnu::flatten]] void runWithAvx2(const Loop& loop) { loop(); }
/// Runs a plain loop as the compiler vectorizes it for AVX2, where the CPU has that.
template <class Loop> void runWide(const Loop& loop) { __builtin_cpu_supports("avx2") ? runWithAvx2(loop) : loop(); }
/// As many values as such a loop takes at once. Hold it in local variables, or in a type that is aligned to its size.
template <class T> struct Wide {
  using Lanes [[gnu::vector_size(32)]] = T;
  static constexpr std::int64_t count = 32 / sizeof(T);
};

enum class FloatOperation : std::uint8_t { Add, Subtract, Multiply, Divide };
/// `out` may be `left`. If `rightRepeats`, `right` is one value.
void combineFloats(FloatOperation operation, const float* left, const float* right, bool rightRepeats, float* out,
                   std::int64_t count);
void bytesToFloats(const std::uint8_t* bytes, float* out, std::int64_t count);
/// `out = top + (bottom - top) * fraction`.
void blendFloats(const float* top, const float* bottom, float fraction, float* out, std::int64_t count);

/// For a target too large to stay in the caches: it is written without being read first, and evicts nothing.
void copyPastCaches(const char* from, char* to, std::int64_t bytes);

/// Two pixels, and how far a point lies from the first towards the second.
struct Neighbours {
  std::int64_t low;
  std::int64_t high;
  float fraction;
};
/// Blends pixels of three channels. It reads one value past the last pixel that `columns` names, and writes one past
/// its last result.
void interpolateRgb(const std::uint8_t* row, std::span<const Neighbours> columns, float* out);
void interpolateRgb(const float* row, std::span<const Neighbours> columns, float* out);

} // namespace millrace
