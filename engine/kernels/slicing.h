#pragma once

#include <cstdint>
#include <optional>

namespace millrace {

struct SliceRange {
  std::int64_t start;
  std::int64_t step;
  std::int64_t count;
};

/// Python's rule for `start:stop:step` over `length` items.
SliceRange resolveSlice(std::optional<std::int64_t> start, std::optional<std::int64_t> stop, std::int64_t step,
                        std::int64_t length);

} // namespace millrace
