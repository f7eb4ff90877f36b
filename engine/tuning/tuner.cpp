#include "engine/tuning/tuner.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/profile/rates.h"
#include "engine/tensorflow/unvetted_code.h"
#include "engine/tuning/candidates.h"
#include "engine/tuning/element_check.h"
#include "engine/tuning/epochs.h"
#include "engine/tuning/stopwatch.h"

namespace millrace {

namespace {

/// A smaller gain cannot be told from noise, and is not worth another pipeline to read.
constexpr double leastKeptGain = 1.08;

/// What all outputs share.
struct TuningRun {
  double secondsUsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); }
  void announce(const std::string& activity) const {
    checkStop(request.stop);
    if (request.onProgress) {
      request.onProgress(activity, report.trials);
    }
  }

  const TuneRequest& request;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  Stopwatch stopwatch;
  TuneReport report;
  Fidelity loosest = Fidelity::Exact;
  ElementCheck check;
};

/// Tunes the first output of a document, until `deadline` seconds of the whole run.
class OutputTuner {
public:
  OutputTuner(TuningRun& run, const Subject& subject, std::string suffix, double deadline)
      : run_(run), request_(run.request), original_(subject), current_(subject), suffix_(std::move(suffix)),
        deadline_(deadline) {}

  Subject tune() {
    while (tryOneRound()) {
    }
    if (request_.code && !request_.keepsAll) {
      adviseOnTheRest();
    }
    return current_;
  }

private:
  bool isOutOfTime() const { return !request_.keepsAll && run_.secondsUsed() > deadline_; }

  void note(const Advice& advice, Trial trial) {
    trial.title = advice.title + suffix_;
    trial.fidelity = advice.fidelity;
    tried_.insert(advice.title);
    run_.report.trials.push_back(std::move(trial));
  }
  void noteLackOfTime(const Advice& advice) {
    note(advice, {.isUntried = true, .outcome = "not tried, for lack of time"});
  }

  /// Gives the reason if `step` fails.
  std::string failureOf(const std::function<void()>& step) const {
    try {
      step();
      return "";
    } catch (const Error& error) {
      checkStop(request_.stop);
      return error.message;
    }
  }
  bool attempt(const Advice& advice, const std::function<void()>& step) {
    const std::string failure = failureOf(step);
    if (!failure.empty()) {
      note(advice, {.outcome = "dropped: " + failure});
    }
    return failure.empty();
  }

  bool isWritable(const Advice& advice) {
    return !request_.code || (unwritable_[advice.title] = failureOf([&] {
                                request_.code->requireWritable(current_.document, advice.document);
                              })).empty();
  }

  /// The best first. What saves only memory comes last, since a change for speed may make it needless.
  std::vector<Candidate> candidates() {
    run_.announce("Looking for changes" + suffix_);
    std::vector<Candidate> found;
    current_.leastShare = request_.keepsAll ? 0 : shareWorthChanging;
    // Weighing them all could leave no time to try one. Those that are put off come again in the next round.
    const double lastStart = (run_.secondsUsed() + deadline_) / 2;
    hasPutOff_ = false;
    for (const Proposal& proposal : proposalsFor(current_, request_.ramBudget)) {
      if (tried_.contains(proposal.advice.title) || !isWritable(proposal.advice)) {
        continue;
      }
      if (isOutOfTime()) {
        noteLackOfTime(proposal.advice);
      } else if (!request_.keepsAll && !found.empty() && run_.secondsUsed() > lastStart) {
        hasPutOff_ = true;
      } else {
        attempt(proposal.advice, [&] {
          Candidate candidate = prepareCandidate(current_, proposal);
          if (!request_.keepsAll) {
            estimateGain(current_, candidate);
          }
          found.push_back(std::move(candidate));
        });
      }
    }
    std::ranges::stable_sort(found, std::greater(), [&](const Candidate& candidate) {
      const Proposal& proposal = candidate.proposal;
      return !isAllowed(proposal) ? -1 : proposal.aim == Proposal::Aim::Memory ? 0 : proposal.advice.gain;
    });
    return found;
  }

  bool isAllowed(const Proposal& proposal) const {
    return proposal.advice.fidelity <= request_.allowed && (proposal.isNeeded || request_.keepsAll);
  }

  bool tryOneRound() {
    for (Candidate& candidate : candidates()) {
      const Advice& advice = candidate.proposal.advice;
      bool isKept = false;
      if (!isAllowed(candidate.proposal)) {
        note(advice, {.outcome = fmt::format("not tried, as {}{}",
                                             advice.fidelity > request_.allowed
                                                 ? "its class is not allowed"
                                                 : "the data is read only once, unless you give more epochs",
                                             advice.gainText.empty() ? "" : "; estimate: " + advice.gainText)});
      } else if (isOutOfTime()) {
        noteLackOfTime(advice);
      } else if (attempt(advice, [&] { isKept = judge(candidate); }) && isKept) {
        current_ = candidate.after;
        run_.loosest = std::max(run_.loosest, advice.fidelity);
        return true;
      }
    }
    return hasPutOff_;
  }

  /// A helper may build other outputs too, so what the program then builds is judged as a whole.
  void adoptRebuilt(Candidate& candidate) {
    run_.announce("Running your program with the change");
    const auto start = std::chrono::steady_clock::now();
    Document rebuilt = request_.code->rebuild(current_.document, candidate.after.document);
    run_.start += std::chrono::steady_clock::now() - start;
    candidate.after = current_.with(std::move(rebuilt));
    current_.requireSameCounts(candidate.after);
    requireNoNewMistake(current_, candidate.after);
    const double budget = budgetFor(current_, request_.ramBudget);
    if (roomForCaches(candidate.after, budget) < std::min(roomForCaches(current_, budget), 0.0)) {
      invalid("the caches of all the datasets that this code builds would not fit");
    }
  }

  bool judge(Candidate& candidate) {
    const Advice& advice = candidate.proposal.advice;
    run_.announce(advice.title + suffix_);
    std::optional<Timing> timing;
    Trial trial = weigh(candidate, timing);
    if (trial.isKept) {
      if (request_.code) {
        adoptRebuilt(candidate);
      }
      const ElementCheck check =
          checkElements(run_.loosest == Fidelity::Exact ? original_ : current_, candidate.after, advice.fidelity);
      if (!check.difference.empty()) {
        invalid("{}", check.difference);
      }
      requireNoSlowerBranch(current_, candidate);
      run_.check = suffix_.empty() || run_.check.elements == 0 ? check : run_.check;
      known_ = timing;
    }
    note(advice, trial);
    return trial.isKept;
  }

  Trial weigh(const Candidate& candidate, std::optional<Timing>& timing) {
    const Advice& advice = candidate.proposal.advice;
    const Proposal::Aim aim = candidate.proposal.aim;
    if (request_.keepsAll) {
      return {.isKept = true, .outcome = "applied without timing"};
    }
    if (!run_.stopwatch.measures()) {
      const bool helps = aim == Proposal::Aim::Memory || advice.gain >= leastKeptGain;
      const double rate = estimatedRate(current_);
      return {.isKept = helps,
              .rateBefore = rate,
              .rateAfter = aim == Proposal::Aim::Memory ? 0 : rate * advice.gain,
              .outcome = advice.gainText + (helps || advice.gain < 1 ? "" : ", which is no clear gain")};
    }
    const double wanted = aim == Proposal::Aim::Memory ? 1 / leastKeptGain : leastKeptGain;
    const Gain gain =
        run_.stopwatch.compare(current_, candidate.after, wanted,
                               aim == Proposal::Aim::Overlap ? std::optional(advice.gain) : std::nullopt, known_);
    known_ = gain.before;
    timing = gain.after;
    const bool helps = gain.before.rate > 0 && gain.ratio >= wanted && gain.isSteady;
    return {.isKept = helps,
            .rateBefore = gain.before.rate,
            .rateAfter = gain.before.rate * gain.ratio,
            .outcome = gain.describe() + (aim == Proposal::Aim::Memory ? ", and " + advice.gainText
                                          : helps || gain.ratio < 1    ? ""
                                                                       : ", which is no clear gain")};
  }

  /// What would help, but cannot be written into the user's files.
  void adviseOnTheRest() {
    constexpr double worthTelling = 1.2;
    Subject free = current_;
    free.isForCode = false;
    for (const Proposal& proposal : isOutOfTime() ? Proposals() : proposalsFor(free, request_.ramBudget)) {
      const std::string& reason = unwritable_[proposal.advice.title];
      if (!tried_.contains(proposal.advice.title) && isAllowed(proposal)) {
        succeeds(free, [&] {
          Candidate candidate = prepareCandidate(free, proposal);
          estimateGain(free, candidate);
          if (const Advice& advice = candidate.proposal.advice;
              advice.gain >= worthTelling && checkElements(free, candidate.after, advice.fidelity).difference.empty()) {
            note(advice,
                 {.outcome = fmt::format("for you to make at {}, since {}; estimate: {}", advice.source,
                                         reason.empty() ? "the new function would spell out today's settings" : reason,
                                         advice.gainText)});
          }
        });
      }
    }
  }

  TuningRun& run_;
  const TuneRequest& request_;
  Subject original_;
  Subject current_;
  std::string suffix_;
  double deadline_;
  std::set<std::string> tried_;
  std::map<std::string, std::string> unwritable_;
  std::optional<Timing> known_;
  bool hasPutOff_ = false;
};

/// From a fresh timing of both ends, since the gains of the single changes were picked for being high.
std::string describeSpeed(TuningRun& run, const Subject& original, const Subject& tuned) {
  const std::vector<std::string> names = outputsToTune(original.document);
  std::vector<std::string> sentences;
  double secondsBefore = 0;
  double secondsAfter = 0;
  run.announce("Timing the result");
  for (const std::string& name : names) {
    succeeds(original, [&] {
      const Subject was = original.with(withOutputFirst(original.document, name));
      const Subject is = tuned.with(withOutputFirst(tuned.document, name));
      const Timing before = run.stopwatch.time(was);
      const Timing after = run.stopwatch.time(is);
      const bool onlyOverlaps = (before.wasBusy || after.wasBusy) && before.cpuSeconds < after.cpuSeconds * 1.05;
      const double overlap = onlyOverlaps ? estimatedRate(is) / estimatedRate(was) : 1;
      const Gain gain = gainBetween(before, after, overlap > 1 ? std::optional(overlap) : std::nullopt);
      if (before.rate > 0) {
        secondsBefore += elementsInTraining(was) / before.rate;
        secondsAfter += elementsInTraining(was) / before.rate / gain.ratio;
      }
      sentences.push_back(fmt::format("{} {} to {}, {}", names.size() > 1 ? name + " from" : "From",
                                      formatQuantity(before.rate),
                                      rateUnitOf(was.profile()).brief(before.rate * gain.ratio), gain.describe()));
    });
  }
  const std::int64_t epochs = epochsOf(original);
  return fmt::format("{}{}{} ({}). ",
                     names.size() > 1 && secondsAfter > 0
                         ? fmt::format("All datasets together are {}: ", gainPhrase(secondsBefore / secondsAfter))
                         : "",
                     joined(sentences, "; "), epochs > 1 ? fmt::format(", over {} epochs", epochs) : "",
                     run.report.source);
}

std::string summaryOf(TuningRun& run, const Subject& original, const Subject& tuned) {
  const std::vector<Trial>& trials = run.report.trials;
  const auto untried = std::ranges::count_if(trials, &Trial::isUntried);
  const std::string rest =
      untried == 0 ? "" : fmt::format(" {} of {} changes were not tried, for lack of time.", untried, trials.size());
  if (!run.report.hasChanges()) {
    return fmt::format("The pipeline stays as it was, and gives {}, {}.{}",
                       rateUnitOf(original.profile()).brief(run.stopwatch.time(original).rate), run.report.source,
                       rest);
  }
  const std::string extent = run.check.elements == 1
                                 ? "The first element is"
                                 : fmt::format("{} {} elements are", run.check.reachedEnd ? "All" : "The first",
                                               formatQuantity(static_cast<double>(run.check.elements)));
  return (run.request.keepsAll ? "" : describeSpeed(run, original, tuned)) +
         (run.loosest != Fidelity::Exact
              ? fmt::format("{} of the same types as before; a kept change {}.", extent, fidelityText(run.loosest))
              : fmt::format("{} the same before and after{}.", extent,
                            run.check.hasRandomParts ? ", given the same random draws" : "")) +
         rest;
}

} // namespace

std::string TuneReport::headline() const {
  const auto kept = std::ranges::count_if(trials, &Trial::isKept);
  return kept > 0 ? fmt::format("Applied {} change{}", kept, kept == 1 ? "" : "s")
         : std::ranges::any_of(trials, &Trial::isUntried) ? "The time ran out"
         : std::ranges::any_of(trials, [](const Trial& trial) { return trial.outcome.starts_with("for you"); })
             ? "Nothing could be written"
             : "Nothing helped";
}

TuneReport tune(const Document& document, const std::filesystem::path& baseDirectory, const TuneRequest& request) {
  TuningRun run{request};
  Subject original(document, baseDirectory, request.stop);
  original.isForCode = request.code.has_value();
  run.announce("Running the pipeline as it is");
  original.profile();
  const bool wantsTensorFlow = !request.interpreter.empty() && !request.keepsAll;
  const UnvettedCode unvetted = wantsTensorFlow && !request.isTrusted ? findUnvettedCode(document) : UnvettedCode();
  if (wantsTensorFlow && unvetted.isEmpty()) {
    run.announce("Starting TensorFlow");
    run.stopwatch.startTensorFlow(
        {.interpreter = request.interpreter, .stop = request.stop, .isTrusted = request.isTrusted}, document);
  }
  run.report.source = run.stopwatch.source();
  const std::vector<std::string> names = outputsToTune(document);
  // The first output matters most, but must leave the others some time.
  Subject current = OutputTuner(run, original, "", request.seconds * (names.size() > 1 ? 0.7 : 1)).tune();
  for (const std::string& name : std::span(names).subspan(1)) {
    try {
      const Subject other = current.with(withOutputFirst(current.document, name));
      current = current.with(
          withOutputFirst(OutputTuner(run, other, ", for " + name, request.seconds).tune().document, names.front()));
    } catch (const Error& error) {
      checkStop(request.stop);
      run.report.trials.push_back({.title = "Tune " + name, .outcome = "not tried: " + error.message});
    }
  }
  run.report.document = current.document;
  run.report.summary = summaryOf(run, original, current);
  if (!unvetted.isEmpty()) {
    run.report.summary +=
        fmt::format(" The estimate was used instead of TensorFlow, because the pipeline holds {}; {}.",
                    unvetted.describe(), request.howToTrust);
  }
  return std::move(run.report);
}

} // namespace millrace
