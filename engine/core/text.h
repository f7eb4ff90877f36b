#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::vector<std::string_view> splitText(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
std::string asciiLower(std::string_view text);
std::string replacedAll(std::string_view text, std::string_view from, std::string_view to);
constexpr bool isAsciiSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool isValidUtf8(std::string_view text);
/// Decodes the code point at the front of `text` and removes it. A bad byte gives -1.
std::int32_t takeCodePoint(std::string_view& text);
void appendCodePoint(std::string& text, std::int32_t codePoint);

/// A Python literal that evaluates to exactly `text`, whatever it holds.
std::string pythonQuoted(std::string_view text, bool asBytes = false);
/// The start of `text`, quoted, for a message.
std::string excerpt(std::string_view text);
/// As Python's repr writes a float.
std::string pythonFloat(double value);
bool isIdentifier(std::string_view text);

/// "; did you mean X?" for the candidate nearest to `word`, or "" when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

std::string formatBytes(double bytes);
std::string formatDuration(double seconds);
/// Three significant digits, with thousands separated.
std::string formatQuantity(double value);

/// Parse as TensorFlow does: surrounding spaces and a plus sign are allowed.
std::optional<std::int64_t> parseInteger(std::string_view text);
std::optional<float> parseFloat(std::string_view text);
std::optional<double> parseDouble(std::string_view text);

} // namespace millrace
