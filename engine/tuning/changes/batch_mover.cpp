#include "engine/tuning/changes/batch_mover.h"

#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/term_code.h"
#include "engine/listings/source_patcher.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

/// Otherwise the last batches of its inputs would differ in size.
bool hasEvenInputs(const Dataset& zip) {
  std::set<const Dataset*> roots;
  std::set<std::int64_t> counts;
  for (const DatasetPtr& input : zip.inputs()) {
    DatasetPtr root = input;
    while (flowOf(*root).count == Count::Keeps && root->inputs().size() == 1) {
      root = root->inputs().front();
    }
    const bool isCountRandom =
        std::ranges::any_of(stagesOf(root), [](const DatasetPtr& stage) { return callsRandomFunction(*stage); });
    roots.insert(isCountRandom ? nullptr : root.get());
    counts.insert(input->cardinality());
  }
  return (roots.size() == 1 && !roots.contains(nullptr)) ||
         (counts.size() == 1 && !counts.contains(unknownCardinality));
}

std::string addCopyOf(Document& document, const proto::Stage& original) {
  std::string id = placeStage(document, stageNamed(original.op()), 0, 0);
  proto::Stage& copy = editableStage(document, id);
  *copy.mutable_arguments() = original.arguments();
  copy.set_global_seed(original.global_seed());
  copy.set_name(uniqueStageName(document, original.name()));
  return id;
}

/// Each reader of a map calls it for itself, so a copy for this reader changes nothing.
void unshareMapsBefore(Document& document, std::string reader, const Subject& subject) {
  while (true) {
    const proto::Stage* input = findDocumentStage(subject.document, editableStage(document, reader).inputs(0));
    if (!subject.is(input, ops::map) && !subject.is(input, isBlindToValues)) {
      return;
    }
    std::string next = input->id();
    if (std::ranges::count(wiresOf(document), next, &Wire::from) > 1) {
      if (input->op() != ops::map || subject.hasSeededDraws(*input)) {
        return;
      }
      next = addCopyOf(document, *input);
      connectWire(document, {input->inputs(0), next, 0});
      connectWire(document, {next, reader, 0});
    }
    reader = next;
  }
}

/// Between two parts of a function, a shuffle holds back the second until the first has filled it with large elements.
std::optional<Advice> earlierShuffle(const Subject& subject, const proto::Stage& batch) {
  std::optional<Advice> exact;
  if (const proto::Stage* shuffle = subject.before(batch); subject.is(shuffle, ops::shuffle)) {
    succeeds(subject, [&] {
      Proposals proposals;
      proposeEarlierShuffle(subject, *shuffle, proposals);
      if (!proposals.empty() && proposals.front().advice.fidelity == Fidelity::Exact) {
        proposals.front().advice.document = subject.rewrittenAs(proposals.front().advice.document).document;
        exact = proposals.front().advice;
      }
    });
  }
  return exact;
}

} // namespace

std::int64_t blockSizeAt(const Subject& subject, const proto::Stage& stage, std::int64_t most) {
  constexpr double blockBytes = 4 << 20;
  constexpr std::int64_t smallestBlock = 8;
  const DatasetPtr& dataset = subject.plan->findStage(stage.id())->dataset;
  if (!subject.mayWorkAhead(stage) ||
      std::ranges::any_of(stagesOf(dataset), [](const DatasetPtr& part) { return isBatching(*part); })) {
    unsupported("it cannot work in blocks");
  }
  const double bytes =
      SizeEstimator(*subject.plan, *subject.environment, subject.stop).elementBytes(dataset).value_or(blockBytes);
  const std::int64_t size = std::min(most, static_cast<std::int64_t>(blockBytes / std::max(bytes, 1.0)));
  if (size < smallestBlock) {
    unsupported("its elements are too large for blocks");
  }
  return size;
}

ArgumentSources sizeArgumentsOf(const proto::Stage& batch) {
  ArgumentSources arguments;
  for (const char* name : {"batch_size", "drop_remainder"}) {
    if (const proto::Argument* argument = findArgument(batch, name)) {
      arguments.emplace_back(name, argument->source());
    }
  }
  return arguments;
}

std::string insertUnbatch(Document& document, const std::string& id, const Subject& subject,
                          const proto::Stage* counted) {
  std::string unbatchId = insertStageAfter(document, id, ops::unbatch);
  const std::int64_t count = counted != nullptr ? subject.datasetOf(*counted).cardinality() : unknownCardinality;
  if (count < 0) {
    return unbatchId;
  }
  // In the user's code, the count is asked for and not spelt out.
  if (!subject.isForCode &&
      std::ranges::any_of(stagesInOrder(subject.document, counted->id()), [&](const proto::Stage* stage) {
        return stage->op() == ops::listFiles ||
               (!subject.is(stage, isPerElement) && subject.hasVaryingArguments(*stage));
      })) {
    unsupported("TensorFlow could no longer count the elements");
  }
  return insertStageAfter(document, unbatchId, ops::assertCardinality,
                          {{"expected_cardinality", std::to_string(count)}});
}

BatchMover::BatchMover(Subject subject, std::string batchId, bool isUnbatched)
    : subject_(std::move(subject)), batchId_(std::move(batchId)), isUnbatched_(isUnbatched) {
  constexpr int mostSteps = 24;
  Subject best = subject_;
  for (int step = 0; step < mostSteps; ++step) {
    const std::size_t movedBefore = moved_.size();
    if (!succeeds(subject_, [&] { subject_ = subject_.rewrittenAs(moveNext()); })) {
      moved_.resize(movedBefore);
      break;
    }
    // A filter that was only put ahead of a map is no gain by itself.
    best = moved_.size() > movedBefore ? subject_ : best;
  }
  subject_ = best;
  if (const proto::Stage* filter = findDocumentStage(subject_.document, passedFilterId_);
      !moved_.empty() && subject_.is(filter, ops::filter)) {
    if (const std::optional<BatchMover> blocks = inBlocks(subject_, *filter)) {
      adopt(*blocks);
    }
  } else if (const proto::Stage* zip = subject_.before(batch());
             subject_.is(zip, ops::zip) && subject_.is(&batch(), ops::batch)) {
    succeeds(subject_, [&] { passZip(*zip); });
  }
}

void BatchMover::adopt(const BatchMover& other) {
  moved_.insert(moved_.end(), other.moved_.begin(), other.moved_.end());
  obstacle_ = obstacle_.empty() ? other.obstacle_ : obstacle_;
  subject_ = other.subject_;
}

std::optional<BatchMover> BatchMover::inBlocks(const Subject& subject, const proto::Stage& last, bool keepsCount) {
  constexpr std::int64_t largestBlock = 256;
  std::optional<BatchMover> mover;
  if (subject.hasOneShape(last)) {
    succeeds(subject, [&] {
      Document document = subject.document;
      const std::string size = std::to_string(blockSizeAt(subject, last, largestBlock));
      const std::string id = insertStageAfter(document, last.id(), ops::batch, {{"batch_size", size}});
      renameStage(document, id, uniqueStageName(document, "block"));
      insertUnbatch(document, id, subject, keepsCount ? &last : nullptr);
      mover.emplace(keepsCount ? subject.rewrittenAs(document) : subject.with(document), id, true);
    });
  }
  return mover && !mover->moved_.empty() ? mover : std::nullopt;
}

/// A batch of pairs is a pair of batches.
void BatchMover::passZip(const proto::Stage& zip) {
  if (!hasEvenInputs(subject_.datasetOf(zip))) {
    return;
  }
  Document document = subject_.document;
  removeStage(document, batchId_);
  std::vector<std::string> ids;
  for (int slot = 0; slot < zip.inputs_size(); ++slot) {
    spliceStage(document, ids.emplace_back(addCopyOf(document, batch())), {zip.inputs(slot), zip.id(), slot});
  }
  for (const std::string& id : ids) {
    unshareMapsBefore(document, id, subject_);
  }
  arrangeStages(document);
  BatchMover passed = *this;
  passed.subject_ = subject_.with(std::move(document));
  passed.batchId_ = ids.front();
  for (const std::string& id : ids) {
    passed.adopt(BatchMover(passed.subject_, id, isUnbatched_));
  }
  if (passed.moved_.size() > moved_.size()) {
    *this = std::move(passed);
  }
}

void BatchMover::propose(Proposals& proposals) const {
  if (moved_.empty()) {
    return;
  }
  Advice advice{.stageIds = {batchId_}, .document = subject_.document};
  std::vector<std::string> names;
  std::int64_t calls = 0;
  for (const Moved& stage : moved_) {
    if (std::ranges::count(advice.stageIds, stage.id) == 0) {
      names.insert(names.begin(), stage.name);
    }
    advice.stageIds.push_back(stage.id);
    calls += stage.calls;
  }
  advice.title = fmt::format("Vectorize {}{}{}", obstacle_.empty() ? "" : "part of ", joined(names),
                             isUnbatched_ ? " in blocks" : "");
  advice.evidence = fmt::format(
      "TensorFlow spends tens of microseconds on each call of a function, and more on each operation in it. "
      "{} operation{} now run for every element; afterwards they run once for {} elements{}.{}",
      calls, calls == 1 ? "" : "s", subject_.datasetOf(batch()).integer("batch_size"),
      isUnbatched_ ? ", which are then split up again" : "",
      obstacle_.empty() ? "" : fmt::format(" The rest stays where it is, because {}.", obstacle_));
  if (const std::optional<Advice> shuffling = obstacle_.empty() ? std::nullopt : earlierShuffle(subject_, batch())) {
    Advice both = advice;
    both.title += ", and shuffle first";
    both.evidence += " " + shuffling->evidence;
    both.document = shuffling->document;
    proposals.push_back({std::move(both)});
    // In the user's code, the shuffle may be unable to move.
    if (!subject_.isForCode) {
      return;
    }
  }
  proposals.push_back({std::move(advice)});
}

Document BatchMover::moveNext() {
  const proto::Stage* stage = subject_.before(batch());
  const bool isAdjacent = !subject_.is(stage, isBlindToValues);
  while (subject_.is(stage, isBlindToValues)) {
    stage = subject_.before(*stage);
  }
  if (subject_.is(stage, ops::map)) {
    return moveMap(*stage);
  }
  if (!subject_.is(stage, ops::filter)) {
    unsupported("nothing more can move");
  }
  if (isAdjacent && subject_.is(&batch(), ops::batch) && subject_.hasOneShape(*stage) &&
      subject_.mayWorkAhead(*stage)) {
    return moveFilter(*stage);
  }
  // The maps before the filter can then go on to the batch, at the price of computing twice what the filter needs.
  if (subject_.is(subject_.before(*stage), ops::map) && subject_.hasSeededDraws(*subject_.before(*stage))) {
    unsupported("other elements would get the draws");
  }
  Document document = withFilterBeforeMap(subject_, *stage);
  passedFilterId_ = stage->id();
  return document;
}

Vectorized BatchMover::vectorized(const Listing& listing, const proto::Stage& first, BatchTarget target) const {
  const proto::Stage& input = *findDocumentStage(subject_.document, first.inputs(0));
  target.hasOneShape = subject_.hasOneShape(input);
  target.hasOneLength = subject_.hasOneLength(input);
  const PipelineTrace trace(*subject_.environment, subject_.stop);
  return vectorize(listing, subject_.datasetOf(first).input().spec(), target);
}

/// A map that cannot move whole by itself may do so together with the maps before it.
Document BatchMover::moveMap(const proto::Stage& map) {
  if (subject_.hasVaryingArguments(batch()) &&
      (batch().op() != ops::batch || subject_.datasetOf(batch()).flag("drop_remainder"))) {
    unsupported("the shape of a batch may be another in the training job");
  }
  BatchTarget target = BatchTarget::of(subject_.datasetOf(batch())).value();
  target.movesDraws = true;
  std::optional<Vectorized> best;
  std::vector<const proto::Stage*> chain;
  std::vector<const proto::Stage*> merged;
  Listing listing;
  for (const proto::Stage* first = &map; subject_.is(first, ops::map) && !subject_.usesGlobalSeed(*first) &&
                                         !subject_.plan->standIns.contains(first->id()) && (!best || best->perElement);
       first = subject_.before(*first)) {
    listing = chain.empty() ? subject_.listingOf(map) : composeListings(subject_.listingOf(*first), listing);
    chain.push_back(first);
    target.movesDraws = target.movesDraws && !subject_.hasSeededDraws(*first);
    succeeds(subject_, [&] {
      Vectorized candidate = vectorized(listing, *first, target);
      if (!best || !candidate.perElement) {
        best = std::move(candidate);
        merged = chain;
      }
    });
  }
  if (!best) {
    unsupported("it cannot be vectorized");
  }
  for (const proto::Stage* stage : merged) {
    moved_.push_back({stage->id(), quoted(*stage), stage == &map ? std::ssize(best->counterparts) : 0});
  }
  obstacle_ = best->perElement ? best->obstacle : obstacle_;
  return withMapMoved(merged, *best);
}

Document BatchMover::withMapMoved(const std::vector<const proto::Stage*>& merged, const Vectorized& parts) const {
  const proto::Stage& map = *merged.front();
  Document document = subject_.document;
  std::string batchedId = map.id();
  for (const proto::Stage* stage : std::span(merged).subspan(1)) {
    removeStage(document, stage->id());
  }
  if (parts.perElement) {
    setFunction(document, map.id(), *parts.perElement, merged);
    batchedId = insertStageAfter(document, batchId_, "map");
    renameStage(document, batchedId, uniqueStageName(document, map.name() + "_batch"));
  } else {
    moveStageAfter(document, map.id(), batchId_);
  }
  const auto patched = merged.size() > 1
                           ? std::nullopt
                           : patchedSource(sourceNameOf(map, "map_func"), findArgument(map, "map_func")->source(),
                                           subject_.listingOf(map), parts);
  if (patched) {
    setArgument(document, batchedId, "map_func", *patched);
  } else {
    setFunction(document, batchedId, parts.batched, merged);
  }
  makeParallel(document, batchedId, *subject_.plan);
  for (const char* name : {"padded_shapes", "padding_values", "row_splits_dtype"}) {
    setArgument(document, batchId_, name, "");
  }
  if (batch().op() != ops::batch && batch().name() == batch().op()) {
    renameStage(document, batchId_, uniqueStageName(document, "batch"));
  }
  editableStage(document, batchId_).set_op(ops::batch);
  return document;
}

/// The filter becomes a mask over each batch, and a rebatch fills the batches up again.
Document BatchMover::moveFilter(const proto::Stage& filter) {
  const ElementSpec& spec = subject_.datasetOf(filter).spec();
  const Vectorized parts = vectorized(subject_.listingOf(filter), filter, {BatchTarget::Kind::Stacked});
  if (parts.perElement) {
    unsupported("{}", parts.obstacle);
  }
  Listing masking = parts.batched;
  const bool isSpread = spec.structure.kind == Structure::Kind::Tuple && spec.structure.keys.empty();
  const TermPtr rows =
      isSpread ? makeTerm({.kind = Term::Kind::Tuple, .operands = masking.parameters}) : masking.parameters.front();
  Term mask = *masking.result;
  mask.name = "is_kept";
  masking.result = makeTerm({.kind = Term::Kind::Code,
                             .operands = {rows, mask.is(Term::Kind::Parameter) ? masking.result : makeTerm(mask)},
                             .code = spec.structure.kind == Structure::Kind::Leaf
                                         ? "tf.boolean_mask(_0_, _1_)"
                                         : "tf.nest.map_structure(lambda rows: tf.boolean_mask(rows, _1_), _0_)"});

  Document document = subject_.document;
  moveStageAfter(document, filter.id(), batchId_);
  editableStage(document, filter.id()).set_op(ops::map);
  editableStage(document, filter.id()).clear_arguments();
  setFunction(document, filter.id(), masking, {&filter});
  makeParallel(document, filter.id(), *subject_.plan);
  if (!isUnbatched_ && !isRebatched_) {
    insertStageAfter(document, filter.id(), "rebatch", sizeArgumentsOf(batch()));
    setArgument(document, batchId_, "drop_remainder", "");
    isRebatched_ = true;
  }
  moved_.push_back({filter.id(), quoted(filter), std::ssize(parts.counterparts)});
  return document;
}

} // namespace millrace
