#pragma once

#include "engine/core/philox.h"
#include "engine/kernels/support.h"

namespace millrace {

/// Every random function draws from a seed tensor. A stateless one is given it; a stateful one gets a new one for
/// each element, which follows from the seeds and the element's place, never from which thread ran first.
Operand seedArgument(Call& call, bool isStateless);
PhiloxStream streamFor(const Tensor& seed);

/// Without bounds, an integer type gets its whole range.
Operand emitUniform(const Operand& seed, const Value& shape, const Value& least, const Value& greatest, DType dtype);

} // namespace millrace
