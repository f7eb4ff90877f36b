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
  Subject subject(document, baseDirectory, request.stop);
  subject.leastShare = shareWorthChanging;
  subject.profile();
  std::vector<Advice> advice;
  std::vector<Advice> forLaterEpochs;
  for (const Proposal& proposal : proposalsFor(subject, request.ramBudget)) {
    succeeds(subject, [&] {
      Candidate candidate = prepareCandidate(subject, proposal);
      estimateGain(subject, candidate);
      const Advice& item = candidate.proposal.advice;
      if ((proposal.aim == Proposal::Aim::Memory || item.gain >= leastGain) &&
          checkElements(subject, candidate.after, item.fidelity).difference.empty()) {
        requireNoSlowerBranch(subject, candidate);
        (proposal.aim == Proposal::Aim::LaterEpochs ? forLaterEpochs : advice).push_back(item);
      }
    });
  }
  std::ranges::stable_sort(advice, std::greater(), &Advice::gain);
  advice.insert(advice.end(), forLaterEpochs.begin(), forLaterEpochs.end());
  return advice;
}

} // namespace millrace
