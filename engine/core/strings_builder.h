#pragma once

#include "engine/core/tensor.h"

namespace millrace {

/// Collects the items of a string tensor. New text is packed into a few blocks instead of one allocation each.
class StringsBuilder {
public:
  explicit StringsBuilder(std::int64_t expectedCount = 0, std::int64_t expectedBytes = 256)
      : nextBlockBytes_(expectedBytes) {
    requireTensorBytes(expectedCount, sizeof(std::string_view));
    items_.reserve(expectedCount);
  }

  /// Adds an item of `length` bytes for the caller to fill.
  char* addUnset(std::size_t length);
  void add(std::string_view text) { std::copy(text.begin(), text.end(), addUnset(text.size())); }
  /// Adds without copying. The text must lie in a tensor passed to `borrow`.
  void addView(std::string_view text) { items_.push_back(text); }
  void borrow(const Tensor& source) { blocks_.push_back(source.owner()); }
  std::int64_t size() const { return std::ssize(items_); }

  Tensor finish(const Shape& shape) const;
  Tensor finish() const { return finish({size()}); }

private:
  std::vector<std::string_view> items_;
  std::vector<Buffer> blocks_;
  std::span<char> room_;
  std::int64_t nextBlockBytes_;
  std::int64_t textBytes_ = 0;
};

} // namespace millrace
