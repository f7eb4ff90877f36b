#include "engine/records/shard_names.h"

#include "engine/core/text.h"
#include <filesystem>
#include <map>
#include <re2/re2.h>
#include <set>

namespace millrace {

std::optional<ShardName> ShardName::of(const std::string& path) {
  static const RE2 pattern(R"((.*)-(\d{1,6})-of-(\d{1,6})([^/\d][^/]*|))", RE2::Latin1);
  ShardName name;
  return RE2::FullMatch(path, pattern, &name.start, &name.index, &name.count, &name.ending) ? std::optional(name)
                                                                                            : std::nullopt;
}

std::vector<std::string> shardSetFaults(const std::vector<std::string>& paths) {
  constexpr std::size_t mostListed = 5;
  std::map<std::pair<std::string, std::string>, std::map<int, std::set<int>>> sets;
  std::set<std::filesystem::path> folders;
  for (const std::string& path : paths) {
    if (const std::optional<ShardName> shard = ShardName::of(path)) {
      sets[{shard->start, shard->ending}];
      folders.insert(std::filesystem::path(path).parent_path());
    }
  }
  for (const std::filesystem::path& folder : folders) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, ignored)) {
      const std::optional<ShardName> shard = ShardName::of(folder / entry.path().filename());
      if (const auto set = shard ? sets.find({shard->start, shard->ending}) : sets.end(); set != sets.end()) {
        set->second[shard->count].insert(shard->index);
      }
    }
  }
  std::vector<std::string> faults;
  for (const auto& [name, counts] : sets) {
    for (const auto& [count, present] : counts) {
      // Some writers count from 1.
      const int first = present.contains(count) ? 1 : 0;
      std::vector<std::string> missing;
      for (int index = first; index < first + count && missing.size() <= mostListed; ++index) {
        if (!present.contains(index)) {
          missing.push_back(missing.size() < mostListed ? fmt::format("{:05}", index) : "…");
        }
      }
      if (!missing.empty()) {
        faults.push_back(fmt::format("{}-*-of-{:05}{} has {} of its {} shards; missing: {}", name.first, count,
                                     name.second, present.size(), count, joined(missing)));
      }
    }
    if (counts.size() > 1) {
      faults.push_back(fmt::format("{}-* has sets of {} and of {} shards, so a pattern reads both", name.first,
                                   counts.begin()->first, counts.rbegin()->first));
    }
  }
  return faults;
}

} // namespace millrace
