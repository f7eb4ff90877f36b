#pragma once

#include "engine/core/dtype.h"
#include <cstring>

namespace millrace {

/// An operation on one or two single numbers, each held in the low bytes of a word.
using ScalarStep = std::uint64_t (*)(std::uint64_t, std::uint64_t);

template <class T> T fromWord(std::uint64_t word) {
  T value;
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}
template <class T> std::uint64_t toWord(T value) {
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

/// Between two real types.
ScalarStep castingStep(DType from, DType to);

} // namespace millrace
