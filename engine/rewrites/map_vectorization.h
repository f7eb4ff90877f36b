#pragma once

#include "engine/rewrites/rewrite_passes.h"

namespace millrace {

/// If the stage is a batch of a map that can be vectorized, gives that map after the batch. Else gives the stage.
DatasetPtr vectorizeMapBefore(const DatasetPtr& stage, Rewriting& rewriting);

} // namespace millrace
