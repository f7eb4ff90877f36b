#pragma once

#include "app/desktop/workspace.h"
#include <QTabWidget>

namespace millrace {

/// The tabs along the bottom: charts, figures, rewrites, elements, problems and the exported code.
class ResultsPanel : public QTabWidget {
  Q_OBJECT

public:
  explicit ResultsPanel(Workspace& workspace);

signals:
  void stageChosen(const QString& id);
  void problemChosen(const millrace::ProblemEntry& problem);

private:
  int addPage(const QString& title, const QList<QWidget*>& views);
  void addOverview();
  void addStagesTable();
  void addStatistics();
  void addRewrites();
  void addElements();
  void addProblems();
  void addPython();

  Workspace* workspace_;
};

} // namespace millrace
