#pragma once

#include "app/desktop/background_job.h"
#include "app/desktop/open_document.h"
#include "app/desktop/warning_log.h"
#include "engine/analysis/profiler.h"
#include <QTimer>

namespace millrace {

struct TimeRange {
  bool operator==(const TimeRange&) const = default;

  double fromSeconds = 0;
  double toSeconds = 0;
};

/// Runs the document on the engine, and holds the one snapshot that all views show.
class ProfileController : public QObject {
  Q_OBJECT

public:
  explicit ProfileController(OpenDocument& document);

  void start(const ProfileRequest& request);
  void stop();
  bool isRunning() const { return profile_ && profile_->state == Profile::State::Running; }
  /// Null before the first run of this document.
  const Profile* profile() const { return profile_.get(); }
  std::shared_ptr<const Profile> sharedProfile() const { return profile_; }
  /// The figures that all views show: those of the chosen range, or else of the steady part. Null when `profile` is.
  const Profile* shownPart() const { return shownPart_ ? &*shownPart_ : nullptr; }
  const std::optional<TimeRange>& range() const { return range_; }
  /// A new run forgets it.
  void setRange(const std::optional<TimeRange>& range);
  /// The last earlier run that gave elements, or null.
  const Profile* previousProfile() const { return previous_.get(); }
  /// True if the pipeline is no longer the one that was measured.
  bool isStale() const { return profile_ && fingerprint_ != document_->fingerprint(); }
  std::vector<std::string> warnings() const { return log_ ? log_->warnings() : std::vector<std::string>(); }

signals:
  void started();
  /// There is a new snapshot, or a new range.
  void updated();
  void ended();

private:
  void poll();
  void show(std::shared_ptr<const Profile> profile);
  void deriveShownPart();
  void discardProfiler();
  void forget();

  OpenDocument* document_;
  std::string fingerprint_;
  std::shared_ptr<WarningLog> log_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const Profile> previous_;
  std::optional<TimeRange> range_;
  std::optional<Profile> shownPart_;
  /// Destroying a profiler waits for its threads, so that happens here.
  QThreadPool disposal_;
  std::unique_ptr<Profiler> profiler_;
  QTimer pollTimer_;
  BackgroundJob planning_;
};

} // namespace millrace
