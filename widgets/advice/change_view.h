#pragma once

#include "widgets/advice/diff_view.h"
#include "widgets/report/rewritten_graph.h"

namespace millrace {

/// Two versions of a pipeline. Each graph marks the stages in which they differ.
struct PipelineChange {
  RewriteReport before;
  RewriteReport after;
  std::vector<DiffLine> code;
};

/// A change as two graphs, or as a diff of the exported Python.
class ChangeView : public QWidget {
  Q_OBJECT

public:
  ChangeView();
  void setChange(const PipelineChange& change);

signals:
  void stageChosen(const QString& id);

private:
  QWidget* makeGraphs();

  RewrittenGraph* before_;
  RewrittenGraph* after_;
  DiffView* code_;
};

} // namespace millrace
