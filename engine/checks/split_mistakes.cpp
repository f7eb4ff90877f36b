#include "engine/checks/mistake_search.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/shard_rewrite.h"

namespace millrace {

namespace {

Edit seeding(const Dataset& stage) {
  return edits::SetArgument{stage.identity().id, stage.identity().op == ops::makeCsvDataset ? "shuffle_seed" : "seed",
                            fixedSeed};
}

/// Gives the shuffle one order for all passes and all runs.
void freezeShuffle(Remedy& fix, const DatasetPtr& shuffle) {
  const std::string& id = idOfStage(shuffle);
  if (standsAlone(*shuffle)) {
    fix.edits.emplace_back(edits::SetArgument{id, "reshuffle_each_iteration", "False"});
    if (drawsWithoutSeed(*shuffle)) {
      fix.edits.push_back(seeding(*shuffle));
    }
    return;
  }
  fix.edits.emplace_back(edits::SetArgument{id, "shuffle", "False"});
  if (shuffle->identity().op == ops::listFiles) {
    fix.edits.emplace_back(edits::InsertAfter{
        id,
        ops::shuffle,
        {{"buffer_size", "tf.data.UNKNOWN_CARDINALITY"}, {"seed", fixedSeed}, {"reshuffle_each_iteration", "False"}}});
  }
}

/// The part that is trained on gets back the new order in each epoch that the frozen shuffles gave it.
Remedy splitFix(const MistakeSearch& search, const std::vector<DatasetPtr>& shuffles, const DatasetPtr& take,
                const DatasetPtr& skip) {
  const DatasetPtr& part = search.feedsOutput(take) ? take : skip;
  const bool needsShuffle =
      search.feedsOutput(take) != search.feedsOutput(skip) && !search.leadsTo(part, reshuffles) &&
      search.orderDependentAfter(*part) == nullptr &&
      !search.leadsTo(part, [](const Dataset& stage) { return isOp(stage, ops::cache) || isOp(stage, ops::take); });
  const DatasetPtr& nearest = shuffles.front();
  const std::int64_t buffer =
      part->inputs().front() == nearest && standsAlone(*nearest) ? nearest->integer("buffer_size") : usualShuffleBuffer;
  Remedy fix{"Shuffle once before the split"};
  for (std::set<std::string> frozen; const DatasetPtr& shuffle : shuffles) {
    if (frozen.insert(idOfStage(shuffle)).second) {
      freezeShuffle(fix, shuffle);
    }
  }
  if (needsShuffle) {
    fix.edits.emplace_back(
        edits::InsertAfter{idOfStage(part), ops::shuffle, {{"buffer_size", std::to_string(buffer)}}});
  }
  return fix;
}

void checkOrderBeforeShard(MistakeSearch& search, const DatasetPtr& shard) {
  for (const DatasetPtr& stage : stagesOf(shard)) {
    if (drawsWithoutSeed(*stage) && stage->cardinality() != 1) {
      search.report(
          "shard_after_unseeded_shuffle", *stage,
          fmt::format(
              R"(it has no seed and comes before "{}", so each worker takes its share of another order: some elements are read twice and others never; give it a seed, or shard first)",
              nameOfStage(shard)),
          {"Give it a seed", {seeding(*stage)}});
    }
  }
}

void checkFilesPerWorker(MistakeSearch& search, const Dataset& shard, const Dataset& blamed, std::string_view remedy,
                         Remedy fix) {
  const std::int64_t files = shard.input().cardinality();
  const std::int64_t workers = shard.integer("num_shards");
  if (files > 0 && files < workers) {
    search.report("too_few_files", blamed,
                  fmt::format("{} workers share {} file{}, so {} of them get{} no data and the job fails or hangs; "
                              "write more files, or {}",
                              workers, files, files == 1 ? "" : "s", workers - files, workers - files == 1 ? "s" : "",
                              remedy),
                  std::move(fix));
  }
}

} // namespace

void checkSplit(MistakeSearch& search, const DatasetPtr& take) {
  const auto history = [](const Dataset& stage) {
    return chainBefore(stage, [](const Dataset& /*before*/) { return true; });
  };
  const std::vector<DatasetPtr> taken = history(*take);
  const std::int64_t count = *statedSizeOf(*take);
  const bool isLook = count == 1 || (search.isPeek(*take) && !search.isHeldOut(*take));
  for (const DatasetPtr& skip : search.stages) {
    // A few elements are taken to be looked at, and a take after a skip is a page of the data.
    if (!isOp(*skip, ops::skip) || skip->integer("count") < count || (isLook && skip->integer("count") > count) ||
        std::ranges::count(taken, skip) > 0) {
      continue;
    }
    const std::vector<DatasetPtr> skipped = history(*skip);
    std::vector<DatasetPtr> shuffles;
    std::ranges::copy_if(taken, std::back_inserter(shuffles), [&](const DatasetPtr& stage) {
      return reshuffles(*stage) && std::ranges::count(skipped, stage) > 0;
    });
    if (shuffles.empty() || std::ranges::count(skipped, take) > 0) {
      continue;
    }
    const DatasetPtr& shuffle = shuffles.front();
    search.reportReordering(
        "split_leak", *shuffle,
        fmt::format(
            R"(it shuffles anew for "{}" and for "{}", so the two parts overlap and validation data leaks into training; {}, or split first)",
            nameOfStage(take), nameOfStage(skip),
            standsAlone(*shuffle) ? "set reshuffle_each_iteration=False"
                                  : "shuffle once instead, with a seed and reshuffle_each_iteration=False"),
        splitFix(search, shuffles, take, skip), search.findReader(*shuffles.back(), pairsInputs));
  }
}

void checkShard(MistakeSearch& search, const DatasetPtr& shard) {
  if (shard->integer("num_shards") == 1) {
    return;
  }
  checkOrderBeforeShard(search, shard);
  const std::string& id = idOfStage(shard);
  if (shard->text("must_cover") == "files") {
    search.leadsTo(shard, [&](const Dataset& stage) {
      if (isOp(stage, ops::autoShard)) {
        checkFilesPerWorker(search, *shard, stage, "set the DATA policy",
                            {"Shard by data", {edits::SetArgument{stage.identity().id, "policy", R"("DATA")"}}});
      }
      return isOp(stage, ops::autoShard);
    });
    return;
  }
  for (const DatasetPtr& reader : search.stages) {
    if (!readsFiles(*reader)) {
      continue;
    }
    const std::vector<DatasetPtr> chain =
        chainBefore(*reader, [&](const Dataset& stage) { return &stage != shard.get() && !readsFiles(stage); });
    if (chain.back() != shard) {
      continue;
    }
    // The workers must then agree on the order of the records.
    Remedy fix{"Shard the records", {edits::MoveAfter{id, idOfStage(reader)}}};
    for (const DatasetPtr& stage : stagesOf(chain.front())) {
      if (drawsWithoutSeed(*stage)) {
        fix.edits.push_back(seeding(*stage));
      }
    }
    checkFilesPerWorker(search, *shard, *shard, "shard the records",
                        search.isUnbranched(chain) && search.orderDependentAfter(*reader) == nullptr ? fix : Remedy{});
  }
}

void checkAutoSharding(MistakeSearch& search) {
  if (search.request.workers < 2 || !search.plan.output) {
    return;
  }
  ShardedDataset sharded;
  try {
    sharded =
        insertShards(search.plan.output, {.workers = search.request.workers,
                                          .policy = search.plan.options.distribute_options().auto_shard_policy()});
  } catch (const Error&) {
    // The run says why it cannot be sharded.
    return;
  }
  for (const InsertedShard& inserted : sharded.shards) {
    checkOrderBeforeShard(search, inserted.shard);
    if (inserted.reader) {
      checkFilesPerWorker(search, *inserted.shard, *inserted.reader, "set the DATA policy",
                          {"Shard by data", {edits::SetOptions{"distribute_options { auto_shard_policy: DATA }"}}});
    }
  }
}

} // namespace millrace
