#pragma once

#include "engine/profile/profile.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// What a run's stats aggregator recorded.
class StatisticsTable : public EmptyState {
public:
  StatisticsTable();
  /// Null shows the empty state.
  void setProfile(const Profile* profile);

private:
  QTableWidget* table_;
};

} // namespace millrace
