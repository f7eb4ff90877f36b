#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/open_document.h"

class QComboBox;
class QDoubleSpinBox;
class QSpinBox;

namespace millrace {

class WorkersView;
struct WorkersReport;

/// Shows how auto-sharding splits the open pipeline, and follows its edits while it is visible.
class WorkersDialog : public JobDialog {
public:
  WorkersDialog(OpenDocument& document, QWidget* parent);

protected:
  void showEvent(QShowEvent* event) override;

private:
  void analyse();
  void simulate();
  void showVerdict(const WorkersReport& report);

  OpenDocument* document_;
  QSpinBox* workers_;
  QComboBox* policy_;
  QDoubleSpinBox* step_;
  WorkersView* view_;
};

} // namespace millrace
