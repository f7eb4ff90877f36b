#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"

namespace millrace {

namespace {

bool repeatsForEver(const Dataset& stage) {
  return isOp(stage, "repeat") && stage.integerOr("count", -1) < 0 && stage.cardinality() != 0;
}

/// A function that ignores its input makes up data, which may well be meant to stay the same.
bool augmentsAtRandom(const Dataset& stage) {
  if (!stage.has("map_func") || stage.function("map_func").statefulOps.empty()) {
    return false;
  }
  const Function& function = stage.function("map_func");
  const auto isParameter = [&](const NodeInput& input) {
    return input.slot >= 0 && input.slot < function.parameterCount;
  };
  return std::ranges::any_of(function.results, isParameter) ||
         std::ranges::any_of(function.nodes,
                             [&](const Node& node) { return std::ranges::any_of(node.inputs, isParameter); });
}

/// The stages whose elements reach `stage`, inputs first. What follows a take is a fixed sample, and meant to be.
void addCachedStages(const Dataset& stage, std::vector<DatasetPtr>& stages, std::set<DatasetPtr>& seen) {
  for (const DatasetPtr& input : stage.inputs()) {
    const std::string& op = input->descriptor().op;
    if (op != "take" && op != "skip" && op != "take_while" && op != "cache" && seen.insert(input).second) {
      addCachedStages(*input, stages, seen);
      stages.push_back(input);
    }
  }
}

bool joinsBranches(const DatasetPtr& stage) { return stage->inputs().size() > 1; }

Fix cacheRemoval(const DatasetPtr& cache) {
  return {"Remove the cache", [id = idOfStage(cache)](Document& document) { removeStage(document, id); }};
}

/// `chain` runs from the first stage that must not be cached to the one before the cache. As much work as possible
/// stays before the cache, and shuffles and repeats follow it in their order.
Fix cacheReordering(const MistakeSearch& search, const DatasetPtr& cache, std::span<const DatasetPtr> chain) {
  if (!search.isUnbranched(chain) || std::ranges::any_of(chain, joinsBranches)) {
    return cacheRemoval(cache);
  }
  if (chain.front()->identity().op == "make_csv_dataset") {
    return {"Repeat after the cache", [table = idOfStage(chain.front()), id = idOfStage(cache)](Document& document) {
              setArgument(document, table, "num_epochs", "1");
              insertStageAfter(document, id, "repeat");
            }};
  }
  std::vector<std::string> delayed;
  std::string barrier;
  bool reshufflesFiles = false;
  for (auto stage = chain.begin(); stage != chain.end() && barrier.empty(); ++stage) {
    const bool isOfFiles = std::any_of(stage, chain.end(), [](const DatasetPtr& later) { return readsFiles(*later); });
    if (isOp(**stage, "shuffle") && (isOfFiles || (*stage)->identity().op == "list_files")) {
      reshufflesFiles = true;
    } else if (isOp(**stage, "shuffle") || isOp(**stage, "repeat")) {
      delayed.push_back(idOfStage(*stage));
    } else if (augmentsAtRandom(**stage) || !(isPerElement(**stage) || readsFiles(**stage) ||
                                              isOp(**stage, "flat_map") || isOp(**stage, "interleave"))) {
      barrier = idOfStage(*stage);
    }
  }
  const bool addsShuffle =
      reshufflesFiles && !search.leadsTo(cache, reshuffles) &&
      std::ranges::count_if(chain, [](const DatasetPtr& stage) { return reshuffles(*stage); }) == 1;
  return {addsShuffle ? "Shuffle after the cache" : "Cache earlier", [=, id = idOfStage(cache)](Document& document) {
            if (!barrier.empty()) {
              moveStageBefore(document, id, barrier);
            }
            for (auto stage = delayed.rbegin(); stage != delayed.rend(); ++stage) {
              moveStageAfter(document, *stage, id);
            }
            if (addsShuffle) {
              insertStageAfter(document, id, "shuffle", {{"buffer_size", std::to_string(usualShuffleBuffer)}});
            }
          }};
}

} // namespace

void checkCache(MistakeSearch& search, const DatasetPtr& cache) {
  std::vector<DatasetPtr> chain;
  std::set<DatasetPtr> seen;
  addCachedStages(*cache, chain, seen);
  const auto find = [&](const MistakeSearch::Test& test) {
    return std::ranges::find_if(chain, [&](const DatasetPtr& stage) { return test(*stage); });
  };
  // A zip ends with its shortest input.
  const bool mayEnd = std::ranges::any_of(chain, joinsBranches) && cache->cardinality() != infiniteCardinality;
  const auto repeat = mayEnd ? chain.end() : find(repeatsForEver);
  const auto random = find(augmentsAtRandom);
  const bool isShuffledLater = search.leadsTo(cache, reshuffles);
  // list_files shuffles unless it is told not to, so only a repeat shows that its order was meant to change.
  const bool isRepeatedLater = search.leadsTo(cache, [](const Dataset& stage) { return isOp(stage, "repeat"); });
  const auto shuffle = find([&](const Dataset& stage) {
    if (!reshuffles(stage) || !(standsAlone(stage) || (isRepeatedLater && stage.identity().op == "list_files"))) {
      return false;
    }
    // A later shuffle renews the order, but not which elements share a batch.
    const auto own = find([&](const Dataset& other) { return &other == &stage; });
    return !isShuffledLater ||
           (standsAlone(stage) &&
            std::any_of(own, chain.end(), [](const DatasetPtr& later) { return isBatching(*later); }) &&
            std::none_of(own, chain.end(), [](const DatasetPtr& later) { return readsFiles(*later); }));
  });
  const auto first = std::min({repeat, random, shuffle});
  if (first == chain.end()) {
    return;
  }
  Fix fix = cacheReordering(search, cache, {first, chain.end()});
  if (repeat != chain.end()) {
    search.report(
        "cache_after_repeat", *cache,
        fmt::format(
            R"(it caches "{}", which never ends, so it grows until {} is full and nothing is ever read back; cache before the repeat)",
            nameOfStage(*repeat), cache->text("filename").empty() ? "memory" : "the disk"),
        std::move(fix));
  } else if (random != chain.end()) {
    search.report(
        "cache_after_random", *cache,
        fmt::format(
            R"(it caches what "{0}" draws with {1}, so every epoch gets the first epoch's random values; cache before "{0}")",
            nameOfStage(*random), (*random)->function("map_func").statefulOps.front()),
        std::move(fix));
  } else {
    search.report(
        "cache_after_shuffle", *cache,
        fmt::format(
            R"(it caches the order that "{}" gives, so every epoch has the first epoch's {}; shuffle after the cache)",
            nameOfStage(*shuffle), isShuffledLater ? "batches" : "order"),
        std::move(fix));
  }
}

void checkTakeAfterCache(MistakeSearch& search, const DatasetPtr& take) {
  const std::vector<DatasetPtr> chain = chainBefore(*take, [](const Dataset& stage) {
    return isPerElement(stage) || isBatching(stage) || isOp(stage, "shuffle") || isOp(stage, "repeat") ||
           isOp(stage, "skip");
  });
  const DatasetPtr& cache = chain.back();
  // Any other reader may fill it.
  if (!isOp(*cache, "cache") || cache->cardinality() == infiniteCardinality || search.isPeek(*take) ||
      !search.isUnbranched(chain)) {
    return;
  }
  auto read = static_cast<double>(take->integer("count"));
  for (const DatasetPtr& stage : chain) {
    if (isOp(*stage, "filter") || (isOp(*stage, "shuffle") && stage->integer("buffer_size") < 0)) {
      return;
    }
    if (isBatching(*stage)) {
      read *= static_cast<double>(stage->integer("batch_size"));
    } else if (isOp(*stage, "skip") || isOp(*stage, "shuffle")) {
      read += static_cast<double>(stage->integer(isOp(*stage, "skip") ? "count" : "buffer_size"));
    }
  }
  const std::optional<double> size = search.sizes.count(cache);
  const bool isExact = cache->cardinality() >= 0;
  if (!size || read >= (isExact ? *size : 0.8 * *size)) {
    return;
  }
  // Caching after the take must not freeze what now changes from pass to pass.
  const bool mayMove = std::ranges::none_of(stagesOf(take), [](const DatasetPtr& stage) {
    return reshuffles(*stage) || augmentsAtRandom(*stage) || isOp(*stage, "repeat");
  });
  search.report(
      "cache_never_filled", *cache,
      fmt::format(
          R"("{}" ends each pass after {} of {} elements, so the cache is never complete, is thrown away each time and saves no work; {})",
          nameOfStage(take), formatQuantity(read), describeCount(*cache, *size),
          mayMove ? "cache after the take" : "remove it, or read it to its end"),
      mayMove ? Fix{"Cache after the take", [id = idOfStage(cache), last = idOfStage(take)](
                                                Document& document) { moveStageAfter(document, id, last); }}
              : cacheRemoval(cache));
}

} // namespace millrace
