#pragma once

#include "engine/function/value.h"

namespace millrace {

/// Python's `repr(value)` and `str(value)`.
std::string reprText(const Value& value);
std::string displayText(const Value& value);
/// Python's `format(value, spec)`.
std::string formatValue(const Value& value, std::string_view spec);
std::string percentFormat(std::string_view pattern, const Value& values);
std::string braceFormat(std::string_view pattern, const Arguments& arguments);

} // namespace millrace
