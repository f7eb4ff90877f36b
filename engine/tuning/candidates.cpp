#include "engine/tuning/candidates.h"

#include "engine/checks/mistakes.h"
#include "engine/core/process_limits.h"
#include "engine/profile/tensorflow_estimate.h"

namespace millrace {

double budgetFor(const Subject& subject, std::int64_t ramBudget) {
  const std::int64_t chosen = ramBudget > 0 ? ramBudget : subject.plan->options.autotune_options().ram_budget();
  return static_cast<double>(chosen > 0 ? chosen : memoryLimit() / 2);
}

Proposals proposalsFor(const Subject& subject, std::int64_t ramBudget) {
  const double budget = budgetFor(subject, ramBudget);
  Proposals proposals;
  for (const auto propose : {proposeGatheredWindows, proposeRaggedBlocks, proposeVectorizing, proposeRebatching,
                             proposeHoisting, proposeEarlierSelection, proposeCropWhileDecoding, proposeOverlap}) {
    propose(subject, proposals);
  }
  proposeCache(subject, budget, proposals);
  proposeSmallerBuffers(subject, budget, proposals);
  for (Proposal& proposal : proposals) {
    for (const std::string& id : proposal.advice.stageIds) {
      const proto::Stage* stage = findDocumentStage(subject.document, id);
      proposal.advice.source =
          stage != nullptr && proposal.advice.source.empty() ? stage->source() : proposal.advice.source;
    }
    proposal.advice.source =
        proposal.advice.source.empty() ? subject.stages().back()->source() : proposal.advice.source;
  }
  return proposals;
}

void requireNoNewMistake(const Subject& before, const Subject& after) {
  for (const Diagnostic& mistake : after.mistakes()) {
    if (std::ranges::count(before.mistakes(), mistake.kind, &Diagnostic::kind) == 0) {
      invalid("{}", mistake.describe());
    }
  }
}

Candidate prepareCandidate(const Subject& subject, Proposal proposal) {
  Subject after = subject.rewrittenAs(proposal.advice.document);
  requireNoNewMistake(subject, after);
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
  double seconds = 0;
  for (const Phase& phase : subject.phases()) {
    seconds += phase.share / estimateTensorFlow(*phase.subject.plan, phase.subject.profile()).elementsPerSecond;
  }
  return 1 / seconds;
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
  advice.gain = before > 0 ? estimatedRate(candidate.after) / before : 1;
  const std::vector<Phase>& phases = candidate.after.phases();
  advice.gainText = fmt::format("about {} in TensorFlow{}", gainPhrase(advice.gain),
                                phases.size() > 1 ? fmt::format(", over {:.0f} epochs", 1 / phases.front().share) : "");
}

} // namespace millrace
