#pragma once

#include "engine/profile/recording.h"
#include <QColor>

namespace millrace {

/// A colour of the present theme for each stage. It stays the same in all charts, and as the run goes on.
class StageColors {
public:
  explicit StageColors(const Recording& recording);
  QColor of(const std::string& stageId) const;

private:
  std::map<std::string, std::size_t> ordinals_;
};

} // namespace millrace
