#pragma once

#include "engine/runtime/dataset.h"

namespace millrace {

bool isUnseeded(const Dataset& stage);
/// Whether a dataset that one of the stage's functions makes has no seed, or may reorder its elements.
bool makesUnorderedDatasets(const Dataset& stage, const SiteTable& table);

} // namespace millrace
