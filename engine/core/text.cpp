#include "engine/core/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <numeric>
#include <utf8proc.h>

namespace millrace {

namespace {

/// Swapping two neighbours counts as one edit, since that is the commonest slip.
std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

std::string_view numberPart(std::string_view text) {
  text = trimmed(text);
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') {
    text.remove_prefix(1);
  }
  return text;
}

template <class T> std::optional<T> parseReal(std::string_view text) {
  text = numberPart(text);
  T value{};
  const char* end = text.data() + text.size();
  if (!text.empty() && fast_float::from_chars(text.data(), end, value).ptr == end) {
    return value;
  }
  if (text.size() > 2 && asciiLower(text.substr(0, 2)) == "0x" &&
      std::from_chars(text.data() + 2, end, value, std::chars_format::hex).ptr == end) {
    return value;
  }
  return std::nullopt;
}

} // namespace

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    text.append(i == 0 ? "" : separator).append(parts[i]);
  }
  return text;
}

std::vector<std::string_view> splitText(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isAsciiSpace(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && isAsciiSpace(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string asciiLower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
  }
  return result;
}

std::string replacedAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos && !from.empty(); at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::int32_t takeCodePoint(std::string_view& text) {
  utf8proc_int32_t codePoint = -1;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &codePoint);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? codePoint : -1;
}

void appendCodePoint(std::string& text, std::int32_t codePoint) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(codePoint, bytes.data()));
}

bool isValidUtf8(std::string_view text) {
  while (!text.empty()) {
    if (takeCodePoint(text) < 0) {
      return false;
    }
  }
  return true;
}

std::string pythonQuoted(std::string_view text, bool asBytes) {
  asBytes = asBytes || !isValidUtf8(text);
  std::string result = asBytes ? "b\"" : "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      result.append(1, '\\').append(1, c);
    } else if (c == '\n') {
      result += "\\n";
    } else if (c == '\t') {
      result += "\\t";
    } else if (byte < 0x20 || byte == 0x7f || (asBytes && byte > 0x7f)) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return text.size() <= longest ? pythonQuoted(text) : pythonQuoted(text.substr(0, longest)) + "...";
}

std::string pythonFloat(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

bool isIdentifier(std::string_view text) {
  const auto isWordCharacter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::all_of(text.begin(), text.end(), isWordCharacter);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  std::size_t nearest = std::min<std::size_t>(3, (word.size() + 1) / 3) + 1;
  constexpr std::size_t longestCompared = 100;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    const std::size_t distance =
        editDistance(asciiLower(word.substr(0, longestCompared)), asciiLower(candidate.substr(0, longestCompared)));
    if (distance < nearest) {
      nearest = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : fmt::format("; did you mean {}?", *best);
}

std::string formatQuantity(double value) {
  if (std::abs(value) < 99.95) {
    return fmt::format("{:.3g}", std::abs(value) < 0.001 ? 0.0 : value);
  }
  std::string digits = fmt::format("{:.0f}", value);
  for (std::ptrdiff_t at = std::ssize(digits) - 3; at > (value < 0 ? 1 : 0); at -= 3) {
    digits.insert(at, ",");
  }
  return digits;
}

std::string formatBytes(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) {
      return fmt::format("{} {}", formatQuantity(bytes), unit);
    }
    bytes /= 1000;
  }
  return formatQuantity(bytes) + " TB";
}

std::string formatDuration(double seconds) {
  double value = seconds * 1e9;
  for (const char* unit : {"ns", "µs", "ms"}) {
    if (value < 999.5) {
      return fmt::format("{} {}", formatQuantity(value), unit);
    }
    value /= 1000;
  }
  return formatQuantity(value) + " s";
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
  text = numberPart(text);
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<float> parseFloat(std::string_view text) {
  // Up to seven digits and their power of ten are exact as floats, so one division rounds rightly.
  static constexpr std::array<float, 7> powers = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
  if (text.empty() || text.size() > powers.size() || text == ".") {
    return parseReal<float>(text);
  }
  int digits = 0;
  std::size_t point = text.size();
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] >= '0' && text[i] <= '9') {
      digits = digits * 10 + (text[i] - '0');
    } else if (text[i] != '.' || std::exchange(point, i) != text.size()) {
      return parseReal<float>(text);
    }
  }
  return static_cast<float>(digits) / powers[point == text.size() ? 0 : text.size() - 1 - point];
}

std::optional<double> parseDouble(std::string_view text) { return parseReal<double>(text); }

} // namespace millrace
