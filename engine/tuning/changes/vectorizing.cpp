#include "engine/runtime/op_names.h"
#include "engine/tuning/changes/batch_mover.h"

namespace millrace {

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
