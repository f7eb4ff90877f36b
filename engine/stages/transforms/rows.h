#pragma once

#include "engine/core/element.h"

namespace millrace {

/// Splitting a leaf into rows and joining rows into a leaf, for dense, sparse and ragged leaves alike.
ElementSpec unbatchedSpec(const ElementSpec& spec);
ElementSpec batchedSpec(const ElementSpec& spec, std::int64_t batchSize);

/// The number of rows that all of `components` have.
std::int64_t countRows(const ElementSpec& spec, std::span<const Tensor> components);
/// `spec` describes `components`, not the row.
void extractRow(const ElementSpec& spec, std::span<const Tensor> components, std::int64_t row,
                std::vector<Tensor>& out);

/// Joins sparse or ragged rows into the leaf that `batched` describes. A ragged leaf also takes dense rows.
Tensor joinCompositeRows(const LeafSpec& batched, const std::vector<Tensor>& rows);

} // namespace millrace
