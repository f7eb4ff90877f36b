#include "engine/core/text.h"
#include "engine/io/atomic_file.h"
#include "engine/profile/profiler.h"
#include "engine/profile/throughput_model.h"
#include "tests/benchmarks/benchmarks.h"
#include <unistd.h>

namespace millrace {

namespace {

struct Planted {
  const char* kind;
  /// The stage named "planted" is the bottleneck.
  std::string pipeline;
  SimulatedStorage storage;
};

/// `heavy` takes about four times as long as `light`, and the two look alike.
const std::string workFunctions = R"(
def cost(x, side):
    image = tf.fill([32, 32, 3], tf.cast(x, tf.float32))
    return x + tf.cast(tf.reduce_max(tf.image.resize(image, [side, side])) < -1, tf.int64)
def heavy(x):
    return cost(x, 128)
def light(x):
    return cost(x, 64)
def number(line):
    return tf.cast(tf.strings.length(line), tf.int64)
plain = tf.data.Options()
plain.experimental_optimization.apply_default_optimizations = False
fusing = tf.data.Options()
fusing.experimental_optimization.map_fusion = True
s = D.counter()
)";

std::vector<Planted> plantedPipelines() {
  return {
      {"source",
       "tf.data.experimental.CsvDataset('wide.csv', [0.0] * 400, name='planted').repeat().batch(8).prefetch(2)"},
      {"source",
       "tf.data.TextLineDataset('wide.csv', name='planted').repeat().map(number).batch(64).with_options(plain)"},
      {"source",
       "D.from_tensors('wide.csv').repeat().map(tf.io.read_file, name='planted').map(number).map(lambda x: x + 1)"},
      {"sequential map", "s.map(light).map(heavy, name='planted').map(light).with_options(plain)"},
      {"sequential map", "s.map(heavy, synchronous=True, name='planted').map(light, A).shuffle(50).batch(4)"},
      {"sequential map", "s.map(light, name='planted').shard(16, 0).map(heavy).with_options(plain)"},
      {"parallel map", "s.map(light, 2).map(heavy, 2, name='planted').prefetch(4)"},
      {"parallel map", "s.map(heavy, 1, name='planted').map(light, 8).batch(8)"},
      {"parallel map", "s.map(light).map(heavy, A, name='planted').map(light)"},
      {"filter", "s.map(light, A).filter(lambda x: heavy(x) % 2 == 0, name='planted').batch(4)"},
      {"filter", "s.filter(lambda x: light(x) % 20 == 0, name='planted').map(heavy, A)"},
      {"inside an interleave", "s.interleave(lambda n: D.range(50).map(heavy, name='planted'), 4, 1, A).map(light)"},
      {"inside an interleave",
       "s.interleave(lambda n: D.range(50).map(light, name='other').map(heavy, name='planted'), 2).batch(8)"},
      {"inside an interleave", "s.flat_map(lambda n: D.range(20).map(heavy), name='planted').map(light, 2)"},
      {"behind a prefetch", "s.map(heavy, synchronous=True, name='planted').prefetch(2).map(light).prefetch(2)"},
      {"behind a prefetch", "s.map(heavy, 2, name='planted').prefetch(A).batch(16).prefetch(A).unbatch().prefetch(64)"},
      {"in a zip branch", "D.zip(s.map(light, 2).prefetch(4), s.map(heavy, name='planted').prefetch(4)).batch(4)"},
      {"in a zip branch", "D.zip(s.map(light, name='planted').batch(16), s.map(heavy)).with_options(plain)"},
      {"in a fused map and batch", "s.map(light, 2).map(heavy, A, name='planted').batch(16).prefetch(1)"},
      {"in a fused map and batch", "s.map(heavy, name='planted').map(light).batch(32).with_options(fusing)"},
      {"slow storage",
       "tf.data.TextLineDataset(['small.txt'] * 9, name='planted').repeat().map(number).map(heavy, A)",
       {0.02}},
      {"slow storage",
       "D.from_tensors('small.txt').repeat().interleave(tf.data.TextLineDataset, 2, 1, 2, "
       "name='planted').map(number).map(heavy, A)",
       {0.04}},
      {"slow storage",
       "D.from_tensors('wide.csv').repeat().map(tf.io.read_file, 2, name='planted').map(number).map(heavy)",
       {0, 100e6}},
      {"batch", "s.map(lambda x: tf.zeros([1], tf.float32)).padded_batch(64, [200000], name='planted').prefetch(2)"},
      {"small buffer", "s.prefetch(1, name='planted').batch(1000)"},
  };
}

class ScratchData {
public:
  ScratchData() {
    std::filesystem::create_directories(folder);
    std::string rows;
    for (int field = 1; field <= 400 * 500; ++field) {
      rows += fmt::format("{}.25{}", field, field % 400 == 0 ? '\n' : ',');
    }
    writeFileAtomically(folder / "wide.csv", rows);
    writeFileAtomically(folder / "small.txt", "a\nb\nc\nd\ne\n");
  }
  ScratchData(const ScratchData&) = delete;
  ScratchData& operator=(const ScratchData&) = delete;
  ~ScratchData() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("millrace-benchmark-{}", getpid());
};

std::shared_ptr<const Profile> profilePipeline(const std::string& pipeline,
                                               const std::shared_ptr<Environment>& environment,
                                               const SimulatedStorage& storage) {
  return profileToEnd(std::make_shared<Plan>(planBenchmark(workFunctions + "ds = " + pipeline, *environment)),
                      environment, {.seconds = 0.6, .storage = storage});
}

} // namespace

void benchmarkVerdicts(const std::vector<std::string>& /*arguments*/) {
  const ScratchData data;
  const auto environment = std::make_shared<Environment>(data.folder);
  int named = 0;
  const std::vector<Planted> pipelines = plantedPipelines();
  for (const Planted& planted : pipelines) {
    const Verdict verdict = profilePipeline(planted.pipeline, environment, planted.storage)->verdict;
    named += verdict.bottleneckName == "planted" ? 1 : 0;
    fmt::print("{:<26} {} {}\n", planted.kind, verdict.headline,
               verdict.detail.substr(0, verdict.detail.find(". ") + 1));
  }
  fmt::print("The verdict named the planted stage in {} of {}.\n", named, pipelines.size());
}

void benchmarkPredictions(const std::vector<std::string>& /*arguments*/) {
  struct Change {
    std::string pipeline;
    std::string from;
    std::int64_t to;
    SimulatedStorage storage;
  };
  const std::vector<Change> changes = {
      {"s.map(heavy, {}, name='x').with_options(plain)", "None", 2},
      {"s.map(heavy, {}, name='x').batch(8).prefetch(2)", "1", 2},
      {"s.map(heavy, {}, name='x').batch(8).prefetch(2)", "2", 1},
      {"s.map(light, 2).map(heavy, {}, name='x').prefetch(8)", "1", 4},
      {"s.interleave(lambda n: D.range(100).map(heavy), 4, 1, {}, name='x')", "1", 2},
      {"D.from_tensors('small.txt').repeat().interleave(tf.data.TextLineDataset, 8, 1, {}, name='x')", "1", 4, {0.01}}};
  const ScratchData data;
  const auto environment = std::make_shared<Environment>(data.folder);
  for (const Change& change : changes) {
    std::vector<double> ratios;
    for (int round = 0; round < 3; ++round) {
      const Profile before =
          steadyPartOf(*profilePipeline(replacedAll(change.pipeline, "{}", change.from), environment, change.storage));
      const double predicted =
          predict(before,
                  {.parallelism = {{std::ranges::find(before.stages, "x", &StageProfile::name)->id, change.to}}})
              .elementsPerSecond;
      ratios.push_back(predicted / profilePipeline(replacedAll(change.pipeline, "{}", std::to_string(change.to)),
                                                   environment, change.storage)
                                       ->steadyElementsPerSecond);
    }
    fmt::print("predicted {:+3.0f}% of measured, from {} to {}: {}\n", 100 * (quantile(ratios, 0.5) - 1), change.from,
               change.to, change.pipeline);
  }
}

} // namespace millrace
