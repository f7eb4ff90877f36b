#include "engine/formats/sealed_file.h"
#include "engine/import/import.h"
#include "engine/io/atomic_file.h"
#include "engine/io/scratch_directory.h"
#include "engine/pipeline/checkpoint.h"
#include "engine/pipeline/element_json.h"
#include "engine/profile/capture_file.h"
#include "engine/profile/comparison.h"
#include "engine/profile/profile_export.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/throughput_model.h"
#include "proto/checkpoint.pb.h"
#include "tests/fuzz/parsers.h"
#include <condition_variable>
#include <thread>

namespace millrace {

namespace {

/// Between them they hold every kind of saved state.
constexpr std::array<std::string_view, 5> restoredPipelines = {
    R"(ds = D.range(6).cache().interleave(lambda n: D.range(n).shuffle(2, seed=1), 2, num_parallel_calls=2)
ds = ds.map(lambda x: tf.reduce_sum(tf.range(x + 2)), 2).shuffle(4, seed=2).repeat(2)
ds = ds.batch(2).unbatch().filter(lambda x: x > 0).skip(1).take(25).prefetch(2))",
    R"(ds = D.range(20).scan(tf.zeros([0], tf.int64), lambda seen, x: (tf.concat([seen, [x]], 0), x % 7)).unique()
ds = ds.concatenate(D.range(9)).window(3, 2).shuffle(2, 1).flat_map(lambda window: window.batch(2).rebatch([2, 1]))
ds = ds.unbatch().group_by_window(lambda x: x % 2, lambda key, group: group.map(lambda x: x + key), 3).shard(2, 1))",
    R"(ds = D.range(12).map(lambda x: (tf.range(x % 4), tf.sparse.from_dense([x, 0]), tf.strings.as_string(x)))
ds = ds.ragged_batch(3).shuffle(2, 1).unbatch().cache().repeat(2).ragged_batch(2).enumerate())",
    R"(lines = tf.data.TextLineDataset(['a.csv'] * 4, buffer_size=4)
table = tf.data.experimental.CsvDataset(['a.csv'] * 5, [0, ''], header=True)
mixed = D.sample_from_datasets([D.range(9), D.random(1).take(9)], seed=5).apply(tf.data.experimental.assert_cardinality(18))
ds = D.zip(lines, table, mixed).map(lambda a, b, c: (a, 1 // (b[0] - 1), c)).prefetch(2).ignore_errors())",
    R"(ds = D.range(5).interleave(lambda x: D.from_tensor_slices({'a': [x, x + 1], 'b': tf.ragged.constant([[1], []])})
    .map(lambda row: row['a'] + x).cache().repeat(2).window(2).flat_map(lambda window: window), 3, 2)
ds = ds.map(tf.range).bucket_by_sequence_length(tf.size, [3], [2, 3]))"};

Script scriptOf(std::string_view body) {
  return {"import tensorflow as tf\nD = tf.data.Dataset\n" + std::string(body), "input.py"};
}

/// A valid input may ask for endless work. One that then ignores the stop is reported as a timeout.
class Patience {
public:
  std::stop_token token() const { return source_.get_token(); }

private:
  std::stop_source source_;
  std::jthread timer_{[this](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, finished, std::chrono::seconds(limits::divisor > 1 ? 2 : 60),
                                           [] { return false; });
    source_.request_stop();
  }};
};

const std::filesystem::path& emptyFolder() {
  static const ScratchDirectory folder;
  return folder.path();
}

void reportProblems(const Plan& plan) {
  std::ranges::for_each(plan.problems, requireOrdinary);
  plan.requireOutput();
}

struct RestoredPipelines {
  RestoredPipelines() {
    writeFileAtomically(folder.path() / "a.csv", "n,word\n1,\"a\nb\"\n2,c\n");
    for (const std::string_view body : restoredPipelines) {
      Run run(plans.emplace_back(planScript(scriptOf(body), environment)), environment);
      blanks.push_back(unsealMessage<proto::Checkpoint>(format, encodeCheckpoint(run, 0), "blank"));
    }
  }

  static constexpr SealedFormat format{"checkpoint", "MILLRACE CHECKPOINT\n", checkpointFormatVersion};
  ScratchDirectory folder;
  Environment environment{folder.path()};
  std::vector<Plan> plans;
  std::vector<proto::Checkpoint> blanks;
};

RestoredPipelines& pipelinesToRestore() {
  static RestoredPipelines pipelines;
  return pipelines;
}

} // namespace

void fuzzScript(std::string_view bytes) {
  Environment environment(emptyFolder());
  const Patience patience;
  const Script script{std::string(bytes), "input.py"};
  reportProblems(planScript(script, environment, patience.token()));
  importScript(script, environment, patience.token());
}

void fuzzDocument(std::string_view bytes) {
  const Document document = parseDocument(bytes, "input.millrace");
  const std::string text = printDocument(document);
  if (printDocument(parseDocument(text, "printed.millrace")) != text) {
    throw std::logic_error("a document changed on its way through a file");
  }
  Environment environment(emptyFolder());
  const Patience patience;
  reportProblems(planDocument(document, environment, patience.token()));
}

std::vector<std::string> documentSeeds() {
  std::vector<std::string> seeds;
  for (const std::string_view body : restoredPipelines) {
    seeds.push_back(printDocument(importScript(scriptOf(body), pipelinesToRestore().environment)));
  }
  return seeds;
}

void fuzzProfile(std::string_view bytes) {
  const std::string file = bytes.starts_with(captureHeader)
                               ? std::string(bytes)
                               : seal({"profile", "MILLRACE PROFILE\n"}, std::string(bytes));
  const ProfiledRun run = parseProfile(file, emptyFolder() / "input.millprof");
  const Profile& profile = *run.profile;
  profileJson(profile);
  stagesCsv(profile);
  chromeTraceJson(profile);
  disclosuresOf(profile);
  compareProfiles(profile, profileWithin(profile, profile.runSeconds() / 3, profile.runSeconds() / 2));
  predict(steadyPartOf(profile), {.cores = 8});
}

void fuzzCheckpoint(std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  RestoredPipelines& pipelines = pipelinesToRestore();
  const std::size_t chosen = static_cast<unsigned char>(bytes.front()) % pipelines.plans.size();
  proto::Checkpoint checkpoint = pipelines.blanks[chosen];
  checkpoint.set_state(std::string(bytes.substr(1)));
  const Patience patience;
  Run run(pipelines.plans[chosen], pipelines.environment, {.stop = patience.token()});
  applyCheckpoint(run, sealMessage(RestoredPipelines::format, checkpoint), "input.ckpt");
  Element element;
  for (int count = 0; count < 12 && !patience.token().stop_requested(); ++count) {
    try {
      if (run.next(element)) {
        elementJson(run.dataset().spec(), element, run);
      }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a checkpoint may hold an error of any code.
    }
  }
  run.saveState();
}

std::vector<std::string> checkpointSeeds() {
  RestoredPipelines& pipelines = pipelinesToRestore();
  std::vector<std::string> seeds;
  for (std::size_t chosen = 0; chosen < pipelines.plans.size(); ++chosen) {
    Run run(pipelines.plans[chosen], pipelines.environment);
    Element element;
    do {
      seeds.push_back(static_cast<char>(chosen) + run.saveState());
    } while (run.next(element));
  }
  return seeds;
}

} // namespace millrace
