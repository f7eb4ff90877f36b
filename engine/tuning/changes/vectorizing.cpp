#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/changes/batch_mover.h"

namespace millrace {

namespace {

/// One map after the zip, as late as it can be, does the work of those that give it values of varying shape. These can
/// be batched only by what pads them.
Document withMapsAfter(const Subject& subject, const proto::Stage& zip) {
  const Structure& structure = subject.datasetOf(zip).spec().structure;
  std::vector<const proto::Stage*> maps;
  Listing joint;
  Term result{.kind = Term::Kind::Tuple};
  for (const std::string& id : zip.inputs()) {
    const proto::Stage& input = *findDocumentStage(subject.document, id);
    const bool moves = subject.is(&input, ops::map) && subject.after(input) == &zip && !subject.isRandom(input) &&
                       std::ranges::count(zip.inputs(), id) == 1;
    const ElementSpec& given = (moves ? subject.datasetOf(input).input() : subject.datasetOf(input)).spec();
    if (given.structure.kind != Structure::Kind::Leaf || (moves && !subject.listingOf(input).refusal.empty())) {
      unsupported("its inputs have parts");
    }
    if (moves) {
      const Listing& listing = subject.listingOf(*maps.emplace_back(&input));
      joint.parameters.push_back(listing.parameters.front());
      joint.checks.insert(joint.checks.end(), listing.checks.begin(), listing.checks.end());
      result.operands.push_back(listing.result);
    } else {
      result.operands.push_back(
          joint.parameters.emplace_back(makeTerm({.kind = Term::Kind::Parameter, .varies = true, .name = "other"})));
    }
  }
  if (structure.kind != Structure::Kind::Tuple || !structure.keys.empty() ||
      std::ssize(structure.children) != zip.inputs_size() ||
      std::ranges::all_of(maps, [&](const proto::Stage* map) { return subject.hasOneShape(*map); })) {
    unsupported("nothing is gained");
  }
  joint.result = makeTerm(std::move(result));
  const proto::Stage* last = &zip;
  while (subject.is(subject.after(*last), isBlindToValues)) {
    last = subject.after(*last);
  }
  Document document = subject.document;
  for (const proto::Stage* map : std::span(maps).subspan(1)) {
    removeStage(document, map->id());
  }
  moveStageAfter(document, maps.front()->id(), last->id());
  setFunction(document, maps.front()->id(), joint, maps);
  return document;
}

void proposeThroughZip(const Subject& subject, const proto::Stage& zip, Proposals& proposals) {
  const Subject joined = subject.rewrittenAs(withMapsAfter(subject, zip));
  for (const proto::Stage* stage = findDocumentStage(joined.document, zip.id()); stage != nullptr;
       stage = joined.after(*stage)) {
    if (joined.is(stage, stage->op()) && BatchTarget::of(joined.datasetOf(*stage))) {
      BatchMover(joined, stage->id(), false).propose(proposals);
      return;
    }
  }
}

} // namespace

void proposeRebatching(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* batch : subject.costlyStages()) {
    const proto::Stage* unbatch = subject.before(*batch);
    if (!subject.is(batch, ops::batch) || !subject.is(unbatch, ops::unbatch) ||
        !std::ranges::all_of(subject.datasetOf(*batch).spec().leaves,
                             [](const LeafSpec& leaf) { return leaf.kind == LeafSpec::Kind::Tensor; })) {
      continue;
    }
    succeeds(subject, [&] {
      Document document = subject.document;
      removeStage(document, unbatch->id());
      recastStage(document, batch->id(), "rebatch",
                  {{"batch_size", argumentText(*batch, "batch_size")},
                   {"drop_remainder", argumentText(*batch, "drop_remainder")}});
      proposals.push_back({{.title = fmt::format("Rebatch in place of {} and {}", quoted(*unbatch), quoted(*batch)),
                            .evidence = "Each row is now handed on by itself. A rebatch copies them in slices.",
                            .stageIds = {unbatch->id(), batch->id()},
                            .document = subject.rewrittenAs(std::move(document)).document}});
    });
  }
}

void proposeVectorizing(const Subject& subject, Proposals& proposals) {
  const auto isElementWise = [&](const proto::Stage* stage) {
    return subject.is(stage, ops::map) || subject.is(stage, ops::filter);
  };
  std::vector<const proto::Stage*> stages = subject.costlyStages();
  // One bad element would take its whole batch with it.
  std::erase_if(stages, [&](const proto::Stage* stage) { return subject.leadsTo(*stage, dropsErrors); });
  std::vector<BatchMover> movers;
  for (const proto::Stage* stage : stages) {
    if (subject.is(stage, stage->op()) && BatchTarget::of(subject.datasetOf(*stage))) {
      movers.emplace_back(subject, stage->id(), subject.is(subject.after(*stage), ops::unbatch)).propose(proposals);
    } else if (subject.is(stage, ops::zip)) {
      succeeds(subject, [&] { proposeThroughZip(subject, *stage, proposals); });
    }
  }
  if (subject.isForCode) {
    // The batch may lie in another function than the map, and then only blocks can be written.
    movers.clear();
  }
  std::ranges::reverse(stages);
  for (const proto::Stage* stage : stages) {
    if (isElementWise(stage) &&
        std::ranges::none_of(movers, [&](const BatchMover& mover) { return mover.hasMoved(stage->id()); })) {
      if (std::optional<BatchMover> blocks = BatchMover::inBlocks(subject, *stage)) {
        movers.emplace_back(std::move(*blocks)).propose(proposals);
      }
    }
  }
}

} // namespace millrace
