#pragma once

#include "app/desktop/check_controller.h"
#include "app/desktop/profile_controller.h"
#include "widgets/elements/element_sample.h"

namespace millrace {

/// Reads the first elements of the selected stage, or of the pipeline's output, in the background.
class PreviewController : public QObject {
  Q_OBJECT

public:
  PreviewController(OpenDocument& document, CheckController& checks, ProfileController& profiles);

  const ElementPreview& preview() const { return preview_; }
  /// What went wrong while reading, which checking alone cannot find. It stays until the next check.
  const std::optional<Error>& error() const { return error_; }

signals:
  void updated();

private:
  void refresh();
  void read(const PlannedStage& stage);
  void show(ElementPreview preview);
  void showNote(const QString& note, bool isFailure = false);

  OpenDocument* document_;
  CheckController* checks_;
  ProfileController* profiles_;
  /// What the preview is of, or is being read from.
  std::shared_ptr<const Plan> plan_;
  std::string stageId_;
  std::string subject_;
  ElementPreview preview_;
  std::optional<Error> error_;
  QTimer patience_;
  BackgroundJob job_;
};

} // namespace millrace
