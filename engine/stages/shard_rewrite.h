#pragma once

#include "engine/runtime/dataset.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

using ShardPolicy = proto::DistributeOptions::AutoShardPolicy;

struct ShardSettings {
  std::int64_t workers = 1;
  std::int64_t index = 0;
  ShardPolicy policy = proto::DistributeOptions::AUTO;
  /// If set, sharding by data cuts each batch that enters a final rebatch into this many pieces instead.
  std::optional<std::int64_t> replicas;
};

struct InsertedShard {
  DatasetPtr shard;
  /// The stage whose file names are shared out; null if elements are.
  DatasetPtr reader;
};

struct ShardedDataset {
  DatasetPtr dataset;
  /// AUTO is resolved to FILE or DATA, and anything that shards nothing to OFF.
  ShardPolicy applied = proto::DistributeOptions::OFF;
  std::vector<InsertedShard> shards;
  /// Where AUTO's search for a reader stopped, if it did.
  DatasetPtr blocker;

  /// AUTO has sharded some inputs by file, and then the whole by data.
  bool isShardedTwice() const { return blocker && shards.size() > 1; }
};

constexpr std::string_view shardedTwiceWarning =
    "under the AUTO policy TensorFlow shards one input of this pipeline by file and then the whole by data, which "
    "loses records; set the DATA policy";

/// Applies TensorFlow's rules, its losses included. Under FILE, fails with NotFound, naming the stage in the way.
ShardedDataset insertShards(const DatasetPtr& dataset, const ShardSettings& settings);

/// TensorFlow never shards CsvDataset by file. Millrace does, and exports it so, unless there is only one file.
bool isCsvOfSeveralFiles(const Dataset& dataset);

} // namespace millrace
