#pragma once

#include "app/desktop/workspace/profile_controller.h"
#include "engine/profile/sweep.h"

namespace millrace {

/// A sweep that is under way or has ended.
struct Sweep {
  SweepRequest request;
  /// As it was measured.
  Document document;
  std::vector<SweepPoint> points;
  int runsDone = 0;
  std::optional<Error> error;
};

/// Runs one sweep at a time off the GUI thread, and never during a profile, since each would slow the other.
class SweepController : public QObject {
  Q_OBJECT

public:
  SweepController(OpenDocument& document, ProfileController& profiles);

  bool canStart() const { return !isRunning() && !profiles_->isRunning(); }
  void start(const SweepRequest& request);
  /// It counts as running until the engine is idle. The points so far stay.
  void stop() { stop_.request_stop(); }
  bool isRunning() const { return job_.isBusy(); }
  /// Null before the first sweep of this document.
  const Sweep* sweep() const { return sweep_.get(); }
  /// True if the pipeline has changed in more than the swept argument.
  bool isStale() const;

signals:
  void updated();

private:
  OpenDocument* document_;
  ProfileController* profiles_;
  /// Only the GUI thread touches what it points to.
  std::shared_ptr<Sweep> sweep_;
  std::stop_source stop_;
  BackgroundJob job_;
};

} // namespace millrace
