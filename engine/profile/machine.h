#pragma once

#include <cstdint>
#include <string>

namespace millrace {

/// Where a profile was taken.
struct Machine {
  static Machine current();
  /// Such as "AMD EPYC 7B13, 2 cores, 23 GiB, Linux 6.1".
  std::string describe(int cores) const;

  std::string processor;
  std::int64_t memoryBytes = 0;
  std::string system;
};

} // namespace millrace
