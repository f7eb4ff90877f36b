#pragma once

#include "widgets/charts/shown_run.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// A profile's figures, one sortable row per stage. Inner stages stay under the stage that holds them.
class StagesTable : public EmptyState {
  Q_OBJECT

public:
  StagesTable();
  void setRun(const ShownRun& run);

signals:
  void stageChosen(const QString& id);

private:
  std::vector<const StageProfile*> sortedStages() const;
  void fill();
  void fillName(int row, const StageProfile& stage);
  void fitColumns();

  QTableWidget* table_;
  ShownRun run_;
};

} // namespace millrace
