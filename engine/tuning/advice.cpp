#include "engine/tuning/advice.h"

#include "engine/tuning/candidates.h"
#include "engine/tuning/element_check.h"

namespace millrace {

std::string_view fidelityText(Fidelity fidelity) {
  return fidelity == Fidelity::Exact   ? "same elements"
         : fidelity == Fidelity::Order ? "changes only the order"
                                       : "changes values slightly";
}

std::vector<Advice> advise(const Document& document, const std::filesystem::path& baseDirectory,
                           const AdviceRequest& request) {
  constexpr double leastGain = 1.05;
  // Each takes a second to check, and making one changes what the others are worth.
  constexpr std::size_t mostForSpeed = 5;
  Subject subject(document, baseDirectory, request.stop, true);
  subject.leastShare = shareWorthChanging;
  subject.profile();
  std::vector<Candidate> candidates;
  for (const Proposal& proposal : proposalsFor(subject, request.ramBudget)) {
    succeeds(subject, [&] {
      Candidate candidate = prepareCandidate(subject, proposal);
      estimateGain(subject, candidate);
      if (proposal.aim == Proposal::Aim::Memory || candidate.proposal.advice.gain >= leastGain) {
        candidates.push_back(std::move(candidate));
      }
    });
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& candidate) {
    return candidate.proposal.aim == Proposal::Aim::LaterEpochs ? 0 : candidate.proposal.advice.gain;
  });
  std::vector<Advice> advice;
  for (const Candidate& candidate : candidates) {
    const Proposal& proposal = candidate.proposal;
    const bool isForSpeed = proposal.aim == Proposal::Aim::LessWork || proposal.aim == Proposal::Aim::Overlap;
    if (!isForSpeed || advice.size() < mostForSpeed) {
      succeeds(subject, [&] {
        requireNoSlowerBranch(subject, candidate);
        if (checkElements(subject, candidate.after, proposal.advice.fidelity).difference.empty()) {
          advice.push_back(proposal.advice);
        }
      });
    }
  }
  return advice;
}

} // namespace millrace
