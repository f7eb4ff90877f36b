#include "engine/checks/size_estimate.h"
#include "engine/document/document_edits.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"
#include "engine/stages/registry.h"
#include "engine/tuning/proposals.h"

namespace millrace {

namespace {

std::string shareText(const Subject& subject, const proto::Stage& stage) {
  const StageProfile* figures = subject.profile().findStage(stage.id());
  return fmt::format("{} does {:.0f}% of the work on the built-in engine", quoted(stage),
                     figures != nullptr ? 100 * figures->workShare : 0);
}

/// TensorFlow's own rewrites make most maps without state parallel.
bool isMadeParallelAnyway(const Subject& subject, const proto::Stage& stage) {
  const DatasetPtr rewritten = applyRewrites(withoutOptionsStages(subject.plan->output), subject.plan->options).dataset;
  return std::ranges::any_of(stagesOf(rewritten), [&](const DatasetPtr& part) {
    return part->identity().id == stage.id() && part->flag(marks::madeParallel);
  });
}

void proposeParallelCalls(const Subject& subject, const proto::Stage& stage, Proposals& proposals) {
  const Dataset& dataset = subject.datasetOf(stage);
  const bool isMap = stage.op() == ops::map;
  if (dataset.integerOr("num_parallel_calls", 1) != 1 || dataset.flag("synchronous") ||
      isMadeParallelAnyway(subject, stage)) {
    return;
  }
  // Without a cycle_length, TensorFlow chooses another one for a parallel interleave.
  const bool reorders = !isMap && dataset.integerOr("cycle_length", autotune) == autotune;
  if (reorders && !subject.mayReorder(stage)) {
    return;
  }
  Advice advice{.title = fmt::format("Run {} in parallel", quoted(stage)),
                .evidence = shareText(subject, stage) +
                            (isMap ? ", one element at a time, and TensorFlow will not make it parallel by itself."
                                   : ", and reads one dataset at a time."),
                .fidelity = std::max(subject.fidelityOfReordering(stage), reorders ? Fidelity::Order : Fidelity::Exact),
                .stageIds = {stage.id()},
                .document = subject.document};
  setArgument(advice.document, stage.id(), "num_parallel_calls", "");
  makeParallel(advice.document, stage.id(), *subject.plan);
  proposals.push_back({std::move(advice), Proposal::Aim::Overlap});
}

void proposeParallelReads(const Subject& subject, const proto::Stage& stage, Proposals& proposals) {
  const bool isFlatMap = subject.is(&stage, ops::flatMap) && readsFiles(subject.datasetOf(stage));
  const bool isReader = stageNamed(stage.op()).traits.isReader &&
                        stageNamed(stage.op()).findParameter("num_parallel_reads") != nullptr && !stage.bypassed() &&
                        findArgument(stage, "num_parallel_reads") == nullptr;
  const Dataset& dataset = subject.datasetOf(stage);
  if ((!isFlatMap && !isReader) || dataset.inputs().empty() || dataset.input().cardinality() == 1 ||
      !subject.mayReorder(stage)) {
    return;
  }
  Advice advice{.title = fmt::format("Read several files at once in {}", quoted(stage)),
                .evidence = shareText(subject, stage) +
                            ", and reads one file after another. Afterwards the records of several files alternate.",
                .fidelity =
                    std::max(Fidelity::Order, isFlatMap ? subject.fidelityOfReordering(stage) : Fidelity::Exact),
                .stageIds = {stage.id()},
                .document = subject.document};
  if (isFlatMap) {
    editableStage(advice.document, stage.id()).set_op(ops::interleave);
    makeParallel(advice.document, stage.id(), *subject.plan);
  } else {
    setArgument(advice.document, stage.id(), "num_parallel_reads", "tf.data.AUTOTUNE");
  }
  proposals.push_back({std::move(advice), Proposal::Aim::Overlap});
}

void proposeLastPrefetch(const Subject& subject, Proposals& proposals) {
  const proto::Stage& last = *subject.stages().back();
  if (subject.is(&last, ops::prefetch)) {
    return;
  }
  const proto::Stage* earlier = subject.before(last);
  while (earlier != nullptr && !subject.is(earlier, ops::prefetch)) {
    earlier = subject.before(*earlier);
  }
  Advice advice{.document = subject.document};
  if (earlier != nullptr) {
    advice.title = fmt::format("Move {} to the end", quoted(*earlier));
    advice.evidence =
        fmt::format("The stages after {} may wait for the training step. At the end, it lets them all work ahead.",
                    quoted(*earlier));
    advice.stageIds = {earlier->id()};
    moveStageAfter(advice.document, earlier->id(), last.id());
    setArgument(advice.document, earlier->id(), "buffer_size", "tf.data.AUTOTUNE");
  } else {
    advice.title = "End with a prefetch";
    advice.evidence = "A last prefetch prepares the next elements during the training step.";
    advice.stageIds = {insertStageAfter(advice.document, last.id(), "prefetch", {{"buffer_size", "tf.data.AUTOTUNE"}})};
  }
  proposals.push_back({std::move(advice), Proposal::Aim::Overlap});
}

} // namespace

void proposeOverlap(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.costlyStages()) {
    const bool callsFunction = subject.is(stage, ops::map) || subject.is(stage, ops::interleave);
    succeeds(subject,
             [&] { (callsFunction ? proposeParallelCalls : proposeParallelReads)(subject, *stage, proposals); });
  }
  proposeLastPrefetch(subject, proposals);
}

} // namespace millrace
