#pragma once

#include "engine/checks/workers.h"
#include <QWidget>

class QLabel;

class QTableWidget;

namespace millrace {

class BarChart;

/// Each worker's share as a table and a chart, and the warnings.
class WorkersView : public QWidget {
public:
  WorkersView();

  /// It may be unfinished, or empty.
  void setReport(const WorkersReport& report);

private:
  QTableWidget* table_;
  BarChart* chart_;
  QLabel* balance_;
  QLabel* warnings_;
};

} // namespace millrace
