#include "engine/profile/profile.h"

#include "engine/core/text.h"
#include "engine/profile/rates.h"
#include "engine/profile/stage_figures.h"
#include "engine/profile/verdict.h"

namespace millrace {

namespace {

using Samples = std::vector<std::shared_ptr<const RunSample>>;

/// Position -1 is the start of the run, when all was zero.
const RunSample& sampleAt(const Samples& samples, std::ptrdiff_t position) {
  static const RunSample start;
  return position < 0 ? start : *samples[position];
}

std::ptrdiff_t nearestSample(const Samples& samples, double seconds) {
  std::ptrdiff_t nearest = -1;
  for (std::ptrdiff_t i = 0; i < std::ssize(samples); ++i) {
    nearest =
        std::abs(samples[i]->seconds - seconds) <= std::abs(sampleAt(samples, nearest).seconds - seconds) ? i : nearest;
  }
  return nearest;
}

void deriveFigures(Profile& profile, std::ptrdiff_t first, std::ptrdiff_t last) {
  const Samples& samples = profile.recording.samples;
  RunSample part = difference(sampleAt(samples, last), sampleAt(samples, first));
  if (first >= 0) {
    // The counters keep only the peak since the start, which holds for this part if it rose within it.
    for (std::size_t node = 0; node < samples[first]->nodes.size(); ++node) {
      std::int64_t& peak = part.nodes[node].peakBytes;
      peak = peak > samples[first]->nodes[node].peakBytes ? peak : 0;
      for (std::ptrdiff_t i = first; i <= last; ++i) {
        peak = std::max(peak, samples[i]->nodes[node].heldBytes);
      }
    }
  }
  profile.startSeconds = sampleAt(samples, first).seconds;
  profile.seconds = part.seconds;
  profile.elements = part.elements;
  profile.cpuSeconds = part.cpuSeconds;
  profile.stepSeconds = last < 0 ? profile.stepSeconds : part.stepSeconds;
  profile.consumerWaitSeconds = std::max(part.seconds - part.steppingSeconds, 0.0);
  deriveStages(part, profile);
  profile.verdict = judge(profile);
}

/// A point needs several elements, or a slow pipeline would be drawn as a comb.
std::vector<ThroughputSample> throughputOf(const Profile& profile) {
  std::vector<ThroughputSample> points;
  const RunSample* from = &sampleAt({}, -1);
  const double shortestSpan = profile.runSeconds() / 150;
  for (const auto& sample : profile.recording.samples) {
    const double span = sample->seconds - from->seconds;
    const std::int64_t gained = sample->elements - from->elements;
    const bool isOnlyPoint =
        points.empty() && sample == profile.recording.samples.back() && profile.state != Profile::State::Running;
    if (span > 0 && ((span >= std::max(shortestSpan, 0.015) && (gained >= 8 || span >= 1)) || isOnlyPoint)) {
      points.push_back({sample->seconds, static_cast<double>(gained) / span});
      from = sample.get();
    }
  }
  return points;
}

std::ptrdiff_t lastUnsteadySample(const Recording& recording) {
  const RunSample& last = *recording.samples.back();
  std::vector<double> starts = {recording.warmUpSeconds.value_or(last.seconds)};
  for (const ProfileEvent& event : recording.events) {
    if (event.isByUser) {
      starts.push_back(event.seconds);
    }
  }
  for (auto start = starts.rbegin(); start != starts.rend(); ++start) {
    const auto from =
        std::ranges::find_if(recording.samples, [&](const auto& sample) { return sample->seconds >= *start; });
    // A buffer that was filled during the warm-up can be emptied with no work at all, which would say nothing.
    if (from != recording.samples.end() && last.elements - (*from)->elements >= 4 &&
        last.seconds - (*from)->seconds >= std::min(last.seconds / 2, 1.0)) {
      return from - recording.samples.begin();
    }
  }
  return -1;
}

void discloseTracing(const Profile& profile, std::vector<std::string>& notes) {
  const TensorFlowRun& run = *profile.tensorflow;
  if (run.tracedSeconds <= 0) {
    notes.emplace_back("The run has no traced pass, from which TensorFlow's stage figures come.");
    return;
  }
  notes.push_back(fmt::format(
      "The throughput is that of an untraced pass. Each stage's share of the time, its latencies and the timeline come "
      "from {} under TensorFlow's profiler, at {}, and are the same for any part of the run.",
      formatDuration(run.tracedSeconds),
      rateUnitOf(profile).brief(static_cast<double>(run.tracedElements) / run.tracedSeconds)));
  notes.emplace_back(
      "TensorFlow times by the clock, so work includes waiting for files, for a core and for Python's lock. Its counts "
      "of a stage's elements are approximate, and it reports no bytes, memory or origins.");
  notes.insert(notes.end(), run.rewrites.begin(), run.rewrites.end());
}

} // namespace

const StageProfile* Profile::findStage(std::string_view id) const {
  const auto found = std::ranges::find(stages, id, &StageProfile::id);
  return found == stages.end() ? nullptr : &*found;
}

void analyse(Profile& profile) {
  const std::ptrdiff_t last = std::ssize(profile.recording.samples) - 1;
  const std::ptrdiff_t first = last < 0 ? -1 : lastUnsteadySample(profile.recording);
  deriveFigures(profile, first, last);
  profile.steadyFromSeconds = profile.startSeconds;
  profile.steadyElementsPerSecond = profile.elementsPerSecond();
  if (first >= 0) {
    const Verdict steady = profile.verdict;
    deriveFigures(profile, -1, last);
    profile.verdict = steady.bottleneckId.empty() ? profile.verdict : steady;
  }
  profile.verdict.detail += describeWarmUp(profile) + describeEpochs(profile);
  profile.throughput = throughputOf(profile);
}

Profile profileWithin(const Profile& whole, double fromSeconds, double toSeconds) {
  Profile part = whole;
  if (const Samples& samples = whole.recording.samples; !samples.empty()) {
    const std::ptrdiff_t last = std::max<std::ptrdiff_t>(nearestSample(samples, toSeconds), 0);
    deriveFigures(part, std::min(nearestSample(samples, fromSeconds), last - 1), last);
  }
  return part;
}

std::vector<LevelSample> levelsOf(const Profile& profile, std::string_view stageId) {
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < profile.recording.nodes.size(); ++node) {
    if (profile.recording.nodes[node].identity.id == stageId) {
      nodes.push_back(node);
    }
  }
  std::vector<LevelSample> levels;
  for (const auto& sample : profile.recording.samples) {
    LevelSample& level = levels.emplace_back(LevelSample{sample->seconds});
    for (const std::size_t node : nodes) {
      if (node < sample->nodes.size()) {
        const NodeTotals& totals = sample->nodes[node];
        level = {level.seconds, level.heldElements + totals.heldElements, level.heldBytes + totals.heldBytes,
                 level.bufferCapacity + totals.bufferCapacity, std::max(level.parallelism, totals.parallelism)};
      }
    }
  }
  return levels;
}

std::vector<std::string> disclosuresOf(const Profile& profile) {
  std::vector<std::string> notes;
  const Recording& recording = profile.recording;
  if (profile.steadyFromSeconds > 0) {
    notes.push_back(fmt::format(
        "Steady figures leave out the first {}: the warm-up{}.", formatDuration(profile.steadyFromSeconds),
        std::ranges::any_of(recording.events, &ProfileEvent::isByUser) ? ", and the time before your last change"
                                                                       : ""));
  } else if (!recording.samples.empty()) {
    notes.emplace_back("Too little of the run came after the warm-up to leave that out.");
  }
  if (profile.tensorflow) {
    discloseTracing(profile, notes);
  }
  std::vector<std::string> sampled;
  for (const StageProfile& stage : profile.stages) {
    if (stage.isSampled) {
      sampled.push_back("“" + stage.name + "”");
    }
  }
  if (!sampled.empty()) {
    notes.push_back(
        fmt::format("Times and bytes of {} come from one call in 64 to 256; counts are exact.",
                    sampled.size() <= 6 ? joined(sampled) : fmt::format("{} cheap stages", sampled.size())));
  }
  if (recording.traceDetail.stages || recording.traceDetail.storage) {
    notes.push_back(
        fmt::format("The trace has the timed spans of {} or more.", formatDuration(Journal::shortestSpan * 1e-9)));
  }
  if (recording.trace.droppedSpans > 0) {
    notes.push_back(fmt::format("The trace is full: the last {} spans were dropped.",
                                formatQuantity(static_cast<double>(recording.trace.droppedSpans))));
  }
  if (profile.storage.isOn()) {
    notes.push_back(
        fmt::format("Storage is simulated: {} before each file{}.", formatDuration(profile.storage.latencySeconds),
                    profile.storage.bytesPerSecond > 0
                        ? fmt::format(", and {} MB/s from each", formatQuantity(profile.storage.bytesPerSecond / 1e6))
                        : ""));
  }
  return notes;
}

} // namespace millrace
