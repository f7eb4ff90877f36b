#include "app/cli/profile_table.h"

#include "engine/core/text.h"

namespace millrace {

std::string profileTable(const Profile& profile) {
  std::size_t nameWidth = 5;
  std::size_t opWidth = 2;
  for (const StageProfile& stage : profile.stages) {
    nameWidth = std::max(nameWidth, stage.name.size());
    opWidth = std::max(opWidth, stage.op.size());
  }
  const auto row = [&](const std::array<std::string, 9>& cells) {
    return fmt::format("\n{:<{}}  {:<{}} {:>11} {:>9} {:>6} {:>9} {:>9} {:>9}", cells[0], nameWidth, cells[1], opWidth,
                       cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]) +
           (cells[8].empty() ? "" : "  " + cells[8]);
  };
  std::string table = fmt::format(
      "{}\n{}\n\n{} elements in {}: {} per second, using {} of CPU on {} cores\n", profile.verdict.headline,
      profile.verdict.detail, formatQuantity(static_cast<double>(profile.elements)), formatDuration(profile.seconds),
      formatQuantity(profile.elementsPerSecond()), formatDuration(profile.cpuSeconds), profile.cores);
  table += row({"stage", "op", "elements", "work", "share", "wait", "p50", "p99", "threads"});
  for (const StageProfile& stage : profile.stages) {
    table += row(
        {stage.name, stage.op, formatQuantity(static_cast<double>(stage.elements)), formatDuration(stage.workSeconds),
         fmt::format("{:.0f}%", 100 * stage.workShare), formatDuration(stage.waitSeconds),
         formatDuration(stage.latency.percentile(0.5)), formatDuration(stage.latency.percentile(0.99)),
         stage.parallelism == 0 ? "" : fmt::format("{}{}", stage.parallelism, stage.isAutotuned ? " (auto)" : "")});
  }
  return table;
}

} // namespace millrace
