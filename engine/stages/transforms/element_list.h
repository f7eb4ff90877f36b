#pragma once

#include "engine/runtime/iterator.h"

namespace millrace {

/// The in-memory datasets that window and group_by_window make as they run.
const StageDescriptor& elementListStage();

/// Declares such datasets while tracing. The result is for `makeElementList`.
std::int64_t addElementListSite(const ElementSpec& spec);
/// `values` holds the components of each element in turn.
Tensor makeElementList(const RunContext& run, std::int64_t site, std::vector<Tensor> values);
LeafSpec datasetLeaf(const ElementSpec& spec);

} // namespace millrace
