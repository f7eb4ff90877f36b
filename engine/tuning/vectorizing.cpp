#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/term_code.h"
#include "engine/listings/source_patcher.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/stage_call.h"
#include "engine/tuning/proposals.h"

namespace millrace {

namespace {

bool hasFixedShapes(const ElementSpec& spec) {
  return !spec.leaves.empty() && std::ranges::all_of(spec.leaves, [](const LeafSpec& leaf) {
    return leaf.kind == LeafSpec::Kind::Tensor && leaf.shape.isFullyKnown();
  });
}

proto::Stage& editable(Document& document, const std::string& id) {
  return *std::ranges::find(*document.mutable_stages(), id, &proto::Stage::id);
}

/// Moves the maps and filters before one batch to after it, one at a time and for as long as it can.
class BatchMover {
public:
  BatchMover(Subject subject, std::string batchId, bool isUnbatched)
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
        moved_.insert(moved_.end(), blocks->moved_.begin(), blocks->moved_.end());
        subject_ = blocks->subject_;
      }
    }
  }

  /// Where no batch can be reached, a batch and an unbatch around the work do nearly as well.
  static std::optional<BatchMover> inBlocks(const Subject& subject, const proto::Stage& last) {
    constexpr double blockBytes = 4 << 20;
    constexpr std::int64_t largestBlock = 256;
    constexpr std::int64_t smallestBlock = 8;
    const DatasetPtr& dataset = subject.plan->findStage(last.id())->dataset;
    if (!hasFixedShapes(dataset->spec()) || !subject.mayWorkAhead(last) ||
        std::ranges::any_of(stagesOf(dataset), [](const DatasetPtr& stage) { return isBatching(*stage); })) {
      return std::nullopt;
    }
    const double bytes =
        SizeEstimator(*subject.plan, *subject.environment, subject.stop).elementBytes(dataset).value_or(blockBytes);
    const std::int64_t size = std::min(largestBlock, static_cast<std::int64_t>(blockBytes / std::max(bytes, 1.0)));
    if (size < smallestBlock) {
      return std::nullopt;
    }
    Document document = subject.document;
    const std::string id = insertStageAfter(document, last.id(), "batch", {{"batch_size", std::to_string(size)}});
    renameStage(document, id, uniqueStageName(document, "block"));
    insertStageAfter(document, id, "unbatch");
    Subject blocked = subject;
    if (!succeeds(subject, [&] { blocked = subject.rewrittenAs(document); })) {
      return std::nullopt;
    }
    BatchMover mover(blocked, id, true);
    return mover.moved_.empty() ? std::nullopt : std::optional(std::move(mover));
  }

  bool hasMoved(const std::string& id) const {
    return std::ranges::any_of(moved_, [&](const Moved& stage) { return stage.id == id; });
  }

  void propose(Proposals& proposals) const {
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
    proposals.push_back({std::move(advice)});
  }

private:
  struct Moved {
    std::string id;
    std::string name;
    std::int64_t calls = 0;
  };

  const proto::Stage& batch() const { return *findDocumentStage(subject_.document, batchId_); }

  /// These pick and order elements by position alone, so a function gives the same on either side of them.
  bool isBlindToValues(const proto::Stage* stage) const { return subject_.is(stage, millrace::isBlindToValues); }

  Document moveNext() {
    const proto::Stage* stage = subject_.before(batch());
    const bool isAdjacent = !isBlindToValues(stage);
    while (isBlindToValues(stage)) {
      stage = subject_.before(*stage);
    }
    if (subject_.is(stage, ops::map)) {
      return moveMap(*stage);
    }
    if (!subject_.is(stage, ops::filter)) {
      unsupported("nothing more can move");
    }
    if (isAdjacent && subject_.is(&batch(), ops::batch) && hasFixedShapes(subject_.datasetOf(*stage).spec()) &&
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

  Vectorized vectorized(const Listing& listing, const proto::Stage& first, const BatchTarget& target) const {
    const PipelineTrace trace(*subject_.environment, subject_.stop);
    return vectorize(listing, subject_.datasetOf(first).input().spec(), target);
  }

  /// A map that cannot move whole by itself may do so together with the maps before it.
  Document moveMap(const proto::Stage& map) {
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
                                           subject_.mayRewrite(*first) && (!best || best->perElement);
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

  Document withMapMoved(const std::vector<const proto::Stage*>& merged, const Vectorized& parts) const {
    const proto::Stage& map = *merged.front();
    Document document = subject_.document;
    std::string batchedId = map.id();
    for (const proto::Stage* stage : std::span(merged).subspan(1)) {
      removeStage(document, stage->id());
    }
    if (parts.perElement) {
      setFunction(document, map.id(), *parts.perElement);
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
      setFunction(document, batchedId, parts.batched);
    }
    makeParallel(document, batchedId, *subject_.plan);
    makePlainBatch(document);
    return document;
  }

  void makePlainBatch(Document& document) const {
    for (const char* name : {"padded_shapes", "padding_values", "row_splits_dtype"}) {
      setArgument(document, batchId_, name, "");
    }
    if (batch().op() != ops::batch && batch().name() == batch().op()) {
      renameStage(document, batchId_, uniqueStageName(document, "batch"));
    }
    editable(document, batchId_).set_op(ops::batch);
  }

  /// The filter becomes a mask over each batch, and a rebatch fills the batches up again.
  Document moveFilter(const proto::Stage& filter) {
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
    editable(document, filter.id()).set_op(ops::map);
    editable(document, filter.id()).clear_arguments();
    setFunction(document, filter.id(), masking);
    makeParallel(document, filter.id(), *subject_.plan);
    if (!isUnbatched_ && !isRebatched_) {
      ArgumentSources arguments;
      for (const char* name : {"batch_size", "drop_remainder"}) {
        if (const proto::Argument* argument = findArgument(batch(), name)) {
          arguments.emplace_back(name, argument->source());
        }
      }
      insertStageAfter(document, filter.id(), "rebatch", arguments);
      setArgument(document, batchId_, "drop_remainder", "");
      isRebatched_ = true;
    }
    moved_.push_back({filter.id(), quoted(filter), std::ssize(parts.counterparts)});
    return document;
  }

  Subject subject_;
  std::string batchId_;
  bool isUnbatched_;
  bool isRebatched_ = false;
  std::vector<Moved> moved_;
  std::string obstacle_;
  std::string passedFilterId_;
};

} // namespace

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
    }
  }
  std::ranges::reverse(stages);
  for (const proto::Stage* stage : stages) {
    if (isElementWise(stage) &&
        std::ranges::none_of(movers, [&](const BatchMover& mover) { return mover.hasMoved(stage->id()); })) {
      succeeds(subject, [&] {
        if (std::optional<BatchMover> blocks = BatchMover::inBlocks(subject, *stage)) {
          movers.emplace_back(std::move(*blocks)).propose(proposals);
        }
      });
    }
  }
}

} // namespace millrace
