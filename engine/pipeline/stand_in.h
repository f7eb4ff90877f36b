#pragma once

#include "engine/document/document.h"
#include "engine/function/value.h"

namespace millrace {

/// Evaluates a stand-in's element, with these local names.
using ElementMaker = std::function<Value(const std::string& name, const Value& value)>;

/// A dataset with the stage's recorded spec and cost. A map keeps its input's count, a filter passes all, and any other
/// stage has a count that is not known.
Value standInFor(const proto::Stage& stage, const std::vector<Value>& inputs, const ElementMaker& makeElement);

} // namespace millrace
