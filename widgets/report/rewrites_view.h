#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/report/rewritten_graph.h"
#include <QTableWidget>

namespace millrace {

/// What each static rewrite did, beside the graph that results.
class RewritesView : public EmptyState {
  Q_OBJECT

public:
  RewritesView();
  /// Null shows the empty state.
  void setReport(const RewriteReport* report);
  void setSelectedStage(const QString& id) { graph_->setSelectedStage(id); }

signals:
  void stageChosen(const QString& id);

private:
  void addPassRow(const RewritePassReport& pass, const std::string& effect, const QColor& color,
                  const std::string& stageId = {});

  QTableWidget* passes_;
  RewrittenGraph* graph_;
};

} // namespace millrace
