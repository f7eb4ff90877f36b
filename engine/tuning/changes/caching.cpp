#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/listings/listing_facts.h"
#include "engine/listings/listing_printer.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/epochs.h"
#include "engine/tuning/function_text.h"
#include "engine/tuning/proposals.h"

namespace millrace {

namespace {

/// Whether every pass over it ends, and gives the same elements in the same order.
bool isRepeatable(const DatasetPtr& dataset) {
  return std::ranges::none_of(stagesOf(dataset), [&](const DatasetPtr& stage) {
    return drawsOnEachPass(*stage) || neverEnds(*stage) ||
           anyPartOf(*stage, [](const StageDescriptor& part) { return part.flow.count == Count::Repeats; });
  });
}

/// A map without state gives the same before a repeat or a shuffle that changes from pass to pass. There its results
/// can be kept.
Subject withMapsEarly(Subject subject) {
  const auto spoilsCache = [](const Dataset& stage) {
    return isBlindToValues(stage) && (repeats(stage) || drawsOnEachPass(stage));
  };
  for (bool moved = true; moved;) {
    const Subject current = subject;
    moved = std::ranges::any_of(current.stages(), [&](const proto::Stage* stage) {
      return current.is(stage, ops::map) && !current.isRandom(*stage) && !current.leadsTo(*stage, dropsErrors) &&
             current.is(current.before(*stage), spoilsCache) && current.mayWorkAhead(*stage) && succeeds(current, [&] {
               Document document = current.document;
               // All at once, since a map between a shuffle and a repeat would change their orders.
               const proto::Stage* first = current.before(*stage);
               while (current.is(current.before(*first), spoilsCache)) {
                 first = current.before(*first);
               }
               moveStageBefore(document, stage->id(), first->id());
               subject = current.rewrittenAs(std::move(document));
             });
    });
  }
  return subject;
}

/// The function with a statement of its own for each fixed value that goes into a random one.
std::string withDrawsApart(const Subject& subject, const proto::Stage& map) {
  const auto isRandom = [](const TermPtr& term) {
    return std::ranges::any_of(termsOf({.result = term}), [](const TermPtr& part) { return isDraw(*part); });
  };
  if (!subject.listingOf(map).refusal.empty() || subject.usesGlobalSeed(map)) {
    unsupported("it cannot be written out");
  }
  const Listing named = rewriteTerms(subject.listingOf(map), [&](const Term& /*original*/, const TermPtr& term) {
    Term copy = *term;
    copy.name = "value";
    return term->isWork() && term->name.empty() && !isRandom(term) && heavyWorkOf({.result = term}) > 0 ? makeTerm(copy)
                                                                                                        : term;
  });
  return preludeOf({&map}) + printListing(named, map.name() == "map" ? "load" : map.name());
}

/// A place for a cache: after a stage, which may be the first half of a map.
struct CachePlace {
  Subject subject;
  std::string id;
  bool isSplit = false;
  double bytes = 0;
  std::int64_t heavyWork = 0;
};

/// Looks from the output back, for the latest place that fits. It goes further only to where the elements are much
/// smaller, and the rest is no more than a conversion.
class CacheFinder {
public:
  CacheFinder(const Subject& subject, double room, bool movesMaps)
      : subject_(subject), room_(room), movesMaps_(movesMaps) {
    const Subject arranged = movesMaps ? withMapsEarly(subject) : subject;
    const std::vector<const proto::Stage*> stages = arranged.stages();
    for (auto at = stages.rbegin(); at != stages.rend() && !isDone_ && !arranged.is(*at, ops::cache); ++at) {
      consider(arranged, (*at)->id(), false);
      if (arranged.is(*at, ops::map) && !isDone_) {
        considerHalves(*findDocumentStage(subject.document, (*at)->id()));
      }
    }
  }

  std::optional<CachePlace> best;

private:
  void consider(const Subject& subject, const std::string& id, bool isSplit) {
    constexpr double smallEnough = 32 << 20;
    const DatasetPtr& dataset = subject.plan->findStage(id)->dataset;
    CachePlace place{subject, id, isSplit};
    bool savesWork = false;
    for (const proto::Stage* stage : stagesInOrder(subject.document, id)) {
      // Python code may draw, or read what changes.
      if (subject.plan->standIns.contains(stage->id())) {
        return;
      }
      const bool isMap = subject.is(stage, ops::map);
      savesWork = !subject.is(stage, ops::cache) && (savesWork || isMap || readsFiles(subject.datasetOf(*stage)));
      place.heavyWork += !isMap
                             ? static_cast<int>(!subject.is(stage, isBlindToValues) && !subject.is(stage, isBatching))
                         : subject.listingOf(*stage).refusal.empty() ? heavyWorkOf(subject.listingOf(*stage))
                                                                     : 1;
    }
    if (!savesWork || isOp(*dataset, ops::prefetch) || !isRepeatable(dataset)) {
      return;
    }
    isDone_ = best && place.heavyWork < best->heavyWork;
    SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
    place.bytes = sizes.count(dataset).value_or(0) * sizes.elementBytes(dataset).value_or(0);
    if (!isDone_ && place.bytes > 0 && place.bytes <= (best ? best->bytes / 2 : room_)) {
      isDone_ = place.bytes < smallEnough;
      best = std::move(place);
    }
  }

  void considerHalves(const proto::Stage& map) {
    const auto considerText = [&](const std::string& source) {
      for (const auto& halves : halvesOf(source, subject_.isRandom(map) ? "augment" : "finish")) {
        if (!isDone_) {
          succeeds(subject_, [&] { considerSplit(map, halves.first, halves.second); });
        }
      }
    };
    succeeds(subject_, [&] { considerText(findArgument(map, "map_func")->source()); });
    if (subject_.isRandom(map) && !best) {
      succeeds(subject_, [&] { considerText(withDrawsApart(subject_, map)); });
    }
  }

  void considerSplit(const proto::Stage& map, const std::string& first, const std::string& second) {
    Document document = subject_.document;
    const std::string id = insertStageAfter(document, map.id(), ops::map);
    *editableStage(document, id).mutable_arguments() = map.arguments();
    editableStage(document, id).set_global_seed(map.global_seed());
    renameStage(document, id,
                uniqueStageName(document, (subject_.isRandom(map) ? "augment_" : "finish_") + map.name()));
    setArgument(document, map.id(), "map_func", first);
    setArgument(document, id, "map_func", second);
    setArgument(document, id, "name", "");
    const Subject split = subject_.rewrittenAs(std::move(document));
    const proto::Stage& fixed = *findDocumentStage(split.document, map.id());
    const Listing& listing = split.listingOf(fixed);
    // Between two functions a Python number would become a tensor.
    if (!split.isRandom(fixed) &&
        (!listing.refusal.empty() ||
         (workCountOf(listing) > 0 && std::ranges::all_of(leavesOf(listing.result), &Term::varies)))) {
      consider(movesMaps_ ? withMapsEarly(split) : split, map.id(), true);
    }
  }

  const Subject& subject_;
  double room_;
  bool movesMaps_;
  bool isDone_ = false;
};

} // namespace

double roomForCaches(const Subject& subject, double ramBudget) {
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  for (const proto::Stage* stage : stagesOfOutputs(subject.document)) {
    if (subject.is(stage, ops::cache) && subject.datasetOf(*stage).text("filename").empty()) {
      const DatasetPtr& held = subject.datasetOf(*stage).inputs().front();
      ramBudget -= sizes.count(held).value_or(0) * sizes.elementBytes(held).value_or(0);
    }
  }
  return ramBudget;
}

void proposeCache(const Subject& subject, double ramBudget, Proposals& proposals) {
  const double room = roomForCaches(subject, ramBudget);
  std::string proposedId;
  for (const bool movesMaps : {true, false}) {
    // The maps may not be movable in the user's code.
    const auto place =
        proposedId.empty() || subject.isForCode ? CacheFinder(subject, room, movesMaps).best : std::nullopt;
    if (!place || std::exchange(proposedId, place->id) == place->id) {
      continue;
    }
    const proto::Stage& stage = *findDocumentStage(place->subject.document, place->id);
    const std::string where = (place->isSplit ? "the fixed part of " : "") + quoted(stage);
    Advice advice{
        .title = "Cache after " + where,
        .evidence = fmt::format(
            "Up to {}, every epoch computes the same elements again. They take about {}, and the budget is {}.", where,
            formatBytes(place->bytes), formatBytes(room)),
        .document = place->subject.document};
    advice.stageIds = {insertStageAfter(advice.document, stage.id(), ops::cache), stage.id()};
    proposals.push_back({std::move(advice), Proposal::Aim::LaterEpochs, passesOver(place->subject, stage) > 1});
  }
}

} // namespace millrace
