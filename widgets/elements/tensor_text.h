#pragma once

#include "engine/core/element.h"
#include "engine/pipeline/run.h"

namespace millrace {

/// One part of an element or, with `row`, one row of that part of a batch. It may be dense, ragged or sparse.
struct ElementPart {
  /// The length of the first dimension; nothing for a scalar or a dataset.
  std::optional<std::int64_t> rowCount() const;
  /// The dense tensor, or the values that a ragged or sparse one holds.
  Tensor values() const;
  /// Its start, in Python's notation. `run` reads a nested dataset.
  std::string text(Run& run) const;

  const Tensor& tensor;
  const LeafSpec& leaf;
  std::optional<std::int64_t> row;
};

} // namespace millrace
