#include "engine/profile/origin_costs.h"

#include "engine/core/text.h"

namespace millrace {

std::vector<OriginCost> costsByOrigin(const StageProfile& stage, const Document& document) {
  constexpr std::string_view heading = "# From ";
  const proto::Stage* drawn = findDocumentStage(document, stage.id);
  std::vector<OriginCost> costs;
  for (int i = 0; drawn != nullptr && i < drawn->arguments_size(); ++i) {
    const std::string source = sourceNameOf(*drawn, drawn->arguments(i).name());
    std::optional<std::size_t> current;
    for (int number = 0; const std::string_view line : splitText(drawn->arguments(i).source(), '\n')) {
      ++number;
      if (trimmed(line).starts_with(heading)) {
        const std::string origin(trimmed(line).substr(heading.size()));
        current = std::ranges::find(costs, origin, &OriginCost::origin) - costs.begin();
        if (*current == costs.size()) {
          costs.push_back({origin, {source, number}});
        }
      }
      for (const LineCost& cost : stage.lineCosts) {
        if (current && cost.source == source && cost.line == number) {
          costs[*current].cost.share += cost.share;
        }
      }
    }
  }
  std::ranges::stable_sort(costs, std::greater(), [](const OriginCost& each) { return each.cost.share; });
  return costs;
}

} // namespace millrace
