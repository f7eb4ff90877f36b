#include "engine/checks/shard_hazards.h"

#include "engine/checks/mistakes.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"

namespace millrace {

namespace {

bool mayReorder(const Dataset& stage, const proto::Options& options) {
  return stage.has("num_parallel_calls") &&
         !stage.flag("deterministic", !options.has_deterministic() || options.deterministic());
}

} // namespace

Diagnostics shardHazards(const DatasetPtr& original, const ShardedDataset& sharded, ShardPolicy policy,
                         const proto::Options& options) {
  Diagnostics warnings;
  const auto warn = [&](const char* kind, const Dataset& stage, std::string_view text) {
    warnings.push_back(
        {.kind = kind, .text = fmt::format(R"("{}" {})", stage.identity().name, text), .stageId = stage.identity().id});
  };
  if (policy == proto::DistributeOptions::OFF) {
    warnings.push_back(
        {.kind = "sharding_off",
         .text = "the policy is OFF, so every worker reads the same data unless the pipeline shards itself"});
  } else if (policy == proto::DistributeOptions::HINT && sharded.shards.empty()) {
    warnings.push_back(
        {.kind = "no_hint",
         .text = "the policy is HINT but no stage is shard(SHARD_HINT, SHARD_HINT), so every worker reads everything"});
  }
  if (sharded.isShardedTwice()) {
    warnings.push_back({.kind = "auto_loses_records", .text = std::string(shardedTwiceWarning)});
  }
  for (const InsertedShard& inserted : sharded.shards) {
    for (const DatasetPtr& stage : stagesOf(inserted.shard)) {
      if (drawsWithoutSeed(*stage)) {
        warn("unseeded_shuffle", *stage,
             "has no seed and comes before the shard, so each worker picks from another order: some elements are lost "
             "and others repeated; give it a seed");
      } else if (mayReorder(*stage, options)) {
        warn(
            "nondeterministic_order", *stage,
            "may reorder elements before the shard, so workers can lose some and repeat others; make it deterministic");
      }
    }
  }
  const auto isInserted = [](const DatasetPtr& stage) { return stage->has("must_cover"); };
  for (const DatasetPtr& stage : stagesOf(sharded.dataset)) {
    const std::string& op = stage->descriptor().op;
    if (selectsByPosition(*stage) && stage->has("count") && !sharded.shards.empty() &&
        std::ranges::any_of(stagesOf(stage), isInserted)) {
      warn("per_worker_count", *stage,
           fmt::format("comes after the shard, so it {}s that many elements on every worker, not in all", op));
    }
  }
  for (const DatasetPtr& stage : stagesOf(original)) {
    if (stage->descriptor().op == ops::shard && stage->integer("num_shards") > 1 && !sharded.shards.empty()) {
      warn("already_sharded", *stage,
           "already shards the pipeline, and auto-sharding splits that part again; set the OFF policy");
    } else if (stage->descriptor().op == ops::cache && !stage->text("filename").empty()) {
      warn("shared_cache", *stage, "caches to a file; workers that share a disk need a name each");
    }
  }
  return warnings;
}

} // namespace millrace
