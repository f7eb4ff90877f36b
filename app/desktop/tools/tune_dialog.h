#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/workspace.h"
#include "engine/tuning/tuner.h"
#include <QComboBox>

namespace millrace {

/// Tunes the open document, shows each change as it is tried, and applies the result as one undo step.
class TuneDialog : public JobDialog {
public:
  TuneDialog(Workspace& workspace, QWidget* parent);

  /// Does nothing if it is tuning already.
  void start();

protected:
  void changeEvent(QEvent* event) override;

private:
  void offerInterpreter();
  void finish(const Document& original, const TuneReport& report, const PipelineChange& change);

  Workspace* workspace_;
  QComboBox* allowed_;
  QComboBox* judge_;
  QComboBox* seconds_;
  QTableWidget* trials_;
  ChangeView* change_;
};

} // namespace millrace
