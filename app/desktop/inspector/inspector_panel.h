#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/elements/preview_strip.h"
#include "widgets/inspector/options_form.h"
#include "widgets/inspector/stage_form.h"
#include <QTabWidget>
#include <QToolButton>

namespace millrace {

/// The forms on the right: the selected stage, the two configurations and the definitions.
class InspectorPanel : public QTabWidget {
  Q_OBJECT

public:
  explicit InspectorPanel(Workspace& workspace);
  /// Puts the cursor where the problem is. Its stage must be selected.
  void goTo(const ProblemEntry& problem);
  void showExpansion(bool isExpanded);

signals:
  void expansionRequested();

protected:
  void resizeEvent(QResizeEvent* event) override;

private:
  /// In a low panel, code needs the room more than the output does.
  void shareRoom();
  QWidget* makeStagePage();
  QWidget* makeDefinitionsPage();
  /// `field` is the document's field that holds the configuration.
  QWidget* makeOptionsPage(const char* field, const QString& introduction);
  void showStage();
  void showProblems();
  void showLineCosts();

  Workspace* workspace_;
  OpenDocument* document_;
  StageForm* stageForm_;
  EmptyState* stageState_;
  CodeEditor* definitions_;
  QLabel* definitionsProblem_;
  PreviewStrip* output_ = new PreviewStrip;
  QToolButton* expand_ = new QToolButton;
};

} // namespace millrace
