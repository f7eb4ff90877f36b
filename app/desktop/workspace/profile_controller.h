#pragma once

#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/live_changes.h"
#include "app/desktop/workspace/open_document.h"
#include "app/desktop/workspace/run_history.h"
#include "app/desktop/workspace/warning_log.h"
#include "engine/profile/profiler.h"
#include "engine/tensorflow/unvetted_code.h"
#include <QTimer>

namespace millrace {

struct TimeRange {
  bool operator==(const TimeRange&) const = default;

  double fromSeconds = 0;
  double toSeconds = 0;
};

enum class Engine : std::uint8_t { BuiltIn, TensorFlow };

/// Runs the document on an engine, keeps its runs, and holds the one snapshot that all views show.
class ProfileController : public QObject {
  Q_OBJECT

public:
  explicit ProfileController(OpenDocument& document);

  /// For the runs to come.
  Engine engine() const { return engine_; }
  void setEngine(Engine engine) { engine_ = engine; }
  void setDataset(std::string name) { dataset_ = std::move(name); }
  /// The document with that output first.
  Document documentToRun() const;
  /// What a run in TensorFlow needs trust for: the document's code, or its command if only the program can run it.
  UnvettedCode codeForTensorFlow() const;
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
  /// That of `baseline`.
  const Profile* previousProfile() const { return baseline() != nullptr ? baseline()->run.profile.get() : nullptr; }
  /// True if the pipeline is no longer the one that was measured.
  bool isStale() const { return profile_ && fingerprint_ != document_->fingerprint(); }
  Diagnostics warnings() const;

  /// Changes a stage for the rest of the run. The training step follows the document's by itself.
  void change(const std::string& stageId, ProfileEvent::Setting setting, std::int64_t value);
  /// Of the run that is shown. They include those that the engine has yet to take up.
  const LiveChanges& liveChanges() const { return liveChanges_; }

  /// The runs that gave elements, and those read from files.
  const RunHistory& history() const { return history_; }
  /// Null when `profile` is.
  const KeptRun* shownRun() const { return shown_ ? &*shown_ : nullptr; }
  /// What the shown run is compared with: the pinned run, or else the one before. Null if there is none.
  const KeptRun* baseline() const { return history_.baselineFor(shown_ ? shown_->number : 0); }
  bool isBaselinePinned() const { return history_.pinned() != 0; }
  /// Does nothing during a run.
  void showKept(int number);
  /// 0 pins none.
  void pin(int number);
  void showOpened(const ProfiledRun& run, const QString& fileName);
  void addBaseline(const ProfiledRun& run, const QString& fileName);

signals:
  void started();
  /// Another run is shown, or the history or the baseline has changed. `updated` fires too.
  void runsChanged();
  /// A profile from a file is shown.
  void opened();
  /// There is a new snapshot, or a new range.
  void updated();
  void ended();

private:
  BackgroundJob::Work builtInWork();
  BackgroundJob::Work tensorFlowWork();
  void poll();
  void followStep();
  void show(std::shared_ptr<const Profile> profile);
  void deriveShownPart();
  void discardProfiler();
  void forget();

  OpenDocument* document_;
  Engine engine_ = Engine::BuiltIn;
  std::string dataset_;
  std::string fingerprint_;
  std::shared_ptr<WarningLog> log_;
  std::shared_ptr<const Profile> profile_;
  std::optional<KeptRun> shown_;
  RunHistory history_;
  ProfileRequest request_;
  /// The document's, when it was last looked at.
  double stepMilliseconds_ = 0;
  LiveChanges liveChanges_;
  std::optional<TimeRange> range_;
  std::optional<Profile> shownPart_;
  /// Destroying a profiler waits for its threads, so that happens here.
  QThreadPool disposal_;
  std::unique_ptr<Profiler> profiler_;
  QTimer pollTimer_;
  /// A run in TensorFlow takes place within it too.
  BackgroundJob planning_;
};

} // namespace millrace
