#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/transforms/element_wise.h"

namespace millrace {

namespace {

bool repeatsForEver(const Dataset& stage) {
  return isOp(stage, ops::repeat) && stage.integerOr("count", -1) < 0 && stage.cardinality() != 0;
}

/// The stages whose elements reach `stage`, inputs first. What follows a take is a fixed sample, and meant to be,
/// unless its values are drawn.
void addCachedStages(const Dataset& stage, std::vector<DatasetPtr>& stages, std::set<DatasetPtr>& seen) {
  for (const DatasetPtr& input : stage.inputs()) {
    const bool isSample =
        selectsByPosition(*input) && !isOp(*input, ops::shard) &&
        (neverEnds(input->input()) ||
         std::ranges::none_of(stagesOf(input), [](const DatasetPtr& before) { return augmentsAtRandom(*before); }));
    if (!isSample && flowOf(*input).buffering != Buffering::All && seen.insert(input).second) {
      addCachedStages(*input, stages, seen);
      stages.push_back(input);
    }
  }
}

bool joinsBranches(const DatasetPtr& stage) { return stage->inputs().size() > 1; }

Remedy cacheRemoval(const DatasetPtr& cache) { return {"Remove the cache", {edits::Remove{idOfStage(cache)}}}; }

/// `chain` runs from the first stage that must not be cached to the one before the cache. As much work as possible
/// stays before the cache, and shuffles and repeats follow it in their order.
Remedy cacheReordering(const MistakeSearch& search, const DatasetPtr& cache, std::span<const DatasetPtr> chain) {
  if (!search.isUnbranched(chain) || std::ranges::any_of(chain, joinsBranches)) {
    return cacheRemoval(cache);
  }
  if (chain.front()->identity().op == ops::makeCsvDataset) {
    return {"Repeat after the cache",
            {edits::SetArgument{idOfStage(chain.front()), "num_epochs", "1"},
             edits::InsertAfter{idOfStage(cache), ops::repeat}}};
  }
  std::vector<std::string> delayed;
  std::string barrier;
  bool reshufflesFiles = false;
  for (auto stage = chain.begin(); stage != chain.end() && barrier.empty(); ++stage) {
    const bool isOfFiles = std::any_of(stage, chain.end(), [](const DatasetPtr& later) { return readsFiles(*later); });
    if (flowOf(**stage).order == Order::Shuffles && (isOfFiles || (*stage)->identity().op == ops::listFiles)) {
      reshufflesFiles = true;
    } else if (flowOf(**stage).order == Order::Shuffles || flowOf(**stage).count == Count::Repeats) {
      delayed.push_back(idOfStage(*stage));
    } else if (augmentsAtRandom(**stage) || !(isPerElement(**stage) || (flowOf(**stage).count == Count::Expands &&
                                                                        (delayed.empty() || readsFiles(**stage))))) {
      barrier = idOfStage(*stage);
    }
  }
  const bool addsShuffle =
      reshufflesFiles && !search.leadsTo(cache, reshuffles) &&
      std::ranges::count_if(chain, [](const DatasetPtr& stage) { return reshuffles(*stage); }) == 1;
  Remedy fix{addsShuffle ? "Shuffle after the cache" : "Cache earlier"};
  const std::string& id = idOfStage(cache);
  if (!barrier.empty()) {
    fix.edits.emplace_back(edits::MoveBefore{id, barrier});
  }
  for (auto stage = delayed.rbegin(); stage != delayed.rend(); ++stage) {
    fix.edits.emplace_back(edits::MoveAfter{*stage, id});
  }
  if (addsShuffle) {
    fix.edits.emplace_back(edits::InsertAfter{id, ops::shuffle, {{"buffer_size", std::to_string(usualShuffleBuffer)}}});
  }
  return fix;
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
  const bool isRepeatedLater = search.leadsTo(cache, [](const Dataset& stage) { return isOp(stage, ops::repeat); });
  const auto shuffle = find([&](const Dataset& stage) {
    if (!reshuffles(stage) || !(standsAlone(stage) || (isRepeatedLater && stage.identity().op == ops::listFiles))) {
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
  // A score is steadier on frozen data.
  if (first == chain.end() || (repeat == chain.end() && search.isHeldOut(*cache))) {
    return;
  }
  Remedy fix = cacheReordering(search, cache, {first, chain.end()});
  // What is paired with another branch may rely on both being frozen, and so may whatever picks from a shuffle.
  const Dataset* dependent = search.findReader(*cache, pairsInputs);
  const bool isRemoved = !fix.edits.empty() && std::holds_alternative<edits::Remove>(fix.edits.front());
  for (const DatasetPtr& thawed : isRemoved ? stagesOf(cache) : std::vector(first, chain.end())) {
    dependent = dependent == nullptr && reshuffles(*thawed) ? search.orderDependentAfter(*thawed) : dependent;
  }
  if (repeat != chain.end()) {
    // A cache that is never complete changes no element, and neither does its removal.
    fix = dependent != nullptr ? cacheRemoval(cache) : fix;
    search.report(
        "cache_after_repeat", *cache,
        fmt::format(
            R"(it caches "{}", which never ends, so it grows until {} is full and nothing is ever read back; cache before the repeat)",
            nameOfStage(*repeat), cache->text("filename").empty() ? "memory" : "the disk"),
        std::move(fix));
  } else if (random != chain.end()) {
    search.reportReordering(
        "cache_after_random", *cache,
        fmt::format(
            R"(it caches what "{0}" draws with {1}, so every epoch gets the first epoch's {2}; cache before "{0}")",
            nameOfStage(*random), elementFunction(**random).statefulOps.front(),
            flowOf(**random).count == Count::Drops ? "choice of rows" : "random values"),
        std::move(fix), dependent);
  } else {
    search.reportReordering(
        "cache_after_shuffle", *cache,
        fmt::format(R"(it caches the order that "{}" gives, so every epoch has the first epoch's {}; {})",
                    nameOfStage(*shuffle), isShuffledLater ? "batches" : "order",
                    dependent != nullptr ? "keep both, and add a shuffle further on" : "shuffle after the cache"),
        std::move(fix), dependent);
  }
}

void checkCacheSize(MistakeSearch& search, const DatasetPtr& cache) {
  // Fewer would have to be so large that reading some to weigh them would not be cheap.
  constexpr double leastWeighed = 200;
  const double count = cache->text("filename").empty() ? search.sizes.count(cache).value_or(0) : 0;
  const double bytes = count < leastWeighed ? 0 : count * search.sizes.elementBytes(cache).value_or(0);
  if (bytes > search.memoryBytes()) {
    search.reportReordering(
        "cache_too_large", *cache,
        fmt::format("its {} elements take about {}, and this machine has {}, so the job is killed in its first epoch; "
                    "cache them while they are small, or in a file",
                    describeCount(*cache, count), formatBytes(bytes), formatBytes(search.memoryBytes())),
        cacheRemoval(cache),
        std::ranges::any_of(stagesOf(cache), [](const DatasetPtr& stage) { return drawsOnEachPass(*stage); })
            ? search.orderDependentAfter(*cache)
            : nullptr);
  }
}

void checkPrefetchSize(MistakeSearch& search, const DatasetPtr& prefetch) {
  constexpr double leastWeighed = 16;
  const auto buffer = static_cast<double>(prefetch->integerOr("buffer_size", autotune));
  const double held = buffer < leastWeighed  ? 0
                      : neverEnds(*prefetch) ? buffer
                                             : std::min(buffer, search.sizes.count(prefetch).value_or(0));
  const double bytes = held < leastWeighed ? 0 : held * search.sizes.elementBytes(prefetch).value_or(0);
  if (bytes > search.memoryBytes() / 2) {
    search.report("prefetch_too_large", *prefetch,
                  fmt::format("it holds up to {} {}, which take about {}, and this machine has {}, so the job may be "
                              "killed once the model is the slower side; leave the size to AUTOTUNE",
                              formatQuantity(held), givesBatches(*prefetch) ? "batches" : "elements",
                              formatBytes(bytes), formatBytes(search.memoryBytes())),
                  Remedy::settingArgument("buffer_size", "tf.data.AUTOTUNE"));
  }
}

void checkTakeAfterCache(MistakeSearch& search, const DatasetPtr& take) {
  const std::vector<DatasetPtr> chain = chainBefore(*take, [](const Dataset& stage) {
    return isPerElement(stage) || isBatching(stage) || isOp(stage, ops::shuffle) || isOp(stage, ops::repeat) ||
           isOp(stage, ops::skip);
  });
  const DatasetPtr& cache = chain.back();
  // Any other reader may fill it.
  if (!isOp(*cache, ops::cache) || cache->cardinality() == infiniteCardinality || search.isPeek(*take) ||
      !search.isUnbranched(chain)) {
    return;
  }
  auto read = static_cast<double>(*statedSizeOf(*take));
  for (const DatasetPtr& stage : chain) {
    const bool dropsByValue =
        flowOf(*stage).count == Count::Drops && !selectsByPosition(*stage) && !flowOf(*stage).dropsErrors;
    if (dropsByValue || (isBatching(*stage) && !statedSizeOf(*stage)) ||
        (isOp(*stage, ops::shuffle) && stage->integer("buffer_size") < 0)) {
      return;
    }
    if (isBatching(*stage)) {
      read *= static_cast<double>(*statedSizeOf(*stage));
    } else if (isOp(*stage, ops::skip) || isOp(*stage, ops::shuffle)) {
      read += static_cast<double>(stage->integer(isOp(*stage, ops::skip) ? "count" : "buffer_size"));
    }
  }
  const std::optional<double> size = search.sizes.count(cache);
  const bool isExact = cache->cardinality() >= 0;
  if (!size || read >= (isExact ? *size : 0.8 * *size)) {
    return;
  }
  // Caching after the take must not freeze what now changes from pass to pass.
  const bool mayMove = std::ranges::none_of(stagesOf(take), [](const DatasetPtr& stage) {
    return reshuffles(*stage) || augmentsAtRandom(*stage) || drawsInFunctions(*stage) || repeats(*stage);
  });
  search.report(
      "cache_never_filled", *cache,
      fmt::format(
          R"("{}" ends each pass after {} of {} elements, so the cache is never complete, is thrown away each time and saves no work; {})",
          nameOfStage(take), formatQuantity(read), describeCount(*cache, *size),
          mayMove ? "cache after the take" : "remove it, or read it to its end"),
      mayMove ? Remedy{"Cache after the take", {edits::MoveAfter{idOfStage(cache), idOfStage(take)}}}
              : cacheRemoval(cache));
}

} // namespace millrace
