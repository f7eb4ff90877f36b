#include "app/desktop/inspector/line_costs.h"

#include "engine/profile/origin_costs.h"

namespace millrace {

namespace {

QString percentText(double share) { return share < 0.005 ? "<1%" : QString::number(100 * share, 'f', 0) + '%'; }

} // namespace

std::map<int, LineFigure> presentOriginCosts(const Profile* profile, const Document& document,
                                             const proto::Stage& stage, std::string_view source) {
  std::map<int, LineFigure> figures;
  const StageProfile* measured = profile != nullptr ? profile->findStage(stage.id()) : nullptr;
  const std::vector<OriginCost> costs =
      measured != nullptr ? costsByOrigin(*measured, document) : std::vector<OriginCost>();
  for (const OriginCost& each : costs) {
    // Under a single comment, the lines themselves say more.
    if (costs.size() > 1 && each.cost.source == source) {
      figures[each.cost.line].share = each.cost.share;
      figures[each.cost.line].text = percentText(each.cost.share);
    }
  }
  return figures;
}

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
    figure.text = percentText(figure.share);
  }
  return figures;
}

} // namespace millrace
