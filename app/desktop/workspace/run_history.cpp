#include "app/desktop/workspace/run_history.h"

#include "app/desktop/workspace/live_changes.h"
#include "engine/core/text.h"
#include "engine/profile/comparison.h"
#include "widgets/common/plain_text.h"
#include <QDateTime>

namespace millrace {

namespace {

std::vector<std::string> changesSinceRun(const ProfiledRun& before, const ProfiledRun& after) {
  std::vector<std::string> changes = describeChanges(before.document, after.document);
  if (after.profile->engineName() != before.profile->engineName()) {
    changes.push_back(
        fmt::format("It ran in {}{}.", after.profile->tensorflow ? "" : "the ", after.profile->engineName()));
  }
  if (const double step = after.profile->stepSeconds; step != before.profile->stepSeconds) {
    changes.push_back(step > 0 ? fmt::format("The training step is {}.", formatDuration(step))
                               : "There is no training step.");
  }
  if (after.profile->storage != before.profile->storage) {
    changes.emplace_back(after.profile->storage.isOn() ? "The simulated storage differs."
                                                       : "Storage is not simulated.");
  }
  return changes;
}

void dropTrace(KeptRun& kept) {
  auto lighter = std::make_shared<Profile>(*kept.run.profile);
  lighter->recording.trace = {};
  lighter->recording.traceDetail = {};
  kept.run.profile = std::move(lighter);
  kept.isTraceDropped = true;
}

} // namespace

QString KeptRun::origin() const {
  return QDateTime::fromSecsSinceEpoch(std::chrono::system_clock::to_time_t(run.takenAt))
             .toString("d MMM yyyy, HH:mm") +
         (run.profile->tensorflow ? " in " + toQString(run.profile->engineName()) : QString()) + " on " +
         toQString(run.machine.describe(run.profile->cores));
}

const KeptRun& RunHistory::add(KeptRun run) {
  run.number = ++lastNumber_;
  if (!runs_.empty()) {
    run.changes = changesSinceRun(runs_.back().run, run.run);
  }
  for (const std::string& change : describeLiveChanges(*run.run.profile)) {
    run.changes.push_back("Live: " + change);
  }
  runs_.push_back(std::move(run));
  if (runs_.size() > mostRuns) {
    runs_.erase(runs_.begin() + (runs_.front().number == pinned_ ? 1 : 0));
  }
  for (std::size_t index = 0; index + mostTraces < runs_.size(); ++index) {
    if (KeptRun& old = runs_[index]; old.number != pinned_ && !old.run.profile->recording.trace.spans.empty()) {
      dropTrace(old);
    }
  }
  return runs_.back();
}

const KeptRun* RunHistory::find(int number) const {
  const auto found = std::ranges::find(runs_, number, &KeptRun::number);
  return found == runs_.end() ? nullptr : &*found;
}

const KeptRun* RunHistory::baselineFor(int number) const {
  if (pinned_ != 0) {
    return pinned_ == number ? nullptr : find(pinned_);
  }
  const auto before = std::find_if(runs_.rbegin(), runs_.rend(),
                                   [&](const KeptRun& kept) { return number == 0 || kept.number < number; });
  return before == runs_.rend() ? nullptr : &*before;
}

} // namespace millrace
