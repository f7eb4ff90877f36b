#pragma once

#include "widgets/advice/line_diff.h"
#include "widgets/report/rewritten_graph.h"
#include <QPlainTextEdit>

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

protected:
  void changeEvent(QEvent* event) override;

private:
  QWidget* makeGraphs();
  void markLines();

  RewrittenGraph* before_;
  RewrittenGraph* after_;
  QPlainTextEdit* code_;
  std::vector<DiffLine> lines_;
};

} // namespace millrace
