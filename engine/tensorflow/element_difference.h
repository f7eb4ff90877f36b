#pragma once

#include "engine/core/element.h"

namespace millrace {

/// Each gives a phrase such as "the shape is [2] here and [3] in TensorFlow", or "" if the two agree.

/// Floats agree to within rounding: a part in 10,000 of the value, plus a part in 100,000 of the tensor's largest.
std::string tensorDifference(const Tensor& ours, const Tensor& theirs);
/// Takes TensorFlow's spec as JSON. A dimension that only one side knows is no difference.
std::string specDifference(const std::string& oursJson, const std::string& theirsJson);

} // namespace millrace
