#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// What all views of a profile show at one moment.
struct ShownRun {
  /// The stage that was selected, or else the bottleneck. Null if it was not part of the run.
  const StageProfile* stageInFocus() const;

  /// Both are null before the first run.
  std::shared_ptr<const Profile> whole;
  /// The chosen range, or else the steady part.
  std::shared_ptr<const Profile> part;
  /// In seconds, as it was dragged.
  std::optional<std::pair<double, double>> range;
  /// It may be a stage inside a function, or one that a rewrite added.
  std::string selectedId;
};

/// The stage on the canvas that is, or holds, this one.
std::string outermostIdOf(const Profile& profile, std::string id);
/// "0.4 s to 7 s".
std::string describeTimeOf(const Profile& part);

} // namespace millrace
