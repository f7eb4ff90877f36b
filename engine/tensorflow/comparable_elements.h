#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

/// The document with a seed for each unseeded stage and with unordered stages put in order, so that two runs can be
/// compared element by element. `notes` gets a sentence for each kind of change.
Document withFixedOrder(Document document, const Plan& plan, std::vector<std::string>& notes);

/// Why TensorFlow need not give the same values for `dataset`, which is one of the plan's; empty if it must.
std::string chanceIn(const DatasetPtr& dataset, const Plan& plan);

/// A nested dataset is compared up to here, on both sides.
constexpr int longestNestedDataset = 1000;

/// Appends the element's plain tensors, each with its leaf's path: a sparse or ragged leaf gives those that it is made
/// of, a nested dataset its members'.
void flattenInto(const ElementSpec& spec, const Element& element, Run& run,
                 std::vector<std::pair<std::string, Tensor>>& parts);

} // namespace millrace
