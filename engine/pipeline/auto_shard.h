#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

/// The pipeline as one worker of several reads it, by TensorFlow's rules for each policy.
DatasetPtr autoShard(const DatasetPtr& dataset, const WorkerShard& shard,
                     proto::DistributeOptions::AutoShardPolicy policy, Environment& environment);

} // namespace millrace
