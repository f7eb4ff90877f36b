#pragma once

#include "engine/core/philox.h"

namespace millrace {

/// An iterator's key has two halves. The low bits count passes and elements, and are all that a seeded draw sees: calls
/// with one seed draw alike wherever they are, as in TensorFlow. The high bits tell the places apart for the others.
constexpr std::uint64_t passBitsOfKey = (std::uint64_t{1} << 40U) - 1;

inline std::uint64_t keyOfOtherPlace(std::uint64_t key, std::uint64_t place) {
  return (mixKeys(key, place) & ~passBitsOfKey) | (key & passBitsOfKey);
}
inline std::uint64_t keyOfOtherPass(std::uint64_t key, std::uint64_t pass) {
  return (mixKeys(key, pass) & ~passBitsOfKey) | (mixKeys(key & passBitsOfKey, pass) & passBitsOfKey);
}

} // namespace millrace
