#pragma once

#include "engine/profile/profile.h"
#include "engine/profile/stage_matching.h"

namespace millrace {

/// One figure in two runs.
struct Difference {
  /// From -1 up; unset if there was nothing before.
  std::optional<double> change() const { return before > 0 ? std::optional(after / before - 1) : std::nullopt; }
  bool isWithinNoise() const { return std::abs(after - before) <= noise; }

  double before = 0;
  double after = 0;
  /// Twice the standard error over up to eight slices of each run, but at least 5%, by which whole runs also differ.
  double noise = 0;
};

struct StageDifference {
  std::string id;
  std::string name;
  bool isInBaseline = false;
  bool isInCurrent = false;
  /// Seconds for each element that the whole pipeline gives.
  Difference work;
  /// No noise is estimated for these.
  Difference p50;
  Difference peakBytes;
};

/// Of the steady parts of two runs. Stages that `matches` does not name are matched by id, then by name.
struct Comparison {
  Difference elementsPerSecond;
  std::vector<StageDifference> stages;
  std::string headline;
  /// Why the two may not be comparable: another core count, step, storage or size of element.
  std::vector<std::string> caveats;
  bool isAcrossEngines = false;
  /// For the two columns of a table: the engines, if they differ.
  std::string baselineTitle = "Baseline";
  std::string currentTitle = "This run";
};

Comparison compareProfiles(const Profile& baseline, const Profile& current, const StageMatches& matches = {});

/// What differs apart from layout and prose, as sentences.
std::vector<std::string> describeChanges(const Document& before, const Document& after);

} // namespace millrace
