#pragma once

#include <array>
#include <cstdint>
#include <utility>

namespace millrace {

/// TensorFlow's random stream: the words of Philox4x32-10 blocks, in order.
class PhiloxStream {
public:
  PhiloxStream() = default;
  PhiloxStream(std::uint64_t key, std::uint64_t counterHigh, std::uint64_t counterLow = 0)
      : key_(key), high_(counterHigh), low_(counterLow) {}
  /// The stream of a `tf.random.stateless_*` call with this seed.
  static PhiloxStream stateless(std::int64_t seed0, std::int64_t seed1);

  std::uint32_t next() {
    if (used_ % 4 == 0) {
      refill();
    }
    return block_[used_++ % 4];
  }
  std::uint64_t next64() {
    const std::uint64_t low = next();
    return low | (std::uint64_t{next()} << 32U);
  }
  /// In [0, 1).
  float uniformFloat() { return static_cast<float>(next() & 0x7fffffU) * 0x1p-23F; }
  double uniformDouble() {
    const std::uint64_t high = next() & 0xfffffU;
    return static_cast<double>((high << 32U) | next()) * 0x1p-52;
  }

  std::uint64_t wordsUsed() const { return used_; }
  void seek(std::uint64_t words) {
    used_ = words;
    refill();
  }

private:
  void refill();

  std::uint64_t key_ = 0;
  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
  std::uint64_t used_ = 0;
  std::array<std::uint32_t, 4> block_{};
};

/// Combines two keys into one that is unrelated to either.
constexpr std::uint64_t mixKeys(std::uint64_t a, std::uint64_t b) {
  std::uint64_t x = a * 0x9e3779b97f4a7c15U + b + 0x632be59bd9b4e019U;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// A different value on every call.
std::uint64_t freshSeed();

} // namespace millrace
