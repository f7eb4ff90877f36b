#pragma once

#include "engine/pipeline/plan.h"
#include <map>

namespace millrace {

/// The Python function that an auto_shard stage calls, defined under `name`.
std::string autoShardFunction(const std::string& name);
/// The same for TensorFlow 1.15, whose op takes no policy.
std::string version1AutoShardFunction(const std::string& name);

/// TensorFlow shards by file only before a flat_map that builds one of its readers, and CsvDataset is not among them.
/// This function puts such a flat_map, which reads nothing, after a dataset of file names.
std::string shardByFileFunction(const std::string& name);
/// Whether the stage reads CSV files that Millrace would shard by file, so that its names need that function.
bool needsShardByFile(const Document& document, const Plan& plan, const proto::Stage& stage);

/// What it takes for all workers to see one order before `build_dataset` shards it. Otherwise they would lose some
/// elements and repeat others.
struct SharedOrder {
  /// By stage id and parameter, the Python of an argument that a sharded pipeline gets.
  std::map<std::pair<std::string, std::string>, std::string> arguments;
  /// Why no argument can do it; empty if they do.
  std::string obstacle;
};
SharedOrder sharedOrderFor(const Document& document, const Plan& plan);

} // namespace millrace
