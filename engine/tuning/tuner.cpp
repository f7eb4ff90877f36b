#include "engine/tuning/tuner.h"

#include "engine/core/text.h"
#include "engine/tensorflow/local_export.h"
#include "engine/tensorflow/tensorflow_reader.h"
#include "engine/tensorflow/unvetted_code.h"
#include "engine/tuning/candidates.h"
#include "engine/tuning/element_check.h"

namespace millrace {

namespace {

constexpr double measuringSeconds = 0.8;
/// A smaller gain cannot be told from noise, and is not worth another pipeline to read.
constexpr double leastKeptGain = 1.08;
/// One measurement is enough to show this.
constexpr double plainGain = 1.8;

class Tuner {
public:
  Tuner(const Document& document, const std::filesystem::path& baseDirectory, const TuneRequest& request)
      : request_(request), original_(document, baseDirectory, request.stop), current_(original_) {}

  TuneReport run() {
    announce("Running the pipeline as it is");
    original_.profile();
    current_ = original_;
    const bool wantsTensorFlow = !request_.interpreter.empty() && !request_.keepsAll;
    const UnvettedCode unvetted =
        wantsTensorFlow && !request_.isTrusted ? findUnvettedCode(original_.document) : UnvettedCode();
    if (wantsTensorFlow && unvetted.isEmpty()) {
      announce("Starting TensorFlow");
      tensorFlow_.emplace(
          PythonSettings{.interpreter = request_.interpreter, .stop = request_.stop, .isTrusted = request_.isTrusted},
          original_.document);
    }
    report_.source = tensorFlow_ ? "measured in TensorFlow " + tensorFlow_->version() : "estimated for TensorFlow";
    report_.rateBefore = report_.rateAfter = rateOf(current_);
    while (tryOneRound()) {
    }
    report_.document = current_.document;
    report_.summary = summary();
    if (!unvetted.isEmpty()) {
      report_.summary += fmt::format(" The estimate was used instead of TensorFlow, because the pipeline holds {}; {}.",
                                     unvetted.describe(), request_.howToTrust);
    }
    return std::move(report_);
  }

private:
  void announce(const std::string& activity) const {
    checkStop(request_.stop);
    if (request_.onProgress) {
      request_.onProgress(activity, report_.trials);
    }
  }
  double secondsUsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  bool isOutOfTime() const { return !request_.keepsAll && secondsUsed() > request_.seconds; }

  double rateOf(const Subject& subject) {
    if (!tensorFlow_) {
      return estimatedRate(subject);
    }
    const auto measured = tensorFlow_->measure(
        localPython(subject.document, subject.environment->baseDirectory(), tensorFlow_->folder(), subject.stop).text,
        measuringSeconds);
    if (!measured.error.empty()) {
      fail(ErrorCode::FailedPrecondition, "it fails in TensorFlow: {}", measured.error);
    }
    return measured.elementsPerSecond();
  }

  void note(const Advice& advice, Trial trial) {
    trial.title = advice.title;
    trial.fidelity = advice.fidelity;
    tried_.insert(advice.title);
    report_.trials.push_back(std::move(trial));
  }

  void noteLackOfTime(const Advice& advice) {
    ++untried_;
    note(advice, {.outcome = "not tried, for lack of time"});
  }

  /// Gives false, and notes why, if `step` fails.
  bool attempt(const Advice& advice, const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      checkStop(request_.stop);
      note(advice, {.outcome = "dropped: " + error.message});
      return false;
    }
  }

  /// The best first. What saves only memory comes last, since a change for speed may make it needless.
  std::vector<Candidate> candidates() {
    announce("Looking for changes");
    std::vector<Candidate> found;
    current_.leastShare = request_.keepsAll ? 0 : shareWorthChanging;
    // Weighing them all could leave no time to try one. Those that are put off come again in the next round.
    const double lastStart = (secondsUsed() + request_.seconds) / 2;
    hasPutOff_ = false;
    for (const Proposal& proposal : proposalsFor(current_, request_.ramBudget)) {
      if (tried_.contains(proposal.advice.title)) {
        continue;
      }
      if (isOutOfTime()) {
        noteLackOfTime(proposal.advice);
      } else if (!request_.keepsAll && !found.empty() && secondsUsed() > lastStart) {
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
        note(advice,
             {.outcome = fmt::format("not tried, as {}{}",
                                     advice.fidelity > request_.allowed ? "its class is not allowed"
                                                                        : "the pipeline reads its data only once",
                                     advice.gainText.empty() ? "" : "; estimate: " + advice.gainText)});
      } else if (isOutOfTime()) {
        noteLackOfTime(advice);
      } else if (attempt(advice, [&] { isKept = judge(candidate); }) && isKept) {
        current_ = candidate.after;
        loosest_ = std::max(loosest_, advice.fidelity);
        return true;
      }
    }
    return hasPutOff_;
  }

  bool judge(const Candidate& candidate) {
    const Advice& advice = candidate.proposal.advice;
    announce(advice.title);
    Trial trial = weigh(candidate);
    if (trial.isKept) {
      const ElementCheck check =
          checkElements(loosest_ == Fidelity::Exact ? original_ : current_, candidate.after, advice.fidelity);
      if (!check.difference.empty()) {
        invalid("{}", check.difference);
      }
      requireNoSlowerBranch(current_, candidate);
      lastCheck_ = check;
      report_.rateAfter = trial.rateAfter > 0 ? trial.rateAfter : report_.rateAfter;
    }
    note(advice, trial);
    return trial.isKept;
  }

  Trial weigh(const Candidate& candidate) {
    const Advice& advice = candidate.proposal.advice;
    if (request_.keepsAll) {
      return {.isKept = true, .outcome = "applied without timing"};
    }
    if (candidate.proposal.aim == Proposal::Aim::LaterEpochs) {
      return {.isKept = advice.gain >= leastKeptGain, .outcome = "estimate: " + advice.gainText};
    }
    const bool savesMemory = candidate.proposal.aim == Proposal::Aim::Memory;
    if (savesMemory && !tensorFlow_) {
      return {.isKept = true, .outcome = advice.gainText};
    }
    const double wanted = savesMemory ? 1 / leastKeptGain : leastKeptGain;
    Trial trial{.rateBefore = tensorFlow_ ? report_.rateAfter : estimatedRate(current_),
                .rateAfter = rateOf(candidate.after)};
    // The machine's speed drifts, so a close call is timed again, in turns, and the best time of each counts.
    for (int round = 0; tensorFlow_ && round < 2 && trial.rateAfter < plainGain * trial.rateBefore &&
                        trial.rateAfter > 0.9 * wanted * trial.rateBefore && !isOutOfTime();
         ++round) {
      trial.rateBefore = std::max(trial.rateBefore, rateOf(current_));
      trial.rateAfter = std::max(trial.rateAfter, rateOf(candidate.after));
    }
    trial.isKept = trial.rateBefore > 0 && trial.rateAfter >= wanted * trial.rateBefore;
    trial.outcome =
        trial.rateBefore > 0 ? gainPhrase(trial.rateAfter / trial.rateBefore) : "the pipeline gives no elements";
    trial.outcome += savesMemory                                          ? ", and " + advice.gainText
                     : trial.isKept || trial.rateAfter < trial.rateBefore ? ""
                                                                          : ", which is no clear gain";
    return trial;
  }

  std::string summary() const {
    if (!report_.hasChanges()) {
      return fmt::format(
          "{}, so nothing was changed. The pipeline gives {} elements a second, {}.",
          untried_ > 0 ? fmt::format("The time ran out with {} of {} changes untried", untried_, report_.trials.size())
                       : "Nothing helped",
          formatQuantity(report_.rateBefore), report_.source);
    }
    const std::string speed = request_.keepsAll || report_.rateBefore == report_.rateAfter
                                  ? ""
                                  : fmt::format("From {} to {} elements a second, {} ({}). ",
                                                formatQuantity(report_.rateBefore), formatQuantity(report_.rateAfter),
                                                gainPhrase(report_.rateAfter / report_.rateBefore), report_.source);
    const std::string extent = lastCheck_.elements == 1
                                   ? "The first element is"
                                   : fmt::format("{} {} elements are", lastCheck_.reachedEnd ? "All" : "The first",
                                                 formatQuantity(static_cast<double>(lastCheck_.elements)));
    return speed +
           (loosest_ != Fidelity::Exact
                ? fmt::format("{} of the same types as before; a kept change {}.", extent, fidelityText(loosest_))
                : fmt::format("{} the same before and after{}.", extent,
                              lastCheck_.hasRandomParts ? ", given the same random draws" : ""));
  }

  const TuneRequest& request_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Subject original_;
  Subject current_;
  std::optional<TensorFlowReader> tensorFlow_;
  std::set<std::string> tried_;
  Fidelity loosest_ = Fidelity::Exact;
  bool hasPutOff_ = false;
  int untried_ = 0;
  ElementCheck lastCheck_;
  TuneReport report_;
};

} // namespace

TuneReport tune(const Document& document, const std::filesystem::path& baseDirectory, const TuneRequest& request) {
  return Tuner(document, baseDirectory, request).run();
}

} // namespace millrace
