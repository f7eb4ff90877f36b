#include "widgets/report/stage_columns.h"

#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <QLocale>

namespace millrace {

namespace {

using CellMaker = std::function<StageCell(const StageProfile&)>;

StageCell durationCell(double seconds) { return {seconds > 0 ? formatDuration(seconds) : "", seconds}; }
StageCell bytesCell(std::int64_t bytes) {
  return {bytes > 0 ? formatBytes(static_cast<double>(bytes)) : "", static_cast<double>(bytes)};
}
StageCell percentCell(std::optional<double> share) {
  return {share ? fmt::format("{:.0f}%", 100 * *share) : "", share.value_or(-1)};
}

StageCell countCell(std::int64_t count) {
  const std::string exact = QLocale(QLocale::English).toString(qint64{count}).toStdString();
  const auto value = static_cast<double>(count);
  return {value < 1e6 ? exact : formatQuantity(value / 1e6) + 'M', value, false, exact};
}

StageCell settingCell(std::int64_t value, bool isAutotuned) {
  if (value == 0) {
    return {};
  }
  return {fmt::format("{}{}", isAutotuned ? "auto → " : "", value), static_cast<double>(value), isAutotuned,
          isAutotuned ? fmt::format("AUTOTUNE chose {}.", value) : ""};
}

CellMaker durationOf(double StageProfile::* seconds) {
  return [seconds](const StageProfile& stage) { return durationCell(stage.*seconds); };
}
CellMaker percentileOf(double fraction) {
  return [fraction](const StageProfile& stage) { return durationCell(stage.latency.percentile(fraction)); };
}

} // namespace

const std::vector<StageColumn>& stageColumns() {
  using Stage = const StageProfile&;
  static const std::vector<StageColumn> columns = {
      {"Share of work", "Its part of the work of all stages.",
       [](Stage stage) { return StageCell{fmt::format("{:.1f}%", 100 * stage.workShare), stage.workShare}; }},
      {"Work", "On a CPU, in this stage and not in its inputs, summed over threads.",
       durationOf(&StageProfile::workSeconds)},
      {"Waits for\ninput", "Waiting for its input to give elements.", durationOf(&StageProfile::waitSeconds)},
      {"Waits for\nroom", "Waiting for its consumer to make room in its buffer.",
       durationOf(&StageProfile::roomWaitSeconds)},
      {"Waits for\na CPU", "Ready to work, but with no core free.", durationOf(&StageProfile::cpuWaitSeconds)},
      {"Waits for\nstorage", "Waiting for files.", durationOf(&StageProfile::storageWaitSeconds)},
      {"Elements\nin", "Taken from its inputs.",
       [](Stage stage) { return stage.elementsIn > 0 ? countCell(stage.elementsIn) : StageCell(); }},
      {"Elements\nout", "Given to its consumer.", [](Stage stage) { return countCell(stage.elements); }},
      {"Pass\nrate", "The part of its input that a filter keeps.",
       [](Stage stage) { return percentCell(stage.passRate); }},
      {"Bytes\nin", "From its inputs and from files.", [](Stage stage) { return bytesCell(stage.bytesIn); }},
      {"Bytes\nout", "The size of the elements that it gave.", [](Stage stage) { return bytesCell(stage.bytes); }},
      {"Latency\np50", "Its own time for one element: the median.", percentileOf(0.5)},
      {"Latency\np90", "One element in ten takes longer.", percentileOf(0.9)},
      {"Latency\np99", "One element in a hundred takes longer.", percentileOf(0.99)},
      {"Latency\nmax", "Its slowest element.", durationOf(&StageProfile::maxLatencySeconds)},
      // A prefetch always has one thread; only its buffer is tuned.
      {"Threads\nset", "Its parallelism. A stage with none works on its consumer’s thread.",
       [](Stage stage) { return settingCell(stage.parallelism, stage.isAutotuned && stage.op != ops::prefetch); }},
      {"Threads\nin use", "How many threads it kept busy, on average.",
       [](Stage stage) { return StageCell{fmt::format("{:.2f}", stage.parallelismInUse), stage.parallelismInUse}; }},
      {"Buffer\nsize", "In elements.",
       [](Stage stage) { return settingCell(stage.bufferCapacity, stage.isAutotuned); }},
      {"Buffer\nfill", "How full its buffer was, on average.",
       [](Stage stage) { return percentCell(stage.bufferFill); }},
      {"Memory\nheld", "The most that its buffers held.", [](Stage stage) {
         StageCell cell = bytesCell(stage.peakBytes);
         cell.detail = fmt::format("{} at most, and {} at the end.", formatBytes(cell.sortKey),
                                   formatBytes(static_cast<double>(stage.heldBytes)));
         return cell;
       }}};
  return columns;
}

} // namespace millrace
