#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace millrace {

struct Token {
  /// Only `tokenizeUnfinished` gives the last two.
  enum class Kind : std::uint8_t { Name, Number, String, Operator, Newline, Indent, Dedent, End, Comment, OpenString };

  Kind kind;
  /// As written, with a string's prefix and quotes.
  std::string_view text;
};

/// For code that is being typed, so it never fails: a stray character is an operator, and brackets need not match.
/// Each line's end is a Newline, in brackets too, and there is no Indent, Dedent or End. The tokens point into `code`.
std::vector<Token> tokenizeUnfinished(std::string_view code);

} // namespace millrace
