#include "engine/core/philox.h"

#include <Random123/philox.h>
#include <atomic>
#include <random>

namespace millrace {

PhiloxStream PhiloxStream::stateless(std::int64_t seed0, std::int64_t seed1) {
  PhiloxStream scrambler(0x02461e293ec8f720U, seed1, seed0);
  const std::uint64_t key = scrambler.next64();
  return {key, scrambler.next64()};
}

void PhiloxStream::refill() {
  const auto word = [](std::uint64_t value, unsigned half) {
    return static_cast<std::uint32_t>(value >> (32U * half));
  };
  const std::uint64_t low = low_ + used_ / 4;
  const philox4x32_ctr_t result = philox4x32_R(10, {{word(low, 0), word(low, 1), word(high_, 0), word(high_, 1)}},
                                               {{word(key_, 0), word(key_, 1)}});
  block_ = {result.v[0], result.v[1], result.v[2], result.v[3]};
}

std::uint64_t freshSeed() {
  static const std::uint64_t base = mixKeys(std::random_device()(), std::random_device()());
  static std::atomic<std::uint64_t> calls;
  return mixKeys(base, ++calls);
}

} // namespace millrace
