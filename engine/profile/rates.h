#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// What the elements of a pipeline's output are, in the words of those who train on them.
struct RateUnit {
  /// Such as "batches/s".
  std::string perSecond() const { return std::string(noun) + "/s"; }
  /// "120 batches/s".
  std::string brief(double rate) const;
  /// "120 batches/s (3,840 examples/s)".
  std::string full(double rate) const;

  /// "batches", "examples" or, where the stages do not tell which, "elements".
  std::string_view noun = "elements";
  std::string_view singular = "element";
  /// The examples in an average batch; 0 if that is not known.
  double examplesEach = 0;
};

RateUnit rateUnitOf(const Profile& profile);

} // namespace millrace
