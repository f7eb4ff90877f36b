#pragma once

#include "engine/core/element.h"

namespace millrace {

enum class Packing : std::uint8_t {
  /// One element. What it shares with a cache or a constant is copied, so that its taker may write to it.
  Single,
  /// Elements of one shape, stacked.
  Stacked,
  /// Elements of one rank. Each part becomes the values of all, flat, and then a row with the shape of each.
  Joined,
};

/// Elements on their way to Python, as arrays of numbers. Handing over costs the same for many as for one.
///
/// A sparse or ragged leaf becomes its parts. Strings become all their bytes, and then where each ends, in their shape.
class Parcel {
public:
  explicit Parcel(Packing packing) : packing_(packing) {}

  static std::vector<Tensor> partsOf(Element element);
  bool accepts(const std::vector<Tensor>& parts) const;
  void add(std::vector<Tensor> parts);
  std::int64_t count() const { return std::ssize(elements_); }
  bool isFull() const;
  /// It is empty afterwards.
  std::vector<Tensor> takeArrays();

private:
  Packing packing_;
  std::vector<std::vector<Tensor>> elements_;
  std::int64_t bytes_ = 0;
};

} // namespace millrace
