#pragma once

#include "engine/runtime/iterator.h"

namespace millrace {

/// Accounts for `work`, in which a synchronous stage makes many small elements at once. It gives their number, and
/// must not call the stage's input.
std::int64_t timeRunOfElements(const Iterator& stage, const std::function<std::int64_t()>& work);

} // namespace millrace
