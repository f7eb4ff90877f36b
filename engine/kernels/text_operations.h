#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Appends the pieces. An empty separator splits at runs of white space; a negative `maxSplits` sets no limit.
void splitLikePython(std::string_view text, std::string_view separator, std::int64_t maxSplits,
                     std::vector<std::string_view>& pieces);
std::string changeUnicodeCase(std::string_view text, bool toUpper);

} // namespace millrace
