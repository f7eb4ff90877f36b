#pragma once

#include "engine/profile/profile.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// The elements that one stage took longest for, and where each came from.
class SlowestTable : public EmptyState {
public:
  SlowestTable();
  /// Null shows the empty state.
  void setStage(const StageProfile* stage);

private:
  QTableWidget* table_;
};

} // namespace millrace
