#pragma once

#include "engine/core/error.h"
#include "engine/core/limits.h"
#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <vector>

namespace millrace {

constexpr std::int64_t unknownDim = -1;

/// A tensor's dimensions. While tracing, a dimension or the rank may be unknown; one type serves both
/// uses, so a shape rule is written once for inference and for running.
class Shape {
public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const std::int64_t> dims) {
    for (const std::int64_t dim : dims) {
      append(dim);
    }
  }
  static Shape unknown() {
    Shape shape;
    shape.rank_ = -1;
    return shape;
  }
  static Shape ofRank(std::int64_t rank);

  bool hasRank() const { return rank_ >= 0; }
  int rank() const { return rank_; }
  bool isScalar() const { return rank_ == 0; }
  bool isFullyKnown() const { return hasRank() && std::find(begin(), end(), unknownDim) == end(); }
  std::int64_t operator[](std::int64_t axis) const { return dims_[axis]; }
  std::int64_t& operator[](std::int64_t axis) { return dims_[axis]; }
  /// Like [], but counts negative axes from the end and gives unknownDim when the rank is unknown.
  std::int64_t dim(std::int64_t axis) const { return hasRank() ? dims_[normalizedAxis(axis)] : unknownDim; }
  const std::int64_t* begin() const { return dims_.data(); }
  const std::int64_t* end() const { return dims_.data() + std::max(rank_, 0); }
  std::vector<std::int64_t> toVector() const { return {begin(), end()}; }

  /// The product of the dimensions, or unknownDim.
  std::int64_t count() const { return rank_ == 0 ? 1 : count(0, rank_); }
  std::int64_t count(int first, int last) const;
  /// Fails unless -rank <= axis < rank.
  int normalizedAxis(std::int64_t axis) const;

  void append(std::int64_t dim) {
    if (rank_ >= limits::rank) {
      failOnRank();
    }
    if (hasRank()) {
      dims_[rank_++] = dim;
    }
  }
  /// These keep an unknown rank unknown.
  Shape slice(int first, int last = limits::rank) const;
  Shape withInserted(std::int64_t axis, std::int64_t dim) const;
  Shape withoutAxis(std::int64_t axis) const;
  Shape withDim(std::int64_t axis, std::int64_t dim) const;
  Shape operator+(const Shape& tail) const;

  bool operator==(const Shape& other) const {
    if (rank_ != other.rank_) {
      return false;
    }
    for (int i = 0; i < rank_; ++i) {
      if (dims_[i] != other.dims_[i]) {
        return false;
      }
    }
    return true;
  }
  bool isCompatibleWith(const Shape& other) const;
  /// All that either shape knows. Fails when they contradict each other.
  Shape mergedWith(const Shape& other) const;
  /// Only what both shapes agree on.
  Shape relaxedWith(const Shape& other) const;
  /// "[2, ?, 3]", or "<unknown>".
  std::string toString() const;

private:
  [[noreturn]] static void failOnRank();

  int rank_ = 0;
  std::array<std::int64_t, limits::rank> dims_{};
};

/// NumPy's broadcasting rule.
Shape broadcastShapes(const Shape& left, const Shape& right);

/// Towards zero. What does not fit, NaN included, gives the lowest integer, as in TensorFlow on x86.
constexpr std::int64_t truncatedInteger(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN;
}

/// These two fail on overflow.
std::int64_t addDims(std::int64_t a, std::int64_t b);
std::int64_t multiplyDims(std::int64_t a, std::int64_t b);

} // namespace millrace

template <> struct fmt::formatter<millrace::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const millrace::Shape& shape, format_context& context) {
    return fmt::format_to(context.out(), "{}", shape.toString());
  }
};
