#pragma once

#include "app/desktop/background_job.h"
#include "app/desktop/open_document.h"
#include "app/desktop/warning_log.h"
#include "engine/analysis/profiler.h"
#include <QTimer>

namespace millrace {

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
  /// The last earlier run that gave elements, or null.
  const Profile* previousProfile() const { return previous_.get(); }
  /// True if the pipeline is no longer the one that was measured.
  bool isStale() const { return profile_ && fingerprint_ != document_->fingerprint(); }
  std::vector<std::string> warnings() const { return log_ ? log_->warnings() : std::vector<std::string>(); }

signals:
  void started();
  /// There is a new snapshot.
  void updated();
  void ended();

private:
  void poll();
  void show(std::shared_ptr<const Profile> profile);
  void discardProfiler();
  void forget();

  OpenDocument* document_;
  std::string fingerprint_;
  std::shared_ptr<WarningLog> log_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const Profile> previous_;
  /// Destroying a profiler waits for its threads, so that happens here.
  QThreadPool disposal_;
  std::unique_ptr<Profiler> profiler_;
  QTimer pollTimer_;
  BackgroundJob planning_;
};

} // namespace millrace
