#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/profile/capture_file.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/profile_format.h"
#include <cmath>
#include <fstream>

namespace millrace {

namespace {

using Saved = proto::SavedProfile;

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
    for (const double end : saved_.epoch_ends()) {
      recording.epochEnds.push_back(time(end));
    }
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

bool holdsProfile(const std::filesystem::path& path) {
  std::string start(profileFormat.header.size(), ' ');
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    std::ifstream(path).read(start.data(), std::ssize(start));
  }
  return path.extension() == ".millprof" || start == profileFormat.header || start == "MILLRACE CAPTURE\n";
}

ProfiledRun loadProfile(const std::filesystem::path& path) {
  return parseProfile(readWholeFile(Environment(), path.string(), mostSealedBytes).text(), path);
}

} // namespace millrace
