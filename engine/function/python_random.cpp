#include "engine/function/python_random.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace millrace {

namespace {

/// Fills the generator's state as the Mersenne Twister's array seeding does, which Python uses for integers.
struct ArraySeeding {
  using result_type = std::uint32_t;

  template <class Output> void generate(Output state, Output end) const {
    const auto size = static_cast<std::uint32_t>(end - state);
    const auto folded = [&](std::uint32_t i) {
      const auto previous = static_cast<std::uint32_t>(state[i - 1]);
      return previous ^ (previous >> 30U);
    };
    state[0] = 19650218U;
    for (std::uint32_t i = 1; i < size; ++i) {
      state[i] = 1812433253U * folded(i) + i;
    }
    std::uint32_t at = 1;
    for (std::uint32_t step = 0; step < 2 * size - 1; ++step) {
      const auto word = static_cast<std::uint32_t>(step % key.size());
      state[at] = step < size ? (state[at] ^ (folded(at) * 1664525U)) + key[word] + word
                              : (state[at] ^ (folded(at) * 1566083941U)) - at;
      if (++at == size) {
        state[0] = state[size - 1];
        at = 1;
      }
    }
    state[0] = 0x80000000U;
  }

  std::vector<std::uint32_t> key;
};

} // namespace

PythonRandom::PythonRandom(std::int64_t seed) {
  const std::uint64_t magnitude = seed < 0 ? 0 - static_cast<std::uint64_t>(seed) : seed;
  ArraySeeding seeding{{static_cast<std::uint32_t>(magnitude)}};
  if ((magnitude >> 32U) != 0) {
    seeding.key.push_back(static_cast<std::uint32_t>(magnitude >> 32U));
  }
  generator_.seed(seeding);
}

std::int64_t PythonRandom::below(std::int64_t bound) {
  const auto unusedBits = std::countl_zero(static_cast<std::uint32_t>(bound));
  while (true) {
    if (const auto value = static_cast<std::int64_t>(generator_() >> unusedBits); value < bound) {
      return value;
    }
  }
}

} // namespace millrace
