#pragma once

#include "app/desktop/workspace/check_controller.h"
#include "app/desktop/workspace/profile_controller.h"
#include "widgets/elements/element_sample.h"

namespace millrace {

class ElementReader;

/// Reads the elements of the selected stage, or of the pipeline's output, a page at a time in the background.
class PreviewController : public QObject {
  Q_OBJECT

public:
  PreviewController(OpenDocument& document, CheckController& checks, ProfileController& profiles);
  ~PreviewController() override { release(); }

  const ElementPreview& preview() const { return preview_; }
  /// What went wrong while reading, which checking alone cannot find. These stay until the next check.
  const std::optional<Error>& error() const { return error_; }
  const Diagnostics& warnings() const { return warnings_; }
  /// Whether an iterator is open, and so may be working ahead.
  bool holdsIterator() const { return reader_ != nullptr; }

  /// Goes on to the next page, unless one is still being read.
  void step();
  void restart();

signals:
  void updated();

private:
  void refresh();
  void open(const PlannedStage& stage);
  void read(bool restarts);
  void showProgress();
  /// Stops reading, and lets the iterator go.
  void release();
  void show(ElementPreview preview);
  void showNote(const QString& note, bool isFailure = false);

  OpenDocument* document_;
  CheckController* checks_;
  ProfileController* profiles_;
  /// What the preview is of, or is being read from.
  std::shared_ptr<const Plan> plan_;
  std::string stageId_;
  ElementPreview preview_;
  std::optional<Error> error_;
  Diagnostics warnings_;
  /// Destroying an iterator waits for its threads, so that happens here.
  QThreadPool disposal_;
  std::shared_ptr<ElementReader> reader_;
  std::size_t samplesInProgress_ = 0;
  QTimer typingPause_;
  QTimer progress_;
  QTimer patience_;
  BackgroundJob job_;
};

} // namespace millrace
