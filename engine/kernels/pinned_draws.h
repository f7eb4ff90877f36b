#pragma once

#include <cstdint>
#include <optional>

namespace millrace {

/// While it lives, what is traced on its thread leaves nothing to chance, so that two versions of a random pipeline can
/// be compared. Each random call in a function then draws one value, the same for every call, element and place in a
/// tensor, however the calls are ordered, split or batched. Whatever else lacks a seed gets this one.
class PinnedDraws {
public:
  explicit PinnedDraws(std::int64_t seed) { current = seed; }
  PinnedDraws(const PinnedDraws&) = delete;
  PinnedDraws& operator=(const PinnedDraws&) = delete;
  ~PinnedDraws() { current.reset(); }

  static std::optional<std::int64_t> seed() { return current; }

private:
  static inline thread_local std::optional<std::int64_t> current;
};

} // namespace millrace
