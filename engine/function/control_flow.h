#pragma once

#include "engine/function/nest.h"

namespace millrace {

using Branch = std::function<std::vector<Value>()>;

/// Traces both branches, which give the same number of values; at run time only the chosen one runs. A pair of values
/// that cannot be merged becomes Unsupported, since it matters only if it is used.
std::vector<Value> traceBranches(const Operand& condition, const Branch& whenTrue, const Branch& whenFalse);

using LoopStep = std::function<Value(const Value& state)>;

/// Runs `body` on the state while `condition` holds. The state's shapes are relaxed until the body keeps them.
Value traceLoop(const Value& initial, const LoopStep& condition, const LoopStep& body);

} // namespace millrace
