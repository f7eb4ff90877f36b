#pragma once

#include "engine/analysis/profile.h"
#include "widgets/common/empty_state.h"
#include <QTableWidget>

namespace millrace {

/// A profile's figures, one sortable row per stage.
class StagesTable : public EmptyState {
  Q_OBJECT

public:
  StagesTable();
  /// Null shows the empty state.
  void setProfile(const Profile* profile);
  void setSelectedStage(const QString& id);

signals:
  void stageChosen(const QString& id);

private:
  void fillRow(int row, const StageProfile& stage, bool isBottleneck);

  QTableWidget* table_;
  QString selectedId_;
};

} // namespace millrace
