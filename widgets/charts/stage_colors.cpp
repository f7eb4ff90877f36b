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
  const std::array hues = {theme().accent, theme().warning, theme().good, theme().violet, theme().hot, theme().teal};
  const QColor hue = hues.at(found->second % hues.size());
  return found->second / hues.size() % 2 == 0 ? hue : blended(hue, theme().text, 0.55F);
}

} // namespace millrace
