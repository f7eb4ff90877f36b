#pragma once

#include "engine/analysis/profile.h"
#include <map>

namespace millrace {

/// Something that can only do so much at once: one thread's chain of synchronous stages, or a parallel stage's calls.
struct Resource {
  std::int64_t width = 1;
  /// Seconds, by position in the profile's stages.
  std::map<std::size_t, double> work;
  std::map<std::size_t, double> storage;
  bool isPool = false;
};

/// The run cannot be quicker than any resource's load divided by its width, nor than all work divided by the cores.
/// The largest of those terms binds, and its largest part is the bottleneck (Kuchnik et al., Plumber, MLSys 2022).
Verdict judge(const Profile& profile, const std::vector<Resource>& resources);

} // namespace millrace
