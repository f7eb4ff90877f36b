#include "app/desktop/inspector/line_costs.h"

namespace millrace {

std::map<int, LineFigure> presentLineCosts(const Profile* profile, std::string_view source) {
  std::map<int, LineFigure> figures;
  if (profile == nullptr) {
    return figures;
  }
  double allWork = 0;
  for (const StageProfile& stage : profile->stages) {
    bool runsSource = false;
    for (const LineCost& cost : stage.lineCosts) {
      if (cost.source == source && stage.workSeconds > 0) {
        figures[cost.line].share += cost.share * stage.workSeconds;
        runsSource = true;
      }
    }
    allWork += runsSource ? stage.workSeconds : 0;
  }
  for (auto& [line, figure] : figures) {
    figure.share /= allWork;
    figure.text = figure.share < 0.005 ? "<1%" : QString::number(100 * figure.share, 'f', 0) + '%';
  }
  return figures;
}

} // namespace millrace
