#include "engine/profile/profile_file.h"

#include "engine/core/text.h"
#include "engine/formats/sealed_file.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/profile/capture_file.h"
#include "proto/profile.pb.h"
#include <cmath>
#include <fstream>
#include <sys/utsname.h>

namespace millrace {

namespace {

using Saved = proto::SavedProfile;

constexpr SealedFormat profileFormat{"profile", "MILLRACE PROFILE\n", profileFormatVersion};
constexpr int numbersPerSpan = 6;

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

/// Trusts no index or size, since another program may have written the file.
class ProfileReader {
public:
  ProfileReader(const Saved& saved, std::string fileName) : saved_(saved), fileName_(std::move(fileName)) {}

  Profile read() {
    require(Saved::State_IsValid(saved_.state()) && saved_.cores() > 0 && saved_.nodes_size() <= 4 * limits::stages,
            "its header is wrong");
    constexpr int mostSamples = 10'000;
    if (saved_.samples_size() > mostSamples) {
      fail(ErrorCode::ResourceExhausted, "the profile {} is past the limit of {} samples", fileName_, mostSamples);
    }
    Profile profile{.state = saved_.state() == Saved::RUNNING ? Profile::State::Stopped
                                                              : static_cast<Profile::State>(saved_.state()),
                    .error = readError(),
                    .cores = saved_.cores(),
                    .poolThreads = saved_.pool_threads(),
                    .storage = {saved_.storage_latency_seconds(), saved_.storage_bytes_per_second()}};
    Recording& recording = profile.recording;
    for (const Saved::Node& node : saved_.nodes()) {
      recording.nodes.push_back(readNode(node, static_cast<int>(recording.nodes.size())));
    }
    for (const Saved::Sample& sample : saved_.samples()) {
      recording.samples.push_back(
          readSample(sample, recording.samples.empty() ? RunSample() : *recording.samples.back()));
    }
    recording.warmUpSeconds =
        saved_.has_warm_up_seconds() ? std::optional(time(saved_.warm_up_seconds())) : std::nullopt;
    for (const Saved::Event& event : saved_.events()) {
      require(Saved::Event::Setting_IsValid(event.setting()), "an event is of no known kind");
      recording.events.push_back({time(event.seconds()), event.stage_id(),
                                  static_cast<ProfileEvent::Setting>(event.setting()), event.value(),
                                  event.is_by_user()});
    }
    readTrace(recording);
    for (const Saved::Statistic& statistic : saved_.statistics()) {
      const auto& figures = statistic.figures();
      require(figures.size() == 6 && statistic.kind() >= 0 &&
                  statistic.kind() <= static_cast<int>(Statistic::Kind::Counter),
              "a statistic is incomplete");
      profile.statistics.push_back({statistic.name(), static_cast<Statistic::Kind>(statistic.kind()), statistic.count(),
                                    figures[0], figures[1], figures[2], figures[3], figures[4], figures[5]});
    }
    if (!saved_.tensorflow_version().empty()) {
      profile.tensorflow = {saved_.tensorflow_version(),
                            {saved_.rewrites().begin(), saved_.rewrites().end()},
                            time(saved_.traced().seconds()),
                            amount(saved_.traced().elements())};
    }
    analyse(profile);
    return profile;
  }

private:
  void require(bool holds, std::string_view otherwise) const {
    if (!holds) {
      fail(ErrorCode::DataLoss, "the profile {} is damaged: {}", fileName_, otherwise);
    }
  }
  double time(double seconds) const {
    require(seconds >= 0 && seconds < 1e9, "a time is out of range");
    return seconds;
  }

  std::int64_t amount(std::int64_t value) const {
    constexpr std::int64_t largest = std::int64_t{1} << 55;
    require(value > -largest && value < largest, "a count is out of range");
    return value;
  }

  std::optional<Error> readError() const {
    for (auto code = ErrorCode::Cancelled; code <= ErrorCode::DataLoss;
         code = static_cast<ErrorCode>(static_cast<int>(code) + 1)) {
      if (errorCodeName(code) == saved_.error_code()) {
        return Error(code, saved_.error_text());
      }
    }
    require(saved_.state() != Saved::FAILED, "a failed run has no error");
    return std::nullopt;
  }

  RecordedNode readNode(const Saved::Node& saved, int position) const {
    require(saved.parent() >= -1 && saved.parent() < position && Saved::Node::Role_IsValid(saved.role()),
            "the stages do not form a tree");
    RecordedNode node{{saved.id(), saved.name(), saved.op(), saved.enclosing_id()},
                      saved.parent(),
                      saved.is_detached(),
                      static_cast<Counters::Role>(saved.role())};
    for (const Saved::SlowCall& call : saved.slowest()) {
      node.slowest.push_back(
          {call.latency_ns(),
           call.end_ns(),
           {call.file().empty() ? nullptr : intern(call.file()), amount(call.record()), call.is_line()}});
    }
    for (const Saved::LineTime& line : saved.line_times()) {
      node.lineTimes[{intern(line.source()), line.line()}] = line.ns();
    }
    return node;
  }

  std::shared_ptr<const RunSample> readSample(const Saved::Sample& saved, const RunSample& before) const {
    require(saved.seconds() >= before.seconds && saved.nodes_size() >= std::ssize(before.nodes) &&
                saved.nodes_size() <= saved_.nodes_size(),
            "its samples are out of order");
    RunSample sample{time(saved.seconds()),          amount(saved.elements()),   time(saved.cpu_seconds()),
                     time(saved.stepping_seconds()), time(saved.step_seconds()), amount(saved.resident_bytes())};
    double magnitude = 0;
    for (const Saved::NodeTotals& totals : saved.nodes()) {
      for (const auto* values : {&totals.values(), &totals.latency_counts()}) {
        for (const std::int64_t value : *values) {
          magnitude += std::abs(static_cast<double>(value));
        }
      }
      // Then no sum over nodes or buckets can overflow.
      require(magnitude < 0x1p60, "a count is out of range");
      require(totals.values_size() == saved_.node_fields_size() &&
                  totals.latency_buckets_size() == totals.latency_counts_size(),
              "a sample is incomplete");
      NodeTotals& node = sample.nodes.emplace_back();
      for (const NodeField& field : nodeFields()) {
        const auto found = std::find(saved_.node_fields().begin(), saved_.node_fields().end(), field.name);
        node.*field.member = found != saved_.node_fields().end()
                                 ? amount(totals.values(static_cast<int>(found - saved_.node_fields().begin())))
                                 : 0;
      }
      for (int i = 0; i < totals.latency_buckets_size(); ++i) {
        require(totals.latency_buckets(i) > (i == 0 ? -1 : totals.latency_buckets(i - 1)) &&
                    totals.latency_buckets(i) < LatencyBuckets::count,
                "a histogram is out of range");
        node.latency.emplace_back(totals.latency_buckets(i), amount(totals.latency_counts(i)));
      }
    }
    return std::make_shared<const RunSample>(std::move(sample));
  }

  void readTrace(Recording& recording) const {
    const Saved::Trace& saved = saved_.trace();
    recording.traceDetail = {saved.has_stages(), saved.has_storage()};
    recording.trace.droppedSpans = saved.dropped_spans();
    recording.trace.threadNames = {saved.thread_names().begin(), saved.thread_names().end()};
    require(saved.spans_size() % numbersPerSpan == 0, "its trace is cut short");
    std::vector<Span> spans;
    const auto isBelow = [](std::int64_t value, std::int64_t limit) { return value >= 0 && value < limit; };
    std::int64_t start = 0;
    for (auto numbers = saved.spans().begin(); numbers != saved.spans().end(); numbers += numbersPerSpan) {
      start = amount(start + amount(numbers[0]));
      require(isBelow(numbers[2], saved_.nodes_size()) && isBelow(numbers[3], saved.thread_names_size()) &&
                  isBelow(numbers[4], static_cast<int>(Span::Kind::Storage) + 1),
              "a span is out of range");
      spans.push_back({start, amount(numbers[1]), static_cast<std::int32_t>(numbers[2]),
                       static_cast<std::uint16_t>(numbers[3]), static_cast<Span::Kind>(numbers[4]),
                       static_cast<std::uint8_t>(numbers[5])});
      if (spans.size() == Journal::spansPerChunk || numbers + numbersPerSpan == saved.spans().end()) {
        recording.trace.spans.push_back(std::make_shared<const std::vector<Span>>(std::exchange(spans, {})));
      }
    }
  }

  const Saved& saved_;
  std::string fileName_;
};

} // namespace

Machine Machine::current() {
  static const Machine machine = [] {
    Machine found{.memoryBytes = availableMemory()};
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; found.processor.empty() && std::getline(processors, line);) {
      found.processor =
          line.starts_with("model name") ? trimmed(std::string_view(line).substr(line.find(':') + 1)) : "";
    }
    utsname system{};
    uname(&system);
    found.system = fmt::format("{} {}", system.sysname, system.release);
    return found;
  }();
  return machine;
}

std::string Machine::describe(int cores) const {
  return fmt::format("{}{}{} core{}, {}, {}", processor, processor.empty() ? "" : ", ", cores, cores == 1 ? "" : "s",
                     formatBytes(static_cast<double>(memoryBytes)), system);
}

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

ProfiledRun parseProfile(std::string_view bytes, const std::filesystem::path& path) {
  const Saved saved = bytes.starts_with(captureHeader) ? readCapture(bytes.substr(captureHeader.size()), path.string())
                                                       : unsealMessage<Saved>(profileFormat, bytes, path.string());
  Document document = parseDocument(saved.document(), path.string());
  const std::filesystem::path baseDirectory = baseDirectoryOf(document, path);
  constexpr std::int64_t latestTime = std::int64_t{1} << 33;
  return {std::make_shared<const Profile>(ProfileReader(saved, path.string()).read()),
          std::move(document),
          baseDirectory,
          {saved.machine().processor(), saved.machine().memory_bytes(), saved.machine().system()},
          std::chrono::system_clock::from_time_t(std::clamp<std::int64_t>(saved.taken_at(), 0, latestTime))};
}

Profile parseCapturedProfile(std::string_view json, const std::string& fileName) {
  return ProfileReader(readCapture(json, fileName), fileName).read();
}

ProfiledRun loadProfile(const std::filesystem::path& path) {
  return parseProfile(readWholeFile(Environment(), path.string(), mostSealedBytes).text(), path);
}

} // namespace millrace
