#include "engine/tuning/advice.h"

#include "engine/document/document_edits.h"
#include "engine/tuning/candidates.h"
#include "engine/tuning/element_check.h"
#include "engine/tuning/epochs.h"

namespace millrace {

namespace {

std::vector<Advice> adviseOn(Subject subject, std::int64_t ramBudget) {
  constexpr double leastGain = 1.05;
  // Each takes a second to check, and making one changes what the others are worth.
  constexpr std::size_t mostForSpeed = 5;
  subject.leastShare = shareWorthChanging;
  subject.profile();
  std::vector<Candidate> candidates;
  for (const Proposal& proposal : proposalsFor(subject, ramBudget)) {
    succeeds(subject, [&] {
      Candidate candidate = prepareCandidate(subject, proposal);
      estimateGain(subject, candidate);
      if (proposal.aim == Proposal::Aim::Memory || candidate.proposal.advice.gain >= leastGain) {
        candidates.push_back(std::move(candidate));
      }
    });
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& candidate) {
    return !candidate.proposal.isNeeded ? 0 : candidate.proposal.advice.gain;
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

} // namespace

std::string_view fidelityText(Fidelity fidelity) {
  return fidelity == Fidelity::Exact   ? "same elements"
         : fidelity == Fidelity::Order ? "changes only the order"
                                       : "changes values slightly";
}

std::vector<Advice> advise(const Document& document, const std::filesystem::path& baseDirectory,
                           const AdviceRequest& request) {
  const Subject subject(document, baseDirectory, request.stop, true);
  std::vector<Advice> advice = adviseOn(subject, request.ramBudget);
  const std::vector<std::string> outputs = outputsToTune(document);
  for (const std::string& name : std::span(outputs).subspan(1)) {
    succeeds(subject, [&] {
      for (Advice& item :
           adviseOn({withOutputFirst(document, name), baseDirectory, request.stop, true}, request.ramBudget)) {
        item.document = withOutputFirst(std::move(item.document), outputs.front());
        const std::string change = pipelineFingerprint(item.document);
        if (std::ranges::none_of(advice,
                                 [&](const Advice& other) { return pipelineFingerprint(other.document) == change; })) {
          item.title += ", for " + name;
          advice.push_back(std::move(item));
        }
      }
    });
  }
  return advice;
}

} // namespace millrace
