#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/listings/listing_facts.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/stage_call.h"
#include "engine/tuning/changes/batch_mover.h"

namespace millrace {

namespace {

TermPtr writtenTerm(std::string code, std::vector<TermPtr> operands, std::string name = "") {
  return makeTerm(
      {.kind = Term::Kind::Code, .operands = std::move(operands), .code = std::move(code), .name = std::move(name)});
}

/// Maps that give sequences, and the filters after them, work on blocks of ragged rows. The rows then go on padded,
/// each with its length, and are cut back only where they are next looked at: if possible, a whole batch at a time.
class RaggedBlocks {
public:
  RaggedBlocks(const Subject& subject, const proto::Stage& last) : subject_(subject), last_(last) {
    const proto::Stage* stage = &last;
    for (; subject.is(stage, ops::filter); stage = subject.before(*stage)) {
      filters_.insert(filters_.begin(), stage);
    }
    for (; subject.is(stage, ops::map) && !subject.hasOneShape(*stage); stage = subject.before(*stage)) {
      maps_.insert(maps_.begin(), stage);
    }
    reader_ = subject.after(last);
    while (subject.is(reader_, isBlindToValues)) {
      reader_ = subject.after(*reader_);
    }
    const auto isUnset = [&](const char* name) { return isAmongDefaults(argumentText(*reader_, name)); };
    isBucketed_ = reader_ != nullptr && reader_->op() == "bucket_by_sequence_length" && !reader_->bypassed();
    cutsBatches_ = (isBucketed_ || subject.is(reader_, ops::paddedBatch)) &&
                   std::ranges::all_of(
                       std::array{"padded_shapes", "padding_values", "pad_to_bucket_boundary", "no_padding"}, isUnset);
    isBucketed_ = isBucketed_ && cutsBatches_;
    isFlattened_ = subject.is(subject.after(last), ops::unbatch) &&
                   subject.datasetOf(last).spec().structure.kind == Structure::Kind::Leaf;
  }

  void propose(Proposals& proposals) {
    // Without a filter, the maps can move past such a batch as they are.
    const bool isNeedless = filters_.empty() && !subject_.isForCode && subject_.is(reader_, ops::paddedBatch);
    if (maps_.empty() || isNeedless ||
        !subject_.hasOneShape(*findDocumentStage(subject_.document, maps_.front()->inputs(0)))) {
      return;
    }
    constexpr std::int64_t largestBlock = 1024;
    const std::int64_t size = blockSizeAt(subject_, last_, largestBlock);
    std::vector<const proto::Stage*> all = maps_;
    all.insert(all.end(), filters_.begin(), filters_.end());
    Advice advice{.document = subject_.document};
    Document& document = advice.document;
    std::vector<std::string> names;
    for (const proto::Stage* stage : all) {
      names.push_back(quoted(*stage));
      if (advice.stageIds.emplace_back(stage->id()) != all.front()->id()) {
        removeStage(document, stage->id());
      }
    }
    const std::string& id = all.front()->id();
    setFunction(document, id, packing(), all);
    makeParallel(document, id, *subject_.plan);
    const std::string blockId = insertStageAfter(document, id, ops::batch, {{"batch_size", std::to_string(size)}});
    renameStage(document, blockId, uniqueStageName(document, "block"));
    moveStageBefore(document, blockId, id);
    if (!isFlattened_) {
      addTrimming(document, insertUnbatch(document, id, subject_, &last_));
    }
    advice.title = fmt::format("Vectorize {} in ragged blocks", joined(names));
    advice.evidence =
        fmt::format("TensorFlow spends tens of microseconds on each call of a function, and these are called for every "
                    "element. Afterwards they work on {} at once, and {}.",
                    size,
                    cutsBatches_ || isFlattened_ ? quoted(*reader_) + " calls nothing for an element"
                                                 : "only a slice is left for each");
    proposals.push_back({std::move(advice)});
  }

private:
  static bool isAmongDefaults(const std::string& text) { return text.empty() || text == "False"; }

  /// It cannot fail on any sequence, an empty one included.
  static bool onlyMeasures(const Listing& question) {
    return std::ranges::all_of(termsOf(question), [](const TermPtr& term) {
      const bool picksDim = term->is(Term::Kind::Call) && term->function->names.front() == "Tensor.__getitem__" &&
                            term->operands[0]->spec && term->operands[0]->spec->shape.isFullyKnown() &&
                            !term->operands[1]->varies;
      return !term->isWork() || picksDim || (term->is(Term::Kind::Call) && term->function->takesAnyValue);
    });
  }

  Listing lengthListing() const {
    Document probe = subject_.document;
    const std::string id = placeStage(probe, stageNamed(ops::map), 0, 0);
    setArgument(probe, id, "map_func", findArgument(*reader_, "element_length_func")->source());
    connectWire(probe, {last_.id(), id, 0});
    const Subject probed = subject_.with(std::move(probe));
    if (!probed.plan->findStage(id)->dataset || probed.isRandom(*findDocumentStage(probed.document, id))) {
      unsupported("the length of an element cannot be told for a block");
    }
    return probed.listingOf(*findDocumentStage(probed.document, id));
  }

  /// For a block: the element's parts, then each filter's verdict, then the length that chooses the bucket.
  std::vector<TermPtr> batchedParts(Listing& batched) {
    element_ = subject_.listingOf(*maps_.front());
    for (const proto::Stage* map : std::span(maps_).subspan(1)) {
      element_ = composeListings(element_, subject_.listingOf(*map));
    }
    std::vector<Listing> questions;
    for (const proto::Stage* filter : filters_) {
      questions.push_back(subject_.listingOf(*filter));
    }
    if (isBucketed_) {
      questions.push_back(lengthListing());
    }
    if (!element_.refusal.empty() ||
        std::ranges::any_of(maps_, [&](const proto::Stage* map) { return subject_.hasSeededDraws(*map); })) {
      unsupported("it cannot be vectorized");
    }
    Term parts{.kind = Term::Kind::Tuple, .operands = leavesOf(element_.result)};
    for (const Listing& question : questions) {
      const Listing composed = composeListings(element_, question);
      // It is now also asked about the elements that an earlier filter drops.
      const bool isGuarded = &question != &questions.front() && !onlyMeasures(question);
      if (!composed.refusal.empty() || !question.checks.empty() || isGuarded) {
        unsupported("it cannot be vectorized");
      }
      parts.operands.push_back(composed.result);
    }
    Listing whole = element_;
    whole.result = makeTerm(std::move(parts));
    const PipelineTrace trace(*subject_.environment, subject_.stop);
    Vectorized vectorized = vectorize(whole, subject_.datasetOf(*maps_.front()).input().spec(),
                                      {.kind = BatchTarget::Kind::Ragged, .hasOneShape = true});
    if (vectorized.perElement) {
      unsupported("{}", vectorized.obstacle);
    }
    batched = std::move(vectorized.batched);
    return leavesOf(batched.result);
  }

  Listing packing() {
    Listing batched;
    const std::vector<TermPtr> parts = batchedParts(batched);
    const std::size_t count = leavesOf(element_.result).size();
    TermPtr isKept;
    for (const TermPtr& verdict : std::span(parts).subspan(count, filters_.size())) {
      isKept =
          isKept ? writtenTerm("_0_ & _1_", {isKept, verdict}, "is_kept") : writtenTerm("_0_", {verdict}, "is_kept");
    }
    if (isFlattened_) {
      if (!parts[0]->spec || parts[0]->spec->kind != LeafSpec::Kind::Ragged) {
        unsupported("its rows cannot be joined");
      }
      batched.result = isKept ? writtenTerm("tf.ragged.boolean_mask(_0_, _1_).values", {parts[0], isKept})
                              : writtenTerm("_0_.values", {parts[0]});
      return batched;
    }
    Term packed{.kind = Term::Kind::Tuple};
    const auto add = [&](const TermPtr& rows, const std::string& name) {
      packed.operands.push_back(isKept ? writtenTerm("tf.boolean_mask(_0_, _1_)", {rows, isKept}, name) : rows);
      cutting_.parameters.push_back(makeTerm({.kind = Term::Kind::Parameter, .varies = true, .name = name}));
      return cutting_.parameters.back();
    };
    for (const TermPtr& part : std::span(parts).first(count)) {
      if (!part->spec || part->spec->kind == LeafSpec::Kind::Sparse) {
        unsupported("a sparse value cannot be padded");
      }
      const bool isRagged = part->spec->kind == LeafSpec::Kind::Ragged;
      TermPtr rows = add(isRagged ? writtenTerm("_0_.to_tensor()", {part}) : part, isRagged ? "padded" : part->name);
      if (isRagged) {
        const TermPtr lengths = add(writtenTerm("_0_.row_lengths()", {part}), "lengths");
        rows = writtenTerm(cutsBatches_ ? "_0_[:, :tf.reduce_max(_1_)]" : "_0_[:_1_]", {rows, lengths});
      }
      cutParts_.push_back(rows);
    }
    if (isBucketed_) {
      const TermPtr boundaries = makeTerm({.name = argumentText(*reader_, "bucket_boundaries")});
      add(writtenTerm("tf.searchsorted(tf.cast(_1_, tf.int64), tf.cast(_0_, tf.int64), \"right\", tf.int64)",
                      {parts.back(), boundaries}, "bucket"),
          "bucket");
    }
    batched.result = makeTerm(std::move(packed));
    return batched;
  }

  void addTrimming(Document& document, const std::string& rowsId) {
    if (isBucketed_) {
      groupByBucket(document);
    }
    auto next = cutParts_.begin();
    cutting_.result = withLeaves(element_.result, [&](const TermPtr&) { return *next++; });
    const std::string trimId = insertStageAfter(document, cutsBatches_ ? reader_->id() : rowsId, ops::map);
    renameStage(document, trimId, uniqueStageName(document, "trim"));
    setFunction(document, trimId, cutting_, {});
    if (cutsBatches_) {
      makeParallel(document, trimId, *subject_.plan);
    }
  }

  /// TensorFlow calls no function that only hands an argument on.
  void groupByBucket(Document& document) const {
    const std::string size = fmt::format("tf.cast({}, tf.int64)[bucket]", argumentText(*reader_, "bucket_batch_sizes"));
    const std::string drops = argumentText(*reader_, "drop_remainder");
    recastStage(document, reader_->id(), "group_by_window",
                {{"key_func", "lambda *parts: parts[-1]"},
                 {"reduce_func", fmt::format("lambda bucket, rows: rows.padded_batch({}{})", size,
                                             drops.empty() ? "" : ", drop_remainder=" + drops)},
                 {"window_size_func", "lambda bucket: " + size}});
  }

  const Subject& subject_;
  const proto::Stage& last_;
  std::vector<const proto::Stage*> maps_;
  std::vector<const proto::Stage*> filters_;
  /// The next stage that looks at the elements.
  const proto::Stage* reader_ = nullptr;
  bool isBucketed_ = false;
  bool cutsBatches_ = false;
  /// An unbatch follows, which needs only the values of a block, end to end.
  bool isFlattened_ = false;
  Listing element_;
  Listing cutting_;
  std::vector<TermPtr> cutParts_;
};

} // namespace

void proposeRaggedBlocks(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.costlyStages()) {
    const bool endsRun = (subject.is(stage, ops::filter) ||
                          (subject.is(stage, ops::map) && !subject.is(subject.after(*stage), ops::map))) &&
                         !subject.is(subject.after(*stage), ops::filter);
    if (endsRun && !subject.leadsTo(*stage, dropsErrors)) {
      succeeds(subject, [&] { RaggedBlocks(subject, *stage).propose(proposals); });
    }
  }
}

} // namespace millrace
