#pragma once

#include "engine/function/value.h"
#include "engine/script/token.h"
#include <map>

namespace millrace {

/// A comment line in a text that is made of several files. The number of the next line and its file follow.
constexpr std::string_view lineMark = "#\f";

/// Python source with LF line ends and no byte order mark.
class SourceText {
public:
  SourceText(std::string_view name, std::string_view text);

  const std::string& text() const { return text_; }
  const std::string* name() const { return name_; }
  std::string_view textOf(const SourceSpan& span) const {
    return std::string_view(text_).substr(span.begin, span.end - span.begin);
  }
  /// `at` points into the text.
  std::size_t offsetOf(const char* at) const { return at - text_.data(); }
  SourcePosition positionOf(std::size_t offset) const;
  [[noreturn]] void failAt(const char* at, const std::string& message) const;

private:
  const std::string* name_;
  std::string text_;
  std::vector<std::size_t> lineStarts_;
  /// By the line after each line mark, where that line stands in its own file.
  std::map<int, SourcePosition> origins_;
};

/// `part` lies in the source. In brackets, as in an f-string's field, line ends and indentation mean nothing.
std::vector<Token> tokenize(const SourceText& source, std::string_view part, bool inBrackets);

/// Applies the backslash escapes in the body of a literal.
std::string decodeEscapes(std::string_view body, bool isBytes);

} // namespace millrace
