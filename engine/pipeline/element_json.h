#pragma once

#include "engine/core/element.h"
#include "engine/pipeline/run.h"

namespace millrace {

/// One line. A nested dataset is read to its end, within `run`.
std::string elementJson(const ElementSpec& spec, const Element& element, Run& run);
std::string specJson(const Dataset& dataset);

} // namespace millrace
