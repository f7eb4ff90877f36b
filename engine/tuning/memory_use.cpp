#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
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
               moveStageBefore(document, stage->id(), stage->inputs(0));
               subject = current.rewrittenAs(std::move(document));
             });
    });
  }
  return subject;
}

bool proposeCacheIn(const Subject& subject, double ramBudget, Proposals& proposals) {
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  const std::vector<const proto::Stage*> stages = subject.stages();
  for (auto at = stages.rbegin(); at != stages.rend(); ++at) {
    const proto::Stage& stage = **at;
    const DatasetPtr& dataset = subject.plan->findStage(stage.id())->dataset;
    const bool savesWork = std::ranges::any_of(
        stagesOf(dataset), [](const DatasetPtr& part) { return isOp(*part, ops::map) || readsFiles(*part); });
    if (!savesWork || subject.is(&stage, ops::prefetch) || !isRepeatable(dataset)) {
      continue;
    }
    const double bytes = sizes.count(dataset).value_or(0) * sizes.elementBytes(dataset).value_or(0);
    if (bytes > 0 && bytes <= ramBudget) {
      Advice advice{
          .title = "Cache after " + quoted(stage),
          .evidence = fmt::format(
              "Up to {}, every epoch computes the same elements again. They take about {}, and the budget is {}.",
              quoted(stage), formatBytes(bytes), formatBytes(ramBudget)),
          .document = subject.document};
      advice.stageIds = {insertStageAfter(advice.document, stage.id(), "cache")};
      proposals.push_back({std::move(advice), Proposal::Aim::LaterEpochs, subject.leadsTo(stage, repeats)});
      return true;
    }
  }
  return false;
}

} // namespace

void proposeCache(const Subject& subject, double ramBudget, Proposals& proposals) {
  if (std::ranges::none_of(stagesOf(subject.plan->output),
                           [](const DatasetPtr& stage) { return isOp(*stage, ops::cache); })) {
    const Subject early = withMapsEarly(subject);
    if (!proposeCacheIn(early, ramBudget, proposals) && early.plan != subject.plan) {
      proposeCacheIn(subject, ramBudget, proposals);
    }
  }
}

void proposeSmallerBuffers(const Subject& subject, double ramBudget, Proposals& proposals) {
  struct Buffer {
    const proto::Stage* stage;
    double elements;
    double elementBytes;
  };
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  std::vector<Buffer> buffers;
  double total = 0;
  for (const proto::Stage* stage : subject.stages()) {
    if ((subject.is(stage, ops::prefetch) || subject.is(stage, ops::shuffle)) &&
        subject.datasetOf(*stage).integer("buffer_size") > 1) {
      const DatasetPtr& input = subject.datasetOf(*stage).inputs().front();
      const auto size = static_cast<double>(subject.datasetOf(*stage).integer("buffer_size"));
      const bool isOneEpoch =
          std::ranges::none_of(stagesOf(input), [](const DatasetPtr& part) { return repeats(*part); });
      buffers.push_back({stage, std::min(size, isOneEpoch ? sizes.count(input).value_or(size) : size),
                         sizes.elementBytes(input).value_or(0)});
      total += buffers.back().elements * buffers.back().elementBytes;
    }
  }
  for (const auto& [stage, elements, elementBytes] : total > ramBudget ? buffers : std::vector<Buffer>()) {
    // Each buffer gives up the same share, so that all the advice together fits the budget.
    const auto fitting = std::max<std::int64_t>(1, static_cast<std::int64_t>(elements * ramBudget / total));
    const double saved = (elements - static_cast<double>(fitting)) * elementBytes;
    const bool reorders = flowOf(subject.datasetOf(*stage)).order != Order::Keeps;
    if (saved > (total - ramBudget) / 10 && (!reorders || subject.mayReorder(*stage))) {
      Advice advice{.title = fmt::format("Shrink the buffer of {} to {}", quoted(*stage),
                                         formatQuantity(static_cast<double>(fitting))),
                    .evidence = fmt::format("The buffers hold about {}, and the budget is {}. {} holds {} of that.",
                                            formatBytes(total), formatBytes(ramBudget), quoted(*stage),
                                            formatBytes(elements * elementBytes)),
                    .fidelity = reorders ? Fidelity::Order : Fidelity::Exact,
                    .stageIds = {stage->id()},
                    .document = subject.document,
                    .gainText = fmt::format("holds about {} less", formatBytes(saved))};
      setArgument(advice.document, stage->id(), "buffer_size", std::to_string(fitting));
      proposals.push_back({std::move(advice), Proposal::Aim::Memory});
    }
  }
}

} // namespace millrace
