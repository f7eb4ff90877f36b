#include "engine/pipeline/mistakes.h"

namespace millrace {

namespace {

/// The shuffle that gives `stage` a new order on each pass, looking only through stages that keep positions.
const Dataset* reshuffleBefore(const Dataset& stage) {
  const Dataset& input = stage.input();
  const std::string& op = input.descriptor().op;
  if (op == "shuffle" && input.flag("reshuffle_each_iteration", true)) {
    return &input;
  }
  return op == "map" || op == "batch" || op == "prefetch" || op == "with_options" ? reshuffleBefore(input) : nullptr;
}

} // namespace

void warnOfSilentMistakes(const Plan& plan, Environment& environment) {
  std::map<const Dataset*, std::map<std::string, std::string>> splits;
  for (const PlannedStage& stage : plan.stages) {
    const Dataset* shuffle =
        stage.dataset && (stage.op == "take" || stage.op == "skip") ? reshuffleBefore(*stage.dataset) : nullptr;
    if (shuffle == nullptr) {
      continue;
    }
    auto& parts = splits[shuffle];
    if (parts.emplace(stage.op, stage.name).second && parts.size() == 2) {
      environment.warn(
          fmt::format(R"("{}" and "{}" split the output of "{}", which shuffles anew for each, so the two )"
                      R"(parts overlap; set reshuffle_each_iteration=False, or split first)",
                      parts["take"], parts["skip"], shuffle->identity().name));
    }
  }
}

} // namespace millrace
