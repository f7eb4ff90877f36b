#pragma once

#include "engine/profile/comparison.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// Each stage's work in two runs, with a bar to the left for less and to the right for more.
class DifferenceTable : public EmptyState {
  Q_OBJECT

public:
  DifferenceTable();
  void setComparison(const Comparison& comparison);

signals:
  void stageChosen(const QString& id);

private:
  QTableWidget* table_;
};

} // namespace millrace
