#include "engine/profile/rates.h"

#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include <cmath>

namespace millrace {

std::string RateUnit::brief(double rate) const { return formatQuantity(rate) + ' ' + perSecond(); }

std::string RateUnit::full(double rate) const {
  return brief(rate) + (examplesEach > 0 ? fmt::format(" ({} examples/s)", formatQuantity(rate * examplesEach)) : "");
}

RateUnit rateUnitOf(const Profile& profile) {
  constexpr RateUnit examples{"examples", "example"};
  RateUnit unit = profile.stages.empty() ? RateUnit() : examples;
  bool isGrouped = false;
  for (const StageProfile& stage : profile.stages) {
    const StageDescriptor* kind = findStage(stage.op);
    if (kind == nullptr || !stage.enclosingId.empty()) {
      continue;
    }
    const Count count = kind->flow.count;
    if (count == Count::Gathers || count == Count::Regathers || stage.op == "bucket_by_sequence_length") {
      const bool isCounted = count != Count::Regathers && stage.elements > 0 && stage.elementsIn > 0;
      const double each = isCounted ? static_cast<double>(stage.elementsIn) / static_cast<double>(stage.elements) : 0;
      // A run that is cut off has taken in a part of one more batch.
      unit = {"batches", "batch", profile.state == Profile::State::Finished ? each : std::floor(each)};
    } else if (count == Count::Splits || (count == Count::Expands && isGrouped)) {
      unit = examples;
    } else if (count == Count::Groups || (count == Count::Expands && unit.noun == "batches") || count == Count::Any) {
      unit = {};
    }
    isGrouped = stage.op == ops::window;
  }
  return unit;
}

} // namespace millrace
