#include "engine/records/compression_trials.h"

#include "engine/core/philox.h"
#include <ctime>

namespace millrace {

namespace {

constexpr std::int64_t trialBytes = 32 << 20;

struct TrialFile {
  TrialFile() = default;
  TrialFile(const TrialFile&) = delete;
  TrialFile& operator=(const TrialFile&) = delete;
  ~TrialFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("millrace-{:x}.tfrecord", freshSeed());
};

/// CPU time, so that other work on the machine does not decide the comparison.
double secondsToRun(const std::function<void()>& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

} // namespace

CompressionTrials compareCompression(const std::string& path, const RecordOptions& own,
                                     const RecordProgress& progress) {
  checkRecordOptions(own);
  CompressionTrials result;
  std::vector<std::string> sample;
  std::int64_t bytes = 0;
  forEachRecordIn(path, [&](std::string_view record) {
    progress.note(std::ssize(sample));
    result.isSample = bytes >= trialBytes;
    if (!result.isSample) {
      bytes += std::ssize(sample.emplace_back(record)) + 16;
    }
    return !result.isSample;
  });
  if (sample.empty()) {
    invalid("{} holds no records to compress", path);
  }
  result.records = std::ssize(sample);
  result.trials = {{"None"}};
  for (const int level : {1, 6, 9}) {
    result.trials.push_back(
        {fmt::format("GZIP level {}", level), {.compression = Compression::Gzip, .compressionLevel = level}});
  }
  result.trials.push_back({"ZLIB level 6", {.compression = Compression::Zlib, .compressionLevel = 6}});
  if (own.compression != Compression::None) {
    result.trials.push_back({"Your options", own});
  }
  std::int64_t written = 0;
  for (CompressionTrial& trial : result.trials) {
    const TrialFile file;
    RecordWriter writer(file.path, trial.options);
    trial.writeRate = static_cast<double>(bytes) / secondsToRun([&] {
                        for (const std::string& record : sample) {
                          progress.note(++written);
                          writer.write(record);
                        }
                        writer.finish();
                      });
    writer.commit();
    trial.fileBytes = static_cast<std::int64_t>(std::filesystem::file_size(file.path));
    for (int pass = 0; pass < 3; ++pass) {
      const double seconds = secondsToRun([&] { forEachRecordIn(file.path, [](std::string_view) { return true; }); });
      trial.readRate = std::max(trial.readRate, static_cast<double>(bytes) / seconds);
    }
  }
  return result;
}

} // namespace millrace
