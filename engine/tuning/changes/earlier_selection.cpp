#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/listing.h"
#include "engine/listings/listing_facts.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/transforms/element_wise.h"
#include "engine/tuning/proposals.h"

namespace millrace {

namespace {

/// The filter's predicate as a function of the map's input.
Listing predicateBefore(const Subject& subject, const proto::Stage& map, const proto::Stage& filter) {
  Listing unchecked = subject.listingOf(map);
  unchecked.checks.clear();
  Listing predicate = composeListings(unchecked, subject.listingOf(filter));
  if (!predicate.refusal.empty() || subject.isRandom(filter) ||
      std::ranges::any_of(termsOf(predicate), [](const TermPtr& term) { return isDraw(*term); })) {
    unsupported("the filter needs all of the map");
  }
  return predicate;
}

void proposeEarlierFilter(const Subject& original, const std::string& id, Proposals& proposals) {
  Subject subject = original;
  Advice advice{.stageIds = {id}};
  std::vector<std::string> passed;
  for (bool goesOn = true; goesOn;) {
    const proto::Stage& filter = *findDocumentStage(subject.document, id);
    const proto::Stage* map = subject.before(filter);
    goesOn = subject.is(map, ops::map) && succeeds(subject, [&] {
               if (workCountOf(predicateBefore(subject, *map, filter)) >=
                   workCountOf(subject.listingOf(*map)) + workCountOf(subject.listingOf(filter))) {
                 unsupported("it would save nothing");
               }
               Subject moved = subject.rewrittenAs(withFilterBeforeMap(subject, filter));
               advice.fidelity = std::max(advice.fidelity, subject.fidelityOfReordering(*map));
               advice.stageIds.push_back(map->id());
               passed.insert(passed.begin(), quoted(*map));
               subject = std::move(moved);
             });
  }
  const StageProfile* figures = passed.empty() ? nullptr : original.profile().findStage(id);
  if (figures != nullptr && figures->passRate.value_or(1) < 1) {
    advice.title = "Filter before " + passed.front();
    advice.evidence = fmt::format(
        "“{}” drops {:.0f}% of the elements after {} worked on them, though it needs only a part of that work.",
        figures->name, 100 * (1 - *figures->passRate), joined(passed));
    advice.document = subject.document;
    proposals.push_back({std::move(advice)});
  }
}

/// Advice to put `stage` ahead of the maps up to `first`.
Advice movedAhead(const Subject& subject, const proto::Stage& stage, const proto::Stage& first) {
  Advice advice{.title = fmt::format("Move {} before {}", quoted(stage), quoted(first)),
                .stageIds = {stage.id()},
                .document = subject.document};
  for (const proto::Stage* map = &first; map != &stage; map = subject.after(*map)) {
    advice.fidelity = std::max(advice.fidelity, subject.fidelityOfReordering(*map));
    advice.stageIds.push_back(map->id());
  }
  moveStageBefore(advice.document, stage.id(), first.id());
  return advice;
}

std::vector<const proto::Stage*> mapsBefore(const Subject& subject, const proto::Stage& stage) {
  std::vector<const proto::Stage*> maps;
  for (const proto::Stage* map = subject.before(stage); subject.is(map, ops::map); map = subject.before(*map)) {
    maps.push_back(map);
  }
  return maps;
}

void proposeEarlierShard(const Subject& subject, const proto::Stage& stage, Proposals& proposals) {
  const std::vector<const proto::Stage*> maps = mapsBefore(subject, stage);
  const bool isShard = stage.op() == ops::shard;
  const std::int64_t amount = subject.datasetOf(stage).integer(isShard ? "num_shards" : "count");
  if (!maps.empty() && amount > (isShard ? 1 : 0)) {
    Advice advice = movedAhead(subject, stage, *maps.back());
    advice.evidence = fmt::format("{} throws away {} after they have been mapped.", quoted(stage),
                                  isShard ? fmt::format("{} of every {} elements", amount - 1, amount)
                                          : formatQuantity(static_cast<double>(amount)) + " elements");
    proposals.push_back({std::move(advice)});
  }
}

} // namespace

void proposeEarlierShuffle(const Subject& subject, const proto::Stage& shuffle, Proposals& proposals) {
  constexpr double worthSaving = 16 << 20;
  const std::vector<const proto::Stage*> maps = mapsBefore(subject, shuffle);
  if (maps.empty()) {
    return;
  }
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  const auto bytesInto = [&](const proto::Stage* stage) {
    return sizes.elementBytes(subject.datasetOf(*stage).inputs().front()).value_or(0);
  };
  const proto::Stage* smallest = std::ranges::min(maps, {}, bytesInto);
  const auto size = static_cast<double>(subject.datasetOf(shuffle).integer("buffer_size"));
  const double held = std::min(size, sizes.count(subject.datasetOf(shuffle).inputs().front()).value_or(size));
  const double now = held * bytesInto(&shuffle);
  const double then = held * bytesInto(smallest);
  if (now - then > worthSaving && now > 2 * then) {
    Advice advice = movedAhead(subject, shuffle, *smallest);
    advice.evidence = fmt::format("{} holds about {} of mapped elements, and must map them all before the first comes "
                                  "out. Before {} they take {}. The order stays the same.",
                                  quoted(shuffle), formatBytes(now), quoted(*smallest), formatBytes(then));
    advice.gainText = fmt::format("holds about {} less", formatBytes(now - then));
    proposals.push_back({std::move(advice), Proposal::Aim::Memory});
  }
}

Document withFilterBeforeMap(const Subject& subject, const proto::Stage& filter) {
  const proto::Stage* map = subject.before(filter);
  if (!subject.is(map, ops::map)) {
    unsupported("no map comes before the filter");
  }
  Document document = subject.document;
  setFunction(document, filter.id(), predicateBefore(subject, *map, filter), {map, &filter});
  moveStageBefore(document, filter.id(), map->id());
  return document;
}

void proposeEarlierSelection(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.costlyStages()) {
    // A stage that counts positions would count the elements that fail in a map differently.
    if (subject.is(stage, ops::filter)) {
      proposeEarlierFilter(subject, stage->id(), proposals);
    } else if (subject.leadsTo(*stage, dropsErrors)) {
      continue;
    } else if (subject.is(stage, ops::shard) || subject.is(stage, ops::skip)) {
      succeeds(subject, [&] { proposeEarlierShard(subject, *stage, proposals); });
    } else if (subject.is(stage, ops::shuffle)) {
      succeeds(subject, [&] { proposeEarlierShuffle(subject, *stage, proposals); });
    }
  }
}

} // namespace millrace
