#pragma once

#include "engine/tuning/subject.h"

namespace millrace {

/// How often training reads the subject's output: in each epoch, unless it is a third beside train and validation.
std::int64_t epochsOf(const Subject& subject);
/// How often it reads this stage from start to end, with the repeats after it.
double passesOver(const Subject& subject, const proto::Stage& stage);
/// Whoever writes a cache reads it again, so its worth is taken over this many passes where only one is known.
constexpr double assumedPasses = 10;

/// The first passes its caches by. In the second they hold a few elements, which fill at once and are given over and
/// over.
std::vector<Phase> phasesOf(const Subject& subject);
/// The output's elements in all epochs; a guess where they cannot be counted.
double elementsInTraining(const Subject& subject);

/// The names of the outputs that training reads, the first one first.
std::vector<std::string> outputsToTune(const Document& document);
/// Starts the name of an output that only stands for a loose branch.
constexpr std::string_view looseBranchMark = "#";

} // namespace millrace
