#pragma once

#include "engine/profile/profiler.h"
#include "engine/profile/rates.h"

namespace millrace {

struct SweepRequest {
  std::string stageId;
  /// One of the stage's arguments that takes a number or AUTOTUNE.
  std::string argument;
  std::vector<std::int64_t> values;
  int repeats = 3;
  /// For each run, which takes a second if it names no time.
  ProfileRequest profile;
  std::stop_token stop;
};

struct Spread {
  double least = 0;
  double median = 0;
  double most = 0;
};

struct SweepPoint {
  std::int64_t value = 0;
  int runs = 0;
  /// Of the steady part.
  Spread elementsPerSecond;
  /// The same for the output's bytes, which stay comparable when the value changes the size of an element.
  Spread bytesPerSecond;
  /// The sum of what the stages held at most.
  Spread peakBytes;
  RateUnit unit;
};

/// The stage's arguments that a sweep can vary.
std::vector<std::string> sweepableArguments(const proto::Stage& stage);

/// Profiles the document with each value in turn, round after round, so that a change in the machine's load touches all
/// alike. `onProgress` gets the points so far after each run.
std::vector<SweepPoint> runSweep(const Document& document, const std::shared_ptr<Environment>& environment,
                                 const SweepRequest& request,
                                 const std::function<void(const std::vector<SweepPoint>&)>& onProgress = {});

} // namespace millrace
