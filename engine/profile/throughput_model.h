#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// A run cannot be quicker than any resource's load divided by its width, nor than all work divided by the cores. The
/// largest of those terms binds (Kuchnik et al., Plumber, MLSys 2022).
struct Bound {
  /// The resource that binds; for the cores, one that holds all the work.
  Resource binding;
  bool isAllCores = false;
  /// The least time for the profile's elements: under the binding term, and with all cores busy.
  double seconds = 0;
  double secondsOnAllCores = 0;
};

Bound boundOf(const std::vector<StageProfile>& stages, const std::vector<Resource>& resources, int cores);
double totalOf(const std::map<std::size_t, double>& seconds);
/// The position of the stage with the largest part in what binds.
std::size_t largestPartOf(const Bound& bound);
inline bool isOnStorage(const Bound& bound) { return totalOf(bound.binding.storage) > totalOf(bound.binding.work); }

struct WhatIf {
  /// 0 keeps the measured machine's. AUTOTUNE stages, and a pool of the default size, grow and shrink with it.
  int cores = 0;
  /// By stage id. A sequential stage is taken to move onto the pool.
  std::map<std::string, std::int64_t> parallelism;
};

/// An estimate, never a measurement. It leaves the training step out.
struct Prediction {
  double elementsPerSecond = 0;
  std::string bottleneckName;
  bool isAllCores = false;
};

Prediction predict(const Profile& profile, const WhatIf& change);

} // namespace millrace
