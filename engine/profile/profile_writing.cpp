#include "engine/io/atomic_file.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/profile_format.h"

namespace millrace {

namespace {

using Saved = proto::SavedProfile;

void writeNode(const RecordedNode& node, Saved::Node& saved) {
  saved.set_id(node.identity.id);
  saved.set_name(node.identity.name);
  saved.set_op(node.identity.op);
  saved.set_enclosing_id(node.identity.enclosingId);
  saved.set_parent(node.parent);
  saved.set_is_detached(node.isDetached);
  saved.set_role(static_cast<Saved::Node::Role>(node.role));
  for (const SlowCall& call : node.slowest) {
    Saved::SlowCall& slow = *saved.add_slowest();
    slow.set_latency_ns(call.latency);
    slow.set_end_ns(call.end);
    slow.set_file(call.origin.file != nullptr ? *call.origin.file : "");
    slow.set_record(call.origin.record);
    slow.set_is_line(call.origin.isLine);
  }
  for (const auto& [place, time] : node.lineTimes) {
    Saved::LineTime& line = *saved.add_line_times();
    line.set_source(*place.first);
    line.set_line(place.second);
    line.set_ns(time);
  }
}

void writeSample(const RunSample& sample, Saved::Sample& saved) {
  saved.set_seconds(sample.seconds);
  saved.set_elements(sample.elements);
  saved.set_cpu_seconds(sample.cpuSeconds);
  saved.set_stepping_seconds(sample.steppingSeconds);
  saved.set_step_seconds(sample.stepSeconds);
  saved.set_resident_bytes(sample.residentBytes);
  for (const NodeTotals& node : sample.nodes) {
    Saved::NodeTotals& totals = *saved.add_nodes();
    for (const NodeField& field : nodeFields()) {
      totals.add_values(node.*field.member);
    }
    for (const auto& [bucket, count] : node.latency) {
      totals.add_latency_buckets(bucket);
      totals.add_latency_counts(count);
    }
  }
}

void writeTrace(const Recording& recording, Saved::Trace& saved) {
  saved.set_has_stages(recording.traceDetail.stages);
  saved.set_has_storage(recording.traceDetail.storage);
  saved.set_dropped_spans(recording.trace.droppedSpans);
  for (const std::string& name : recording.trace.threadNames) {
    saved.add_thread_names(name);
  }
  std::int64_t lastStart = 0;
  for (const auto& chunk : recording.trace.spans) {
    for (const Span& span : *chunk) {
      const std::array<std::int64_t, numbersPerSpan> numbers = {span.start - std::exchange(lastStart, span.start),
                                                                span.duration,
                                                                span.node,
                                                                span.thread,
                                                                static_cast<std::int64_t>(span.kind),
                                                                span.depth};
      saved.mutable_spans()->Add(numbers.begin(), numbers.end());
    }
  }
}

void writeRecording(const Recording& recording, Saved& saved) {
  for (const RecordedNode& node : recording.nodes) {
    writeNode(node, *saved.add_nodes());
  }
  for (const NodeField& field : nodeFields()) {
    saved.add_node_fields(field.name);
  }
  for (const auto& sample : recording.samples) {
    writeSample(*sample, *saved.add_samples());
  }
  saved.mutable_epoch_ends()->Add(recording.epochEnds.begin(), recording.epochEnds.end());
  if (recording.warmUpSeconds) {
    saved.set_warm_up_seconds(*recording.warmUpSeconds);
  }
  for (const ProfileEvent& event : recording.events) {
    Saved::Event& written = *saved.add_events();
    written.set_seconds(event.seconds);
    written.set_stage_id(event.stageId);
    written.set_setting(static_cast<Saved::Event::Setting>(event.setting));
    written.set_value(event.value);
    written.set_is_by_user(event.isByUser);
  }
  writeTrace(recording, *saved.mutable_trace());
}

} // namespace

void saveProfile(const ProfiledRun& run, const std::filesystem::path& path) {
  const Profile& profile = *run.profile;
  Document document = run.document;
  setBaseDirectory(document, run.baseDirectory, path);
  Saved saved;
  saved.set_format_version(profileFormatVersion);
  saved.set_document(printDocument(document));
  saved.mutable_machine()->set_processor(run.machine.processor);
  saved.mutable_machine()->set_memory_bytes(run.machine.memoryBytes);
  saved.mutable_machine()->set_system(run.machine.system);
  saved.set_taken_at(std::chrono::system_clock::to_time_t(run.takenAt));
  saved.set_state(static_cast<Saved::State>(profile.state));
  if (profile.error) {
    saved.set_error_code(std::string(errorCodeName(profile.error->code)));
    saved.set_error_text(profile.error->describe().substr(saved.error_code().size() + 2));
  }
  saved.set_cores(profile.cores);
  saved.set_pool_threads(profile.poolThreads);
  saved.set_storage_latency_seconds(profile.storage.latencySeconds);
  saved.set_storage_bytes_per_second(profile.storage.bytesPerSecond);
  writeRecording(profile.recording, saved);
  if (const auto& tensorflow = profile.tensorflow) {
    saved.set_tensorflow_version(tensorflow->version);
    saved.mutable_rewrites()->Add(tensorflow->rewrites.begin(), tensorflow->rewrites.end());
    saved.mutable_traced()->set_seconds(tensorflow->tracedSeconds);
    saved.mutable_traced()->set_elements(tensorflow->tracedElements);
  }
  for (const Statistic& statistic : profile.statistics) {
    Saved::Statistic& written = *saved.add_statistics();
    written.set_name(statistic.name);
    written.set_kind(static_cast<int>(statistic.kind));
    written.set_count(statistic.count);
    for (const double figure :
         {statistic.min, statistic.mean, statistic.p50, statistic.p99, statistic.max, statistic.value}) {
      written.add_figures(figure);
    }
  }
  writeFileAtomically(path, sealMessage(profileFormat, saved));
}

} // namespace millrace
