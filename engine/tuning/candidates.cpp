#include "engine/tuning/candidates.h"

#include "engine/checks/fixing.h"
#include "engine/core/process_limits.h"
#include "engine/profile/tensorflow_estimate.h"

namespace millrace {

namespace {

/// A cache takes away the work of all the stages before it.
double gainOfCache(const Subject& subject, const Candidate& candidate) {
  constexpr double largestGain = 100;
  std::set<std::string> cached;
  for (const proto::Stage* stage :
       stagesInOrder(candidate.after.document, candidate.proposal.advice.stageIds.front())) {
    cached.insert(stage->id());
  }
  double all = 0;
  double left = 0;
  for (const StageEstimate& stage : estimateTensorFlow(*subject.plan, subject.profile()).stages) {
    all += stage.seconds;
    left += cached.contains(stage.id) ? 0 : stage.seconds;
  }
  return all > 0 ? all / std::max(left, all / largestGain) : 1;
}

} // namespace

Proposals proposalsFor(const Subject& subject, std::int64_t ramBudget) {
  const std::int64_t chosen = ramBudget > 0 ? ramBudget : subject.plan->options.autotune_options().ram_budget();
  const auto budget = static_cast<double>(chosen > 0 ? chosen : memoryLimit() / 2);
  Proposals proposals;
  for (const auto propose : {proposeVectorizing, proposeEarlierSelection, proposeCropWhileDecoding, proposeOverlap}) {
    propose(subject, proposals);
  }
  proposeCache(subject, budget, proposals);
  proposeSmallerBuffers(subject, budget, proposals);
  return proposals;
}

Candidate prepareCandidate(const Subject& subject, Proposal proposal) {
  Subject after = subject.rewrittenAs(proposal.advice.document);
  const Diagnostics found = findMistakes(*after.plan, *after.environment, {.stop = subject.stop});
  if (const Diagnostic* added = newMistakeIn(found, subject.mistakes())) {
    invalid("{}", added->describe());
  }
  return {std::move(proposal), std::move(after)};
}

void requireNoSlowerBranch(const Subject& subject, const Candidate& candidate) {
  // Well outside the noise of two short runs.
  constexpr double worstLoss = 1.5;
  for (const std::string& id : subject.branchesChangedIn(candidate.after)) {
    const Subject was = subject.branchAt(id);
    Subject is = candidate.after.branchAt(id);
    if (candidate.proposal.aim == Proposal::Aim::Overlap) {
      is.shareProfileOf(was);
    }
    if (const double loss = estimatedRate(was) / estimatedRate(is); loss > worstLoss) {
      invalid("the branch that ends in {} would be {:.1f} times as slow",
              quoted(*findDocumentStage(was.document, was.document.output())), loss);
    }
  }
}

double estimatedRate(const Subject& subject) {
  return estimateTensorFlow(*subject.plan, subject.profile()).elementsPerSecond;
}

std::string gainPhrase(double gain) { return fmt::format("{:.{}f}× as fast", gain, gain < 2 ? 2 : gain < 10 ? 1 : 0); }

void estimateGain(const Subject& subject, Candidate& candidate) {
  Advice& advice = candidate.proposal.advice;
  const Proposal::Aim aim = candidate.proposal.aim;
  if (aim == Proposal::Aim::Memory) {
    return;
  }
  if (aim == Proposal::Aim::Overlap) {
    candidate.after.shareProfileOf(subject);
  }
  const double before = estimatedRate(subject);
  advice.gain = aim == Proposal::Aim::LaterEpochs ? gainOfCache(subject, candidate)
                : before > 0                      ? estimatedRate(candidate.after) / before
                                                  : 1;
  advice.gainText = fmt::format("about {} in TensorFlow{}", gainPhrase(advice.gain),
                                aim == Proposal::Aim::LaterEpochs ? ", from the second epoch on" : "");
}

} // namespace millrace
