#pragma once

#include "app/desktop/workspace/background_job.h"
#include "widgets/charts/timeline_chart.h"

namespace millrace {

/// The timeline, with its spans indexed off the GUI thread.
class TimelinePage : public TimelineChart {
public:
  void showRun(const ShownRun& shown);

private:
  /// One update runs at a time, so that snapshots that come quickly cannot starve it.
  void catchUp();

  std::shared_ptr<const Profile> indexed_;
  std::shared_ptr<const SpanIndex> latestIndex_;
  BackgroundJob indexing_;
};

} // namespace millrace
