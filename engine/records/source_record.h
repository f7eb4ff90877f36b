#pragma once

#include "engine/core/error.h"
#include "engine/io/environment.h"
#include <stop_token>

namespace millrace {

/// What the file holds at `origin`, in one short line: the text of a line, the features of an Example, or the first
/// bytes of anything else. Empty if it cannot be read.
std::string sourceRecordText(const Environment& environment, const Origin& origin, const std::stop_token& stop);

} // namespace millrace
