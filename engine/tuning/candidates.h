#pragma once

#include "engine/tuning/proposals.h"

namespace millrace {

/// A proposal whose pipeline checks, has no new mistake, and has been weighed.
struct Candidate {
  Proposal proposal;
  Subject after;
};

/// Half the least gain that is ever kept, to leave room for the estimate's error.
constexpr double shareWorthChanging = 0.04;

/// In bytes. `ramBudget` is as in an AdviceRequest.
double budgetFor(const Subject& subject, std::int64_t ramBudget);
/// Every proposal for the pipeline, in the order of the kinds.
Proposals proposalsFor(const Subject& subject, std::int64_t ramBudget);
void requireNoNewMistake(const Subject& before, const Subject& after);
/// Fails, with the reason, if the changed pipeline has a problem or a mistake that the original has not.
Candidate prepareCandidate(const Subject& subject, Proposal proposal);
/// Fails if the change slows down a branch that does not feed the training job. It runs each that is changed.
void requireNoSlowerBranch(const Subject& subject, const Candidate& candidate);
/// Sets the advice's gain, and its text if that is empty, from the model of TensorFlow. It runs both versions briefly.
void estimateGain(const Subject& subject, Candidate& candidate);
/// Elements per second in TensorFlow, by the model, over all epochs.
double estimatedRate(const Subject& subject);
/// Such as "6.2× as fast".
std::string gainPhrase(double gain);

} // namespace millrace
