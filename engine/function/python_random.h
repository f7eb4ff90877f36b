#pragma once

#include <array>
#include <cstdint>
#include <random>

namespace millrace {

/// Python's `random.Random(seed)`. TensorFlow draws the seeds of unseeded stages from it.
class PythonRandom {
public:
  explicit PythonRandom(std::int64_t seed);
  /// `randrange(bound)`, for a bound below 2^32.
  std::int64_t below(std::int64_t bound);

private:
  std::mt19937 generator_;
};

} // namespace millrace
