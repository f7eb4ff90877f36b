#pragma once

#include "engine/tuning/subject.h"

namespace millrace {

struct ElementCheck {
  /// Empty if the change keeps what its class promises.
  std::string difference;
  std::int64_t elements = 0;
  bool reachedEnd = false;
  /// It draws at random, and both versions were given the same draws.
  bool hasRandomParts = false;
};

/// Runs both on the built-in engine, for about a second, and two passes if one ends by then; also in every other branch
/// that differs. Both get the same seeds and draws. Every change must keep the spec and the number of elements. An
/// exact one must keep the values too, floats to within rounding; one of order the examples of a pass; one of values
/// the shapes, and whatever is not an image.
ElementCheck checkElements(const Subject& before, const Subject& after, Fidelity fidelity);

} // namespace millrace
