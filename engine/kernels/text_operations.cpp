#include "engine/kernels/text_operations.h"

#include "engine/core/text.h"
#include <utf8proc.h>

namespace millrace {

void splitLikePython(std::string_view text, std::string_view separator, std::int64_t maxSplits,
                     std::vector<std::string_view>& pieces) {
  if (!separator.empty()) {
    for (std::size_t end = 0; maxSplits-- != 0 && (end = text.find(separator)) != std::string_view::npos;
         text.remove_prefix(end + separator.size())) {
      pieces.push_back(text.substr(0, end));
    }
    pieces.push_back(text);
    return;
  }
  const char* end = text.data() + text.size();
  // A pointer to the function would not be inlined.
  const auto isSpace = [](char c) { return c <= ' ' && isAsciiSpace(c); };
  for (const char* at = text.data(); (at = std::find_if_not(at, end, isSpace)) != end;) {
    const char* start = std::exchange(at, maxSplits-- == 0 ? end : std::find_if(at, end, isSpace));
    pieces.emplace_back(start, at);
  }
}

std::string changeUnicodeCase(std::string_view text, bool toUpper) {
  std::string result;
  while (!text.empty()) {
    const char first = text.front();
    const std::int32_t codePoint = takeCodePoint(text);
    constexpr std::int32_t sharpS = 0xdf;
    if (codePoint < 0) {
      result += first;
    } else if (codePoint == sharpS && toUpper) {
      result += "SS";
    } else {
      appendCodePoint(result, toUpper ? utf8proc_toupper(codePoint) : utf8proc_tolower(codePoint));
    }
  }
  return result;
}

} // namespace millrace
