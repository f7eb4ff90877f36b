#include "engine/core/shape.h"

#include "engine/core/text.h"

namespace millrace {

void Shape::failOnRank() { unsupported("a tensor may have at most {} dimensions", limits::rank); }

Shape Shape::ofRank(std::int64_t rank) {
  Shape shape = rank < 0 ? unknown() : Shape();
  for (std::int64_t i = 0; i < rank; ++i) {
    shape.append(unknownDim);
  }
  return shape;
}

std::int64_t addDims(std::int64_t a, std::int64_t b) {
  if (a < 0 || b < 0) {
    return unknownDim;
  }
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::ResourceExhausted, "a tensor of {} and {} values is past the limit of {}", a, b,
         formatBytes(limits::tensorBytes));
  }
  return sum;
}

std::int64_t multiplyDims(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  if (a < 0 || b < 0) {
    return unknownDim;
  }
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::ResourceExhausted, "a tensor of {} by {} values is past the limit of {}", a, b,
         formatBytes(limits::tensorBytes));
  }
  return product;
}

std::int64_t Shape::count(int first, int last) const {
  std::int64_t product = hasRank() ? 1 : unknownDim;
  for (int i = first; i < last; ++i) {
    product = multiplyDims(product, dims_[i]);
  }
  return product;
}

int Shape::normalizedAxis(std::int64_t axis) const {
  if (axis < -rank_ || axis >= rank_) {
    invalid("axis {} is out of range for shape {}", axis, *this);
  }
  return static_cast<int>(axis < 0 ? axis + rank_ : axis);
}

Shape Shape::slice(int first, int last) const {
  if (!hasRank()) {
    return *this;
  }
  last = std::clamp(last, 0, rank_);
  return Shape(std::span(begin() + std::clamp(first, 0, last), begin() + last));
}

Shape Shape::withInserted(std::int64_t axis, std::int64_t dim) const {
  if (!hasRank()) {
    return *this;
  }
  if (axis < -rank_ - 1 || axis > rank_) {
    invalid("a new axis {} is out of range for shape {}", axis, *this);
  }
  const int at = static_cast<int>(axis < 0 ? axis + rank_ + 1 : axis);
  return slice(0, at) + Shape{dim} + slice(at);
}

Shape Shape::withoutAxis(std::int64_t axis) const {
  if (!hasRank()) {
    return *this;
  }
  const int at = normalizedAxis(axis);
  return slice(0, at) + slice(at + 1);
}

Shape Shape::withDim(std::int64_t axis, std::int64_t dim) const {
  Shape result = *this;
  if (hasRank()) {
    result[normalizedAxis(axis)] = dim;
  }
  return result;
}

Shape Shape::operator+(const Shape& tail) const {
  Shape result = tail.hasRank() ? *this : tail;
  for (const std::int64_t dim : tail) {
    result.append(dim);
  }
  return result;
}

bool Shape::isCompatibleWith(const Shape& other) const {
  return !hasRank() || !other.hasRank() ||
         std::equal(begin(), end(), other.begin(), other.end(),
                    [](std::int64_t a, std::int64_t b) { return a < 0 || b < 0 || a == b; });
}

Shape Shape::mergedWith(const Shape& other) const {
  if (!isCompatibleWith(other)) {
    invalid("shapes {} and {} are not compatible", *this, other);
  }
  Shape result = hasRank() ? *this : other;
  for (int i = 0; i < other.rank_; ++i) {
    result[i] = std::max(result[i], other[i]);
  }
  return result;
}

Shape Shape::relaxedWith(const Shape& other) const {
  Shape result = rank_ == other.rank_ ? *this : unknown();
  for (int i = 0; i < result.rank_; ++i) {
    result[i] = dims_[i] == other[i] ? dims_[i] : unknownDim;
  }
  return result;
}

std::string Shape::toString() const {
  std::vector<std::string> parts;
  for (const std::int64_t dim : *this) {
    parts.push_back(dim < 0 ? "?" : std::to_string(dim));
  }
  return hasRank() ? "[" + joined(parts) + "]" : "<unknown>";
}

Shape broadcastShapes(const Shape& left, const Shape& right) {
  if (!left.hasRank() || !right.hasRank()) {
    return Shape::unknown();
  }
  const bool leftIsLonger = left.rank() >= right.rank();
  Shape result = leftIsLonger ? left : right;
  const Shape& shorter = leftIsLonger ? right : left;
  for (int i = 0; i < shorter.rank(); ++i) {
    std::int64_t& dim = result[result.rank() - shorter.rank() + i];
    const std::int64_t other = shorter[i];
    if (dim == 1 || (dim < 0 && other != 1)) {
      dim = other;
    } else if (other >= 0 && other != 1 && other != dim) {
      invalid("shapes {} and {} cannot be broadcast together", left, right);
    }
  }
  return result;
}

} // namespace millrace
