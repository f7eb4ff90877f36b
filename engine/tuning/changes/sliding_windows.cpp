#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/changes/batch_mover.h"
#include "engine/tuning/function_text.h"

namespace millrace {

namespace {

/// from_tensor_slices, window and a flat_map that batches each window: the same as taking rows by their index.
class SlidingWindows {
public:
  SlidingWindows(const Subject& subject, const proto::Stage& window)
      : subject_(subject), slices_(subject.before(window)), window_(window), joining_(subject.after(window)) {}

  bool isFound() const {
    if (!subject_.is(slices_, ops::fromTensorSlices) || !subject_.is(joining_, ops::flatMap) ||
        !subject_.datasetOf(window_).flag("drop_remainder")) {
      return false;
    }
    const ElementSpec& rows = subject_.datasetOf(*slices_).spec();
    const Dataset& joined = subject_.datasetOf(*joining_);
    const auto countOf = [&](std::string_view op) {
      return std::ranges::count_if(joined.site().innerSites,
                                   [&](const auto& site) { return site->descriptor->op == op; });
    };
    return rows.structure == joined.spec().structure && rows.structure.keys.empty() &&
           std::ranges::all_of(rows.leaves, &LeafSpec::isPlainTensor) &&
           countOf(ops::batch) == std::ssize(rows.leaves) &&
           countOf(ops::batch) + countOf(ops::zip) == std::ssize(joined.site().innerSites);
  }

  /// The indices go on to the pipeline's own batch, and whole batches of windows are gathered after it.
  bool proposeByBatches(bool joinsMap, Proposals& proposals) const {
    const auto [indexed, id] = indexedVersion(joinsMap);
    const proto::Stage* batch = findDocumentStage(indexed.document, id);
    while (batch != nullptr && !indexed.is(batch, ops::batch)) {
      batch = indexed.after(*batch);
    }
    const std::optional<BatchMover> mover =
        batch != nullptr ? std::make_optional<BatchMover>(indexed, batch->id(), false) : std::nullopt;
    if (!mover || !mover->hasMoved(id)) {
      return false;
    }
    Document document = mover->result().document;
    if (indexed.plan->output->cardinality() != subject_.plan->output->cardinality()) {
      // Keras goes by whether a dataset has a length, and this one had none. TensorFlow cannot count past a rebatch.
      const std::string rebatchId = insertStageAfter(document, batch->id(), "rebatch", sizeArgumentsOf(*batch));
      renameStage(document, rebatchId, uniqueStageName(document, "keep_length_unknown"));
    }
    propose(std::move(document), joinsMap ? ", in " + quoted(*nextMap()) : "", proposals);
    return true;
  }

  bool proposeByBlocks(bool joinsMap, Proposals& proposals) const {
    const auto [indexed, id] = indexedVersion(joinsMap);
    const auto mover = BatchMover::inBlocks(indexed, *findDocumentStage(indexed.document, id), false);
    if (mover && mover->hasMoved(id)) {
      propose(mover->result().document, joinsMap ? ", in blocks with " + quoted(*nextMap()) : ", in blocks", proposals);
    }
    return mover.has_value();
  }

private:
  bool isTuple() const { return subject_.datasetOf(*slices_).spec().structure.kind != Structure::Kind::Leaf; }
  std::string seriesName() const {
    const std::string all = printDocument(subject_.document);
    std::string name = "whole_series";
    for (int number = 2; all.find(name) != std::string::npos; ++number) {
      name = fmt::format("whole_series_{}", number);
    }
    return name;
  }

  const proto::Stage* nextMap() const {
    const proto::Stage* next = subject_.after(*joining_);
    while (subject_.is(next, isBlindToValues)) {
      next = subject_.after(*next);
    }
    if (!subject_.is(next, ops::map)) {
      unsupported("no map follows");
    }
    return next;
  }

  /// Whether the calls in that part of the map's text treat each value alike, whatever its place in the window.
  bool convertsValues(const proto::Stage& map, const SourceSpan& span) const {
    const Listing& listing = subject_.listingOf(map);
    const int rowRank = subject_.datasetOf(*slices_).spec().leaves.front().shape.rank();
    return listing.refusal.empty() && !listing.dependsOnShapes &&
           std::ranges::all_of(termsOf(listing), [&](const TermPtr& term) {
             const bool isLater = term->site.file != nullptr && *term->site.file == sourceNameOf(map, "map_func") &&
                                  term->site.begin >= span.end;
             return !term->isWork() || isLater ||
                    (term->is(Term::Kind::Call) && term->function->isElementWise && term->spec &&
                     isFloating(term->spec->dtype) && std::ranges::all_of(term->operands, [&](const TermPtr& operand) {
                       return operand->varies || operand->value.get<DType>() != nullptr ||
                              toOperand(operand->value).rank() <= rowRank;
                     }));
           });
  }

  /// A range of the windows' starts, and the id of the map that gathers them: a new one, or the next of the user's.
  std::pair<Subject, std::string> indexedVersion(bool joinsMap) const {
    Document document = subject_.document;
    const std::string data = argumentText(*slices_, "tensors");
    std::string series = isTuple() ? fmt::format("[tf.convert_to_tensor(part) for part in {}]", data)
                                   : fmt::format("tf.convert_to_tensor({})", data);
    std::vector<std::string> lines = {fmt::format("indices = start{} + tf.range({}, dtype=tf.int64){}",
                                                  times(shiftText()), sizeText(),
                                                  times(argumentText(window_, "stride", "1")))};
    if (subject_.datasetOf(*joining_).spec().leaves.front().shape[0] == unknownDim) {
      lines.emplace_back("indices = tf.compat.v1.placeholder_with_default(indices, [None])  # Keeps the element_spec.");
    }
    const std::string windows = isTuple() ? fmt::format("tuple(tf.gather(part, indices) for part in {})", seriesName())
                                          : fmt::format("tf.gather({}, indices)", seriesName());
    std::string id = joining_->id();
    if (joinsMap) {
      const proto::Stage& map = *nextMap();
      const std::string& source = findArgument(map, "map_func")->source();
      // What is done to each value need not be done again for every window that holds it.
      const auto conversion =
          isTuple() || !preludeOf({&map}).empty() ? std::nullopt : firstConversionOf(source, series);
      const bool convertsOnce = conversion && convertsValues(map, conversion->first);
      series = convertsOnce ? conversion->second : series;
      removeStage(document, std::exchange(id, map.id()));
      setArgument(document, id, "map_func", withComputedArguments(source, "start", lines, windows, convertsOnce));
    } else {
      recastStage(document, id, ops::map,
                  {{"map_func",
                    fmt::format("def window_at(start):\n    {}\n    return {}", joined(lines, "\n    "), windows)}});
    }
    *document.mutable_definitions() += fmt::format("\n{} = {}\n", seriesName(), series);
    removeStage(document, window_.id());
    recastStage(document, slices_->id(), ops::range, {{"stop", countText()}});
    return {subject_.with(std::move(document)), id};
  }

  std::string sizeText() const { return argumentText(window_, "size"); }
  std::string shiftText() const { return argumentText(window_, "shift", sizeText()); }
  static std::string times(const std::string& factor) { return factor == "1" ? "" : " * " + factor; }

  std::string countText() const {
    const std::string stride = argumentText(window_, "stride", "1");
    const std::string room =
        fmt::format("len({}{}) - {}", seriesName(), isTuple() ? "[0]" : "",
                    stride == "1" ? sizeText() : fmt::format("({} - 1) * {} - 1", sizeText(), stride));
    return shiftText() == "1" ? room + " + 1" : fmt::format("({}) // {} + 1", room, shiftText());
  }

  void propose(Document document, const std::string& how, Proposals& proposals) const {
    proposals.push_back(
        {{.title = fmt::format("Gather the rows of {} by index{}", quoted(window_), how),
          .evidence = fmt::format("TensorFlow makes a dataset of each window, and then batches its {} rows one by "
                                  "one. Afterwards one operation takes many windows from the series.",
                                  subject_.datasetOf(window_).integer("size")),
          .stageIds = {window_.id(), slices_->id(), joining_->id()},
          .document = std::move(document)}});
  }

  const Subject& subject_;
  const proto::Stage* slices_;
  const proto::Stage& window_;
  const proto::Stage* joining_;
};

} // namespace

void proposeGatheredWindows(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.stages()) {
    if (const SlidingWindows windows(subject, *stage);
        subject.is(stage, ops::window) && windows.isFound() && !subject.leadsTo(*stage, dropsErrors)) {
      // In the user's code, it is not yet known which of the ways can be written.
      bool isProposed = false;
      for (const auto way : {&SlidingWindows::proposeByBatches, &SlidingWindows::proposeByBlocks}) {
        for (const bool joinsMap : {true, false}) {
          if (!isProposed || subject.isForCode) {
            succeeds(subject, [&] { isProposed = (windows.*way)(joinsMap, proposals); });
          }
        }
      }
    }
  }
}

} // namespace millrace
