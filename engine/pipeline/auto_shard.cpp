#include "engine/pipeline/auto_shard.h"

#include "engine/stages/shard_rewrite.h"

namespace millrace {

DatasetPtr autoShard(const DatasetPtr& dataset, const WorkerShard& shard,
                     proto::DistributeOptions::AutoShardPolicy policy, Environment& environment) {
  const ShardedDataset sharded = insertShards(dataset, {shard.workers, shard.index, policy});
  if (sharded.isShardedTwice()) {
    environment.warn({.kind = "auto_loses_records", .text = std::string(shardedTwiceWarning)});
  }
  return sharded.dataset;
}

} // namespace millrace
