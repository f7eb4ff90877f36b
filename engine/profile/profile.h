#pragma once

#include "engine/profile/recording.h"
#include "engine/runtime/run_context.h"

namespace millrace {

struct SlowElement {
  double latencySeconds = 0;
  /// When it was finished, from the start of the run.
  double atSeconds = 0;
  Origin origin;
};

struct LineCost {
  /// A script's name, "definitions", or STAGE.ARGUMENT.
  std::string source;
  int line = 0;
  /// Of the time in this stage's functions over the whole run, from a sample of the calls.
  double share = 0;
};

/// Times are totals over all threads, in seconds.
struct StageProfile {
  std::string id;
  std::string name;
  std::string op;
  /// For a named stage inside a function, the id of the stage that holds the function.
  std::string enclosingId;
  /// A rewrite or auto-sharding added it.
  bool isAdded = false;
  /// The name of the stage in whose tasks it ran, if it was fused with one.
  std::string fusedInto;

  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t elementsIn = 0;
  /// From its inputs and from files.
  std::int64_t bytesIn = 0;
  /// Of a filter, from 0 to 1.
  std::optional<double> passRate;

  /// On a CPU, in this stage and not in its inputs.
  double workSeconds = 0;
  /// Waiting for its input to give elements.
  double waitSeconds = 0;
  /// Waiting for the consumer to make room in its buffer, slack included.
  double roomWaitSeconds = 0;
  double cpuWaitSeconds = 0;
  double storageWaitSeconds = 0;
  /// Its part of the work of all stages, from 0 to 1.
  double workShare = 0;
  /// Its calls are too cheap to time each, so its times and bytes are scaled up from a sample.
  bool isSampled = false;

  /// 0 for a stage that works on its consumer's thread.
  std::int64_t parallelism = 0;
  /// How many threads it kept busy, on average.
  double parallelismInUse = 0;
  std::int64_t bufferCapacity = 0;
  /// On average, from 0 to 1.
  std::optional<double> bufferFill;
  bool isAutotuned = false;
  /// Which of the two a Profiler can change while it runs.
  bool hasLiveParallelism = false;
  bool hasLiveBuffer = false;
  std::int64_t heldElements = 0;
  /// The size of the elements in its buffers at the end, and at most.
  std::int64_t heldBytes = 0;
  std::int64_t peakBytes = 0;

  /// The stage's own time for one element that it gives.
  LatencyHistogram latency;
  double maxLatencySeconds = 0;
  /// The slowest first.
  std::vector<SlowElement> slowest;
  std::vector<LineCost> lineCosts;
};

struct Verdict {
  enum class Limit : std::uint8_t { Unknown, OneThread, Parallelism, AllCores, Storage, SmallBuffer, ShuffleFilling };

  Limit limit = Limit::Unknown;
  /// The stage that holds the pipeline back; empty until there is something to judge.
  std::string bottleneckId;
  std::string bottleneckName;
  /// True if a training step was simulated and it hardly waited.
  bool keepsUp = false;
  /// Plain text, a sentence or two each. They quote stage names.
  std::string headline;
  std::string detail;
  /// Elements per second if all cores were kept busy with this work. An estimate.
  double ceiling = 0;
};

/// Something that can only do so much at once: one thread's chain of synchronous stages, or a parallel stage's calls.
struct Resource {
  std::int64_t width = 1;
  /// Seconds, by position in the profile's stages.
  std::map<std::size_t, double> work;
  std::map<std::size_t, double> storage;
  /// The position of the stage whose parallelism is the width; unset for a single thread.
  std::optional<std::size_t> owner;
  /// Its calls take threads of the worker pool.
  bool isPool = false;
  /// The thread that also takes the training steps.
  bool isConsumer = false;
};

struct ThroughputSample {
  double seconds;
  double elementsPerSecond;
};

/// What a run in TensorFlow adds to its recording, whose nodes are those of a traced pass scaled to an untraced one.
struct TensorFlowRun {
  std::string version;
  /// What its rewrites were seen to do, as sentences.
  std::vector<std::string> rewrites;
  /// 0 until the traced pass has ended.
  double tracedSeconds = 0;
  std::int64_t tracedElements = 0;
};

/// One immutable view of a run, or of a part of one, which all charts share.
struct Profile {
  enum class State : std::uint8_t { Running, Finished, Stopped, Failed };

  double elementsPerSecond() const { return seconds > 0 ? static_cast<double>(elements) / seconds : 0; }
  const StageProfile* findStage(std::string_view id) const;
  std::string engineName() const { return tensorflow ? "TensorFlow " + tensorflow->version : "built-in engine"; }
  double runSeconds() const { return recording.samples.empty() ? 0 : recording.samples.back()->seconds; }

  State state = State::Running;
  /// Set when the state is Failed.
  std::optional<Error> error;
  /// The simulated training step, or 0.
  double stepSeconds = 0;
  int cores = 0;
  int poolThreads = 0;
  SimulatedStorage storage;
  /// Of the whole run, whatever part the figures below cover.
  Recording recording;
  /// Empty unless the options attach an aggregator.
  std::vector<Statistic> statistics;
  /// Unset for the built-in engine.
  std::optional<TensorFlowRun> tensorflow;

  // The rest follows from the above.

  /// The figures cover `seconds` from here.
  double startSeconds = 0;
  double seconds = 0;
  std::int64_t elements = 0;
  /// Of the whole process.
  double cpuSeconds = 0;
  /// The time that the consumer spent waiting for elements.
  double consumerWaitSeconds = 0;
  /// Sources first.
  std::vector<StageProfile> stages;
  std::vector<Resource> resources;
  /// For the whole run, that of its steady part.
  Verdict verdict;
  /// Of the whole run: after the warm-up and the user's last change, or 0 if too little of the run comes after.
  double steadyFromSeconds = 0;
  double steadyElementsPerSecond = 0;
  /// Of the whole run. At most a few hundred points, however long it is.
  std::vector<ThroughputSample> throughput;
};

/// Derives the figures of the whole run.
void analyse(Profile& profile);
/// The figures and the verdict between the samples nearest to two times. It covers one interval at least.
Profile profileWithin(const Profile& whole, double fromSeconds, double toSeconds);
inline Profile steadyPartOf(const Profile& whole) {
  return profileWithin(whole, whole.steadyFromSeconds, whole.runSeconds());
}

/// The levels of a stage, one point for each sample.
struct LevelSample {
  double seconds = 0;
  std::int64_t heldElements = 0;
  std::int64_t heldBytes = 0;
  std::int64_t bufferCapacity = 0;
  std::int64_t parallelism = 0;
};
std::vector<LevelSample> levelsOf(const Profile& profile, std::string_view stageId);

/// What was sampled, left out or simulated, as sentences.
std::vector<std::string> disclosuresOf(const Profile& profile);

} // namespace millrace
