#pragma once

#include "engine/profile/profile.h"
#include <QString>

namespace millrace {

struct StageCell {
  /// Empty if the figure does not apply to the stage.
  std::string text;
  double sortKey = 0;
  bool isAutotuned = false;
  /// What the tooltip says in place of the text.
  std::string detail;
};

/// One figure of the Stages table.
struct StageColumn {
  QString title;
  QString meaning;
  std::function<StageCell(const StageProfile&)> cellOf;
};

/// The share of work comes first.
const std::vector<StageColumn>& stageColumns();

} // namespace millrace
