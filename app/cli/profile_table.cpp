#include "app/cli/profile_table.h"

#include "engine/core/text.h"
#include "engine/profile/origin_costs.h"
#include "engine/profile/rates.h"

namespace millrace {

namespace {

/// For the stages that matter, where the time in their printed functions goes.
std::string originLines(const Profile& profile, const Document& document) {
  constexpr double leastShare = 0.05;
  std::string lines;
  for (const StageProfile& stage : profile.stages) {
    std::vector<std::string> parts;
    for (const OriginCost& each : costsByOrigin(stage, document)) {
      if (each.cost.share >= leastShare) {
        parts.push_back(fmt::format("{:.0f}% {}", 100 * each.cost.share, each.origin));
      }
    }
    lines += stage.workShare < leastShare || parts.size() < 2
                 ? ""
                 : fmt::format("\nIn “{}”: {}", stage.name, joined(parts, "; "));
  }
  return lines;
}

} // namespace

std::string profileTable(const Profile& profile, const Verdict& verdict, const Plan& plan, const Document& document) {
  std::size_t nameWidth = 5;
  std::size_t opWidth = 2;
  for (const StageProfile& stage : profile.stages) {
    nameWidth = std::max(nameWidth, stage.name.size());
    opWidth = std::max(opWidth, stage.op.size());
  }
  const auto row = [&](const std::array<std::string, 12>& cells) {
    const std::string text = fmt::format("{:<{}}  {:<{}} {:>11} {:>9} {:>6} {:>9} {:>9} {:>9} {:>9}  {:<8} {:<8} {}",
                                         cells[0], nameWidth, cells[1], opWidth, cells[2], cells[3], cells[4], cells[5],
                                         cells[6], cells[7], cells[8], cells[9], cells[10], cells[11]);
    return "\n" + text.substr(0, text.find_last_not_of(' ') + 1);
  };
  const auto setting = [](std::int64_t value, bool isTuned) {
    return value == 0 ? "" : fmt::format("{}{}", value, isTuned ? " (auto)" : "");
  };
  const RateUnit unit = rateUnitOf(profile);
  std::string table = fmt::format("{}\n{}\n\n{} {} in {}: {}, using {} of CPU on {} cores ({})\n", verdict.headline,
                                  verdict.detail, formatQuantity(static_cast<double>(profile.elements)), unit.noun,
                                  formatDuration(profile.seconds), unit.full(profile.elementsPerSecond()),
                                  formatDuration(profile.cpuSeconds), profile.cores, profile.engineName());
  if (profile.steadyFromSeconds > 0) {
    table += fmt::format("After the first {}: {}\n", formatDuration(profile.steadyFromSeconds),
                         unit.full(profile.steadyElementsPerSecond));
  }
  table +=
      row({"stage", "op", "elements", "work", "share", "wait", "p50", "p99", "memory", "threads", "buffer", "source"});
  for (const StageProfile& stage : profile.stages) {
    const PlannedStage* planned = plan.findStage(stage.id);
    table += row({stage.name, stage.op, formatQuantity(static_cast<double>(stage.elements)),
                  formatDuration(stage.workSeconds), fmt::format("{:.0f}%", 100 * stage.workShare),
                  formatDuration(stage.waitSeconds), formatDuration(stage.latency.percentile(0.5)),
                  formatDuration(stage.latency.percentile(0.99)),
                  stage.peakBytes > 0 ? formatBytes(static_cast<double>(stage.peakBytes)) : "",
                  setting(stage.parallelism, stage.isAutotuned && !stage.hasLiveBuffer),
                  setting(stage.bufferCapacity, stage.isAutotuned), planned != nullptr ? planned->source : ""});
  }
  table += "\n" + originLines(profile, document);
  for (const std::string& note : disclosuresOf(profile)) {
    table += "\n" + note;
  }
  return table;
}

} // namespace millrace
