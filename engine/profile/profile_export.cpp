#include "engine/profile/profile_export.h"

#include "engine/core/text.h"
#include "engine/profile/origin_costs.h"
#include <nlohmann/json.hpp>
#include <numeric>

namespace millrace {

namespace {

using ProfileJson = nlohmann::ordered_json;

std::string jsonText(const ProfileJson& json) {
  return json.dump(-1, ' ', false, ProfileJson::error_handler_t::replace);
}
ProfileJson orNull(const std::optional<double>& value) { return value ? ProfileJson(*value) : ProfileJson(); }

ProfileJson stageColumns(const StageProfile& stage) {
  return {{"name", stage.name},
          {"op", stage.op},
          {"elements", stage.elements},
          {"bytes", stage.bytes},
          {"elements_in", stage.elementsIn},
          {"bytes_in", stage.bytesIn},
          {"work_seconds", stage.workSeconds},
          {"wait_seconds", stage.waitSeconds},
          {"room_wait_seconds", stage.roomWaitSeconds},
          {"cpu_wait_seconds", stage.cpuWaitSeconds},
          {"storage_wait_seconds", stage.storageWaitSeconds},
          {"p50_us", stage.latency.percentile(0.5) * 1e6},
          {"p90_us", stage.latency.percentile(0.9) * 1e6},
          {"p99_us", stage.latency.percentile(0.99) * 1e6},
          {"max_us", stage.maxLatencySeconds * 1e6},
          {"pass_rate", orNull(stage.passRate)},
          {"parallelism", stage.parallelism},
          {"parallelism_in_use", stage.parallelismInUse},
          {"buffer_capacity", stage.bufferCapacity},
          {"buffer_fill", orNull(stage.bufferFill)},
          {"peak_bytes", stage.peakBytes},
          {"autotuned", stage.isAutotuned},
          {"sampled", stage.isSampled}};
}

ProfileJson stageJson(const StageProfile& stage) {
  ProfileJson json = stageColumns(stage);
  json["fused_into"] = stage.fusedInto.empty() ? ProfileJson() : ProfileJson(stage.fusedInto);
  json["slowest"] = json["lines"] = ProfileJson::array();
  for (const SlowElement& slow : stage.slowest) {
    json["slowest"].push_back(
        {{"us", slow.latencySeconds * 1e6},
         {"at_seconds", slow.atSeconds},
         {"origin", slow.origin.file != nullptr ? ProfileJson(slow.origin.toString()) : ProfileJson()}});
  }
  for (const LineCost& line : stage.lineCosts) {
    json["lines"].push_back({{"source", line.source}, {"line", line.line}, {"share", line.share}});
  }
  return json;
}

std::string csvCell(const ProfileJson& value) {
  if (!value.is_string()) {
    return value.is_null() ? "" : value.dump();
  }
  const std::string text = value.get<std::string>();
  // A spreadsheet would run a cell that starts like a formula.
  return std::string(text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"") + replacedAll(text, "\"", "\"\"") + "\"";
}

std::string_view limitName(Verdict::Limit limit) {
  static constexpr std::array<std::string_view, 7> names = {"unknown", "one_thread",   "parallelism",    "all_cores",
                                                            "storage", "small_buffer", "shuffle_filling"};
  return names.at(static_cast<std::size_t>(limit));
}

ProfileJson estimateJson(const TensorFlowEstimate& estimate) {
  if (estimate.elementsPerSecond <= 0) {
    return nullptr;
  }
  const auto nameOf = [&](const std::string& id) {
    return id.empty() ? ProfileJson() : ProfileJson(estimate.findStage(id)->name);
  };
  ProfileJson json = {{"elements_per_second", estimate.elementsPerSecond},
                      {"bottleneck", nameOf(estimate.bottleneckId)},
                      {"call_bound", nameOf(estimate.callBoundId)}};
  for (const StageEstimate& stage : estimate.stages) {
    json["stages"].push_back({{"name", stage.name},
                              {"seconds_per_element", stage.seconds},
                              {"call_seconds_per_element", stage.callSeconds}});
  }
  return json;
}

} // namespace

std::string_view spanKindName(Span::Kind kind) {
  static constexpr std::array<std::string_view, 6> names = {
      "work", "waiting for input", "waiting for room", "waiting for a CPU", "slack", "reading"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string describeEvent(const Profile& profile, const ProfileEvent& event) {
  if (event.setting == ProfileEvent::Setting::StepSeconds) {
    return "You set the training step to " + formatDuration(event.value);
  }
  const auto node = std::ranges::find(profile.recording.nodes, event.stageId,
                                      [](const RecordedNode& held) { return held.identity.id; });
  return fmt::format("{} set the {} of “{}” to {}", event.isByUser ? "You" : "AUTOTUNE",
                     event.setting == ProfileEvent::Setting::Parallelism ? "parallelism" : "buffer",
                     node != profile.recording.nodes.end() ? node->identity.name : event.stageId,
                     formatQuantity(event.value));
}

std::string chromeTraceJson(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::string text = R"({"displayTimeUnit":"ms","otherData":)" +
                     jsonText({{"notes", joined(disclosuresOf(profile), " ")}}) + R"(,"traceEvents":[)" + "\n" +
                     jsonText({{"ph", "M"}, {"pid", 1}, {"name", "process_name"}, {"args", {{"name", "Millrace"}}}});
  const auto add = [&](const ProfileJson& event) { text += ",\n" + jsonText(event); };
  for (std::size_t thread = 0; thread < recording.trace.threadNames.size(); ++thread) {
    add({{"ph", "M"},
         {"pid", 1},
         {"tid", thread + 1},
         {"name", "thread_name"},
         {"args", {{"name", recording.trace.threadNames[thread]}}}});
  }
  std::map<std::pair<int, Span::Kind>, std::string> names;
  for (const auto& chunk : recording.trace.spans) {
    for (const Span& span : *chunk) {

      std::string& name = names[{span.node, span.kind}];
      if (name.empty()) {
        name = jsonText(recording.nodes[span.node].identity.name +
                        (span.kind == Span::Kind::Work ? "" : fmt::format(": {}", spanKindName(span.kind))));
      }
      text += fmt::format(
          ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{},\"ts\":{:.3f},\"dur\":{:.3f},\"name\":{},\"cat\":\"{}\"}}",
          span.thread + 1, static_cast<double>(span.start) / 1e3, static_cast<double>(span.duration) / 1e3, name,
          spanKindName(span.kind));
    }
  }
  for (const StageProfile& stage : profile.stages) {
    for (const LevelSample& level : stage.peakBytes > 0 ? levelsOf(profile, stage.id) : std::vector<LevelSample>()) {
      add({{"ph", "C"},
           {"pid", 1},
           {"ts", level.seconds * 1e6},
           {"name", stage.name + " buffer"},
           {"args", {{"elements", level.heldElements}, {"bytes", level.heldBytes}}}});
    }
  }
  for (const ProfileEvent& event : recording.events) {
    add({{"ph", "i"},
         {"s", "g"},
         {"pid", 1},
         {"tid", 0},
         {"ts", event.seconds * 1e6},
         {"name", describeEvent(profile, event)}});
  }
  return text + "\n]}\n";
}

std::string stagesCsv(const Profile& profile) {
  std::vector<std::string> cells;
  const ProfileJson header = stageColumns({});
  for (const auto& column : header.items()) {
    cells.push_back(column.key());
  }
  std::string text = joined(cells, ",") + "\n";
  for (const StageProfile& stage : profile.stages) {
    cells.clear();
    for (const ProfileJson& value : stageColumns(stage)) {
      cells.push_back(csvCell(value));
    }
    text += joined(cells, ",") + "\n";
  }
  return text;
}

std::string profileJson(const Profile& profile, const TensorFlowEstimate& estimate, const Plan& plan,
                        const Document& document, const std::vector<OutputTimes>& others) {
  ProfileJson json = {{"engine", profile.tensorflow ? "tensorflow" : "builtin"},
                      {"elements", profile.elements},
                      {"seconds", profile.seconds},
                      {"elements_per_second", profile.elementsPerSecond()},
                      {"steady_elements_per_second", profile.steadyElementsPerSecond},
                      {"warm_up_seconds", orNull(profile.recording.warmUpSeconds)},
                      {"cpu_seconds", profile.cpuSeconds},
                      {"cores", profile.cores},
                      {"step_ms", profile.stepSeconds * 1e3},
                      {"consumer_wait_seconds", profile.consumerWaitSeconds},
                      {"bottleneck", profile.verdict.bottleneckName},
                      {"limit", limitName(profile.verdict.limit)},
                      {"keeps_up", profile.stepSeconds > 0 ? ProfileJson(profile.verdict.keepsUp) : ProfileJson()},
                      {"ceiling", profile.verdict.ceiling},
                      {"verdict", profile.verdict.headline + " " + profile.verdict.detail},
                      {"notes", disclosuresOf(profile)}};
  if (profile.tensorflow) {
    json["tensorflow"] = {{"version", profile.tensorflow->version},
                          {"rewrites", profile.tensorflow->rewrites},
                          {"traced_seconds", profile.tensorflow->tracedSeconds},
                          {"traced_elements", profile.tensorflow->tracedElements}};
  }
  const auto epochsOf = [](const Profile& run) {
    std::vector<double> epochs = run.recording.epochEnds;
    std::adjacent_difference(epochs.begin(), epochs.end(), epochs.begin());
    return epochs;
  };
  json["epoch_seconds"] = epochsOf(profile);
  json["other_outputs"] = ProfileJson::array();
  for (const auto& [name, other] : others) {
    json["other_outputs"].push_back({{"name", name},
                                     {"elements", other->elements},
                                     {"seconds", other->seconds},
                                     {"epoch_seconds", epochsOf(*other)},
                                     {"bottleneck", other->verdict.bottleneckName}});
  }
  json["headline"] = verdictForTraining(profile, estimate).headline;
  json["tensorflow_estimate"] = estimateJson(estimate);
  json["stages"] = json["added_stages"] = json["statistics"] = ProfileJson::array();
  for (const StageProfile& stage : profile.stages) {
    ProfileJson& entry = json[stage.isAdded ? "added_stages" : "stages"].emplace_back(stageJson(stage));
    const PlannedStage* planned = plan.findStage(stage.id);
    const proto::Stage* drawn = findDocumentStage(document, stage.id);
    entry["source"] = planned != nullptr ? planned->source : "";
    entry["group"] = drawn != nullptr ? drawn->group() : "";
    entry["origins"] = ProfileJson::array();
    for (const OriginCost& each : costsByOrigin(stage, document)) {
      entry["origins"].push_back({{"origin", each.origin}, {"share", each.cost.share}});
    }
  }
  for (const Statistic& statistic : profile.statistics) {
    json["statistics"].push_back(statistic.kind != Statistic::Kind::Histogram
                                     ? ProfileJson{{"name", statistic.name}, {"value", statistic.value}}
                                     : ProfileJson{{"name", statistic.name},
                                                   {"count", statistic.count},
                                                   {"min", statistic.min},
                                                   {"mean", statistic.mean},
                                                   {"p50", statistic.p50},
                                                   {"p99", statistic.p99},
                                                   {"max", statistic.max}});
  }
  return jsonText(json);
}

} // namespace millrace
