#include "widgets/charts/stage_colors.h"

#include "widgets/common/theme.h"

namespace millrace {

StageColors::StageColors(const Recording& recording) {
  for (const RecordedNode& node : recording.nodes) {
    ordinals_.emplace(node.identity.id, ordinals_.size());
  }
}

QColor StageColors::of(const std::string& stageId) const {
  const auto found = ordinals_.find(stageId);
  if (found == ordinals_.end()) {
    return theme().faint;
  }
  const Theme& colors = theme();
  const std::array hues = {colors.accent,
                           colors.warning,
                           colors.good,
                           colors.violet,
                           colors.hot,
                           colors.teal,
                           blended(colors.violet, colors.error, 0.55F),
                           blended(colors.good, colors.warning, 0.55F),
                           blended(colors.accent, colors.text, 0.6F),
                           blended(colors.hot, colors.muted, 0.6F)};
  return hues.at(found->second % hues.size());
}

} // namespace millrace
