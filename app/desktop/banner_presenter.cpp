#include "app/desktop/banner_presenter.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

using Tone = BannerMessage::Tone;

BannerMessage verdictMessage(const Profile& profile) {
  const Verdict& verdict = profile.verdict;
  const StageProfile* stage = profile.findStage(verdict.bottleneckId);
  if (profile.elements == 0 || stage == nullptr) {
    return {Tone::Neutral,
            profile.state == Profile::State::Stopped ? "Stopped before the first element."
                                                     : "The pipeline gave no elements.",
            "Select a stage to see what it gives, or press F5 to profile again."};
  }
  return {verdict.keepsUp ? Tone::Good : Tone::Hot, toQString(verdict.headline), toQString(verdict.detail),
          verdict.keepsUp ? QString() : toQString(stage->enclosingId.empty() ? stage->id : stage->enclosingId)};
}

} // namespace

BannerMessage presentBanner(const Workspace& workspace) {
  const Document& document = workspace.document.document();
  const Profile* profile = workspace.profiles.profile();
  if (workspace.profiles.isRunning()) {
    return {Tone::Busy, "Profiling… Shift+F5 stops.",
            profile->elements == 0 ? "Waiting for the first element."
                                   : "So far: " + toQString(profile->verdict.headline)};
  }
  // A problem in a stage that the run did not need must not hide the verdict.
  if (profile != nullptr && !profile->error && profile->elements > 0 && !workspace.profiles.isStale()) {
    return verdictMessage(*profile);
  }
  if (!workspace.problems().empty() && !workspace.problems().front().isWarning) {
    const ProblemEntry& problem = workspace.problems().front();
    return {Tone::Failure, problem.code + " in " + problem.place, problem.message, problem.stageId};
  }
  if (document.stages().empty()) {
    return {Tone::Neutral, "Start with a source.",
            "Drag one from the palette or double-click it, or open a tf.data script with Ctrl+O."};
  }
  if (workspace.profiles.isStale()) {
    return {Tone::Neutral, "The pipeline has changed since this profile.",
            "Press F5 to measure it again. The throughput chart will show both runs."};
  }
  if (profile != nullptr) {
    return verdictMessage(*profile);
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
    status +=
        QString(" · %1 in %2 · %3 of %4 busy · built-in engine")
            .arg(counted(profile->elements, "element"), toQString(formatDuration(profile->seconds)),
                 QString::number(profile->cpuSeconds / profile->seconds, 'f', 1), counted(profile->cores, "core"));
  }
  return status;
}

} // namespace millrace
