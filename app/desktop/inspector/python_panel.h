#pragma once

#include "app/desktop/workspace/workspace.h"
#include "engine/export/export_python.h"
#include "widgets/common/empty_state.h"

namespace millrace {

class CodeEditor;

/// The export as it would be now. The selected stages' lines are marked, and the cursor selects the stage under it.
class PythonPanel : public EmptyState {
  Q_OBJECT

public:
  explicit PythonPanel(Workspace& workspace);

signals:
  void stageChosen(const QString& id);

protected:
  void showEvent(QShowEvent* event) override;
  void changeEvent(QEvent* event) override;

private:
  void refresh();
  void showListing(const PythonListing& listing);
  void markSelection();
  void scrollToSelection();
  void chooseStageAtCursor();

  Workspace* workspace_;
  CodeEditor* code_;
  PythonListing listing_;
  /// True while this panel moves the cursor or the selection, so that neither answers the other.
  bool isLinking_ = false;
  BackgroundJob job_;
};

} // namespace millrace
