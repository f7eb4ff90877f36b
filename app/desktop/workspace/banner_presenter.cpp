#include "app/desktop/workspace/banner_presenter.h"

#include "engine/core/text.h"
#include "engine/profile/tensorflow_estimate.h"
#include "widgets/charts/shown_run.h"

namespace millrace {

namespace {

using Tone = BannerMessage::Tone;

bool hasVerdict(const ProfileController& profiles) {
  const Verdict& verdict = shownVerdict(profiles);
  if (const Profile& profile = *profiles.profile(); profile.tensorflow) {
    return !verdict.bottleneckId.empty();
  }
  return profiles.range() || verdict.limit == Verdict::Limit::ShuffleFilling ||
         (profiles.profile()->elements > 0 && !verdict.bottleneckId.empty());
}

QString scopedHeadline(const ProfileController& profiles) {
  return toQString((profiles.range()                 ? "From " + describeTimeOf(*profiles.shownPart()) + ": "
                    : profiles.isRunning()           ? "So far: "
                    : profiles.profile()->tensorflow ? "In TensorFlow: "
                                                     : "") +
                   shownVerdict(profiles).headline);
}

BannerMessage verdictMessage(const ProfileController& profiles) {
  const Profile& profile = *profiles.profile();
  const Verdict& verdict = shownVerdict(profiles);
  if (!hasVerdict(profiles) && profile.tensorflow && profile.elements > 0) {
    return {Tone::Neutral, "Stopped before TensorFlow traced the stages.",
            "Only the throughput was measured. For a shorter run, lower Stop after."};
  }
  if (!hasVerdict(profiles)) {
    return {Tone::Neutral,
            profile.state == Profile::State::Stopped ? "Stopped before the first element."
                                                     : "The pipeline gave no elements.",
            "Select a stage to see what it gives, or press F5 to profile again."};
  }
  return {verdict.keepsUp                ? Tone::Good
          : verdict.bottleneckId.empty() ? Tone::Neutral
                                         : Tone::Hot,
          scopedHeadline(profiles), toQString(verdict.detail),
          verdict.keepsUp ? QString() : toQString(outermostIdOf(profile, verdict.bottleneckId))};
}

BannerMessage withEstimate(BannerMessage message, const Workspace& workspace) {
  if (workspace.checks.isCurrent() && !workspace.profiles.range()) {
    const Profile& profile = *workspace.profiles.profile();
    const TensorFlowEstimate estimate = estimateTensorFlow(*workspace.checks.result().plan, profile);
    if (const Verdict verdict = verdictForTraining(profile, estimate); verdict.headline != profile.verdict.headline) {
      message = {Tone::Hot, toQString(verdict.headline), toQString(verdict.detail),
                 toQString(outermostIdOf(profile, verdict.bottleneckId))};
    }
    const std::string text = describeEstimate(estimate);
    message.detail += text.empty() ? QString() : '\n' + toQString(text + ' ' + describeEngineGain(estimate));
  }
  return message;
}

/// Its detail stays on one line, so that the canvas under it does not move.
BannerMessage runningMessage(const ProfileController& profiles) {
  const QString running = "Profiling… Shift+F5 stops.";
  if (const auto& tensorflow = profiles.profile()->tensorflow) {
    return {Tone::Busy, "Profiling in TensorFlow… Shift+F5 stops.",
            tensorflow->version.empty() ? "Loading TensorFlow and waiting for the first element."
                                        : "First the throughput, then a few traced seconds for the stages."};
  }
  if (!hasVerdict(profiles)) {
    return {Tone::Busy, running, "Waiting for the first element."};
  }
  const Verdict& verdict = shownVerdict(profiles);
  return {Tone::Busy, scopedHeadline(profiles),
          verdict.limit == Verdict::Limit::ShuffleFilling ? toQString(verdict.detail) + ' ' + running : running};
}

} // namespace

const Verdict& shownVerdict(const ProfileController& profiles) {
  return (profiles.range() ? profiles.shownPart() : profiles.profile())->verdict;
}

BannerMessage presentBanner(const Workspace& workspace) {
  const Document& document = workspace.document.document();
  const Profile* profile = workspace.profiles.profile();
  if (workspace.profiles.isRunning()) {
    return runningMessage(workspace.profiles);
  }
  // A problem in a stage that the run did not need must not hide the verdict.
  if (profile != nullptr && !profile->error && hasVerdict(workspace.profiles) && !workspace.profiles.isStale()) {
    return withEstimate(verdictMessage(workspace.profiles), workspace);
  }
  if (!workspace.problems().empty() && !workspace.problems().front().isWarning) {
    const ProblemEntry& problem = workspace.problems().front();
    return {Tone::Failure, problem.code + " in " + problem.place, problem.message, problem.stageId};
  }
  if (document.stages().empty()) {
    return {Tone::Neutral, "Start with a source.",
            "Drop a folder or files here, take a source from the palette, or open a project with Ctrl+P."};
  }
  if (workspace.profiles.isStale()) {
    return {Tone::Neutral, "The pipeline has changed since this profile.",
            "Press F5 to measure it again. The throughput chart will show both runs."};
  }
  if (profile != nullptr) {
    return verdictMessage(workspace.profiles);
  }
  return {Tone::Neutral, "Press F5 to profile this pipeline.",
          document.description().empty() ? "It runs on your data and shows which stage holds it back."
                                         : toQString(document.description()).simplified()};
}

QString presentRunStatus(const Profile* profile) {
  if (profile == nullptr) {
    return "Not profiled yet";
  }
  static constexpr std::array states = {"Running", "Finished", "Stopped", "Failed"};
  QString status = states.at(static_cast<std::size_t>(profile->state));
  if (profile->seconds > 0) {
    status += QString(" · %1 for %2 · %3 of %4 busy · %5")
                  .arg(toQString(rateUnitOf(*profile).full(profile->elementsPerSecond())),
                       toQString(formatDuration(profile->seconds)),
                       QString::number(profile->cpuSeconds / profile->seconds, 'f', 1), counted(profile->cores, "core"),
                       toQString(profile->engineName()));
  }
  return status;
}

} // namespace millrace
