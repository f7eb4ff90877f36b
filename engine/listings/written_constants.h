#pragma once

#include "engine/function/listing.h"
#include "engine/script/syntax.h"

namespace millrace {

/// The expression behind each of the `count` operands of the call that `node` made; empty if that cannot be told.
std::vector<const Syntax*> argumentsOf(const Syntax& node, std::size_t count);

/// Names each constant by the expression that gave it in this source, such as `config.size + 16`. What is printed from
/// the listing then follows the user's settings, and not today's values.
Listing withWrittenConstants(const Listing& listing, const std::string& sourceName, const std::string& source);

} // namespace millrace
