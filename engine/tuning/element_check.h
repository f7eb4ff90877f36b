#pragma once

#include "engine/tuning/subject.h"

namespace millrace {

struct ElementCheck {
  /// Empty if the change keeps what its class promises.
  std::string difference;
  std::int64_t elements = 0;
  bool reachedEnd = false;
  /// Some parts are drawn at random, so only their types were compared.
  bool hasRandomParts = false;
};

/// Runs both on the built-in engine, for a second at most, with a seed where they have none. An exact change must keep
/// the spec and the values, floats to within rounding; any other the spec and the number of elements.
ElementCheck checkElements(const Subject& before, const Subject& after, Fidelity fidelity);

} // namespace millrace
