#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <filesystem>

namespace millrace {

namespace {

/// Empty for a cache in memory.
std::filesystem::path cacheFileOf(const Dataset& stage) {
  return isOp(stage, ops::cache) ? std::filesystem::path(stage.text("filename")).lexically_normal() : "";
}

} // namespace

void checkSharedCacheFile(MistakeSearch& search, const DatasetPtr& cache) {
  const std::filesystem::path file = cacheFileOf(*cache);
  const auto first =
      std::ranges::find_if(search.stages, [&](const DatasetPtr& other) { return cacheFileOf(*other) == file; });
  if (file.empty() || *first == cache || (*first)->inputs() == cache->inputs()) {
    return;
  }
  const std::string ownFile =
      fmt::format("{}-{}", file.string(), std::ranges::find(search.stages, cache) - search.stages.begin());
  search.report(
      "shared_cache_file", *cache,
      fmt::format("it has the same file as \"{}\", so in TensorFlow whichever is read second gives the other's "
                  "elements, or fails; give each cache a file of its own",
                  nameOfStage(*first)),
      {"Give it a file of its own", {edits::SetArgument{idOfStage(cache), "filename", pythonQuoted(ownFile)}}});
}

} // namespace millrace
