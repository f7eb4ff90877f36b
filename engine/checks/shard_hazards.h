#pragma once

#include "engine/checks/workers.h"

namespace millrace {

/// The ways in which the pipeline, sharded so, loses or repeats records in TensorFlow, as far as its graph shows.
Diagnostics shardHazards(const DatasetPtr& original, const ShardedDataset& sharded, ShardPolicy policy,
                         const proto::Options& options);

} // namespace millrace
