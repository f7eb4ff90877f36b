#pragma once

#include "widgets/charts/shown_run.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// The most memory that the process and each stage held, the largest first.
class PeaksTable : public EmptyState {
  Q_OBJECT

public:
  PeaksTable();
  void setRun(const ShownRun& run);

signals:
  void stageChosen(const QString& id);

private:
  QTableWidget* table_;
};

} // namespace millrace
