#pragma once

#include <optional>
#include <string>
#include <vector>

namespace millrace {

/// A name such as train-00002-of-00016.tfrecord.
struct ShardName {
  static std::optional<ShardName> of(const std::string& path);

  std::string start;
  int index = 0;
  int count = 0;
  std::string ending;
};

/// A sentence for each set of shards among `paths` that lacks some on the disk, or lies beside a set of another size.
std::vector<std::string> shardSetFaults(const std::vector<std::string>& paths);

} // namespace millrace
