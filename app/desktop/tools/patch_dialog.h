#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/workspace.h"
#include "engine/patching/code_changes.h"
#include "widgets/advice/diff_view.h"
#include <QComboBox>
#include <QTableWidget>

namespace millrace {

/// Apply to my code: makes a patch of the script or the captured program, shows it, writes it, and takes it back.
class PatchDialog : public JobDialog {
public:
  PatchDialog(Workspace& workspace, QWidget* parent);

  /// Does nothing while it works, or while a patch that it has written can be undone.
  void start();

private:
  void findPatch();
  void showChange(const CodeChange& change);
  void write(bool isUndo);

  Workspace* workspace_;
  QComboBox* goal_;
  QTableWidget* trials_;
  DiffView* diff_;
  QPushButton* write_;
  QPushButton* undo_;
  CodePatch patch_;
};

} // namespace millrace
