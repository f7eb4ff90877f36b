#pragma once

#include "engine/core/tensor.h"
#include <memory>
#include <string>
#include <vector>

namespace millrace {

/// What an iterator yields: one tensor per leaf of its ElementSpec, in flat order.
struct Element {
  /// Makes this a one-component element from `from`, reusing the storage that it has.
  Tensor& resetToSingle(const Origin& from = {}) {
    if (components.size() != 1) {
      components.resize(1);
    }
    origin = from;
    rowOrigins.reset();
    return components.front();
  }
  std::int64_t byteSize() const {
    std::int64_t bytes = 0;
    for (const Tensor& component : components) {
      bytes += component.byteSize();
    }
    return bytes;
  }
  Origin originOfRow(std::int64_t row) const {
    return rowOrigins && row < std::ssize(*rowOrigins) ? (*rowOrigins)[row] : origin;
  }

  std::vector<Tensor> components;
  Origin origin;
  /// For a batch read from files, where each row came from.
  std::shared_ptr<const std::vector<Origin>> rowOrigins;
};

/// The tuples and dicts around an element's leaves. Dicts flatten in sorted key order, as in TensorFlow.
struct Structure {
  enum class Kind : std::uint8_t { Leaf, None, Tuple, Dict };

  static Structure tupleOf(std::vector<Structure> items);
  int leafCount() const;
  /// Ignores the order in which a dict's keys were inserted.
  bool operator==(const Structure& other) const {
    return kind == other.kind && keys == other.keys && children == other.children;
  }

  Kind kind = Kind::Leaf;
  std::vector<Structure> children;
  /// A dict's keys, sorted, or a named tuple's fields.
  std::vector<std::string> keys;
  /// Positions in `keys`, in the order in which Python iterates over the dict.
  std::vector<int> insertionOrder;
};

struct ElementSpec;

struct LeafSpec {
  enum class Kind : std::uint8_t { Tensor, Sparse, Ragged, Dataset };

  /// A ragged leaf of ragged rank 0 travels as a plain tensor, but batches into a ragged one.
  bool isPlainTensor() const { return kind == Kind::Tensor || (kind == Kind::Ragged && raggedRank == 0); }
  std::string_view className() const;
  std::string toString() const;

  DType dtype = DType::Variant;
  Shape shape;
  Kind kind = Kind::Tensor;
  int raggedRank = 0;
  /// The type in which users see the row splits, which travel as int64.
  DType splitsType = DType::Int64;
  std::shared_ptr<const ElementSpec> element;
};

struct ElementSpec {
  static ElementSpec single(DType dtype, const Shape& shape = {});
  static ElementSpec tupleOf(const std::vector<ElementSpec>& items);
  /// The spec of a tuple's or dict's item.
  ElementSpec child(std::size_t index) const;
  /// The most precise spec that fits both, or nothing if structure or types differ.
  std::optional<ElementSpec> relaxedWith(const ElementSpec& other) const;
  bool fits(const Element& value) const;
  /// Such as `(uint8 [?, ?, 3], {"label": int64})`.
  std::string toString() const;
  /// A name for each leaf, such as `0.image`.
  std::vector<std::string> leafPaths() const;

  Structure structure;
  std::vector<LeafSpec> leaves;
};

} // namespace millrace
