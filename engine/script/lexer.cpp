#include "engine/script/lexer.h"

#include "engine/core/limits.h"
#include "engine/core/text.h"
#include <array>
#include <charconv>

namespace millrace {

namespace {

bool isNameByte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
bool isDigitByte(char c) { return c >= '0' && c <= '9'; }

class Lexer {
public:
  Lexer(const SourceText& source, std::string_view part, bool inBrackets) : source_(&source), rest_(part) {
    if (inBrackets) {
      brackets_.push_back(nullptr);
    }
  }

  explicit Lexer(std::string_view unfinished) : rest_(unfinished) {}

  std::vector<Token> runUnfinished() {
    while (!rest_.empty()) {
      if (at(0) == '\n') {
        add(Token::Kind::Newline, 1);
      } else if (at(0) == '#') {
        add(Token::Kind::Comment, std::min(rest_.find('\n'), rest_.size()));
      } else {
        step();
      }
    }
    return std::move(tokens_);
  }

  std::vector<Token> run() {
    if (brackets_.empty()) {
      startLine();
    }
    while (!rest_.empty()) {
      step();
    }
    if (!brackets_.empty() && brackets_.back() != nullptr) {
      source_->failAt(brackets_.back(), "this bracket is never closed");
    }
    if (brackets_.empty() && !tokens_.empty() && tokens_.back().kind != Token::Kind::Newline) {
      add(Token::Kind::Newline, 0);
    }
    for (; indents_.size() > 1; indents_.pop_back()) {
      add(Token::Kind::Dedent, 0);
    }
    add(Token::Kind::End, 0);
    return std::move(tokens_);
  }

private:
  char at(std::size_t index) const { return index < rest_.size() ? rest_[index] : '\0'; }
  void add(Token::Kind kind, std::size_t length) {
    tokens_.push_back({kind, rest_.substr(0, length)});
    rest_.remove_prefix(length);
  }
  void skipToLineEnd() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

  void startLine() {
    std::size_t width = 0;
    for (; !rest_.empty(); rest_.remove_prefix(std::min<std::size_t>(1, rest_.size()))) {
      // Lines that start with ! or % are a notebook's shell commands and magics.
      if (at(0) == '#' || at(0) == '!' || at(0) == '%') {
        skipToLineEnd();
      }
      if (!rest_.empty() && !isAsciiSpace(at(0))) {
        break;
      }
      width = at(0) == '\n' ? 0 : at(0) == '\t' ? width / 8 * 8 + 8 : width + 1;
    }
    if (rest_.empty()) {
      return;
    }
    if (width > indents_.back()) {
      indents_.push_back(width);
      add(Token::Kind::Indent, 0);
    }
    for (; width < indents_.back(); indents_.pop_back()) {
      add(Token::Kind::Dedent, 0);
    }
    if (width != indents_.back()) {
      source_->failAt(rest_.data(), "this line's indentation matches no outer block");
    }
  }

  void step() {
    const char c = at(0);
    if (c == '\n' && brackets_.empty()) {
      add(Token::Kind::Newline, 1);
      startLine();
    } else if (isAsciiSpace(c)) {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("\\\n")) {
      rest_.remove_prefix(2);
    } else if (c == '#') {
      skipToLineEnd();
    } else if (isDigitByte(c) || (c == '.' && isDigitByte(at(1)))) {
      readNumber();
    } else if (isNameByte(c) || c == '"' || c == '\'') {
      readNameOrString();
    } else {
      readOperator();
    }
  }

  void readNumber() {
    std::size_t length = 1;
    const bool isHex = at(1) == 'x' || at(1) == 'X';
    while (isNameByte(at(length)) || at(length) == '.' ||
           ((at(length) == '-' || at(length) == '+') && !isHex && (at(length - 1) == 'e' || at(length - 1) == 'E'))) {
      ++length;
    }
    add(Token::Kind::Number, length);
  }

  void readNameOrString() {
    std::size_t length = 0;
    while (isNameByte(at(length))) {
      ++length;
    }
    const char quote = at(length);
    if ((quote != '"' && quote != '\'') || length > 2 ||
        rest_.substr(0, length).find_first_not_of("rRbBfFuU") != std::string_view::npos) {
      add(Token::Kind::Name, length);
      return;
    }
    const std::string closing(at(length + 1) == quote && at(length + 2) == quote ? 3 : 1, quote);
    for (length += closing.size(); !rest_.substr(std::min(length, rest_.size())).starts_with(closing);
         length += at(length) == '\\' ? 2 : 1) {
      if (length >= rest_.size() || (at(length) == '\n' && closing.size() == 1)) {
        if (source_ != nullptr) {
          source_->failAt(rest_.data(), "this string is never closed");
        }
        add(Token::Kind::OpenString, std::min(length, rest_.size()));
        return;
      }
    }
    add(Token::Kind::String, length + closing.size());
  }

  void readOperator() {
    static constexpr std::array<std::string_view, 24> longOnes = {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>",
                                                                  "<<",  "<=",  ">=",  "==",  "!=",  "->", "+=", "-=",
                                                                  "*=",  "/=",  "%=",  "&=",  "|=",  "^=", "@=", ":="};
    for (const std::string_view text : longOnes) {
      if (rest_.starts_with(text)) {
        add(Token::Kind::Operator, text.size());
        return;
      }
    }
    const auto isOneOf = [&](std::string_view set) { return set.find(at(0)) != std::string_view::npos; };
    if (isOneOf("([{")) {
      brackets_.push_back(rest_.data());
    } else if (isOneOf(")]}") && !brackets_.empty() && brackets_.back() != nullptr) {
      brackets_.pop_back();
    } else if (source_ != nullptr && !isOneOf("+-*/%@&|^~<>=.,:;")) {
      source_->failAt(rest_.data(), "unexpected " + excerpt(rest_.substr(0, 1)));
    }
    add(Token::Kind::Operator, 1);
  }

  /// Absent for unfinished code, in which nothing is an error.
  const SourceText* source_ = nullptr;
  std::string_view rest_;
  std::vector<Token> tokens_;
  std::vector<std::size_t> indents_ = {0};
  std::vector<const char*> brackets_;
};

} // namespace

SourceText::SourceText(std::string_view name, std::string_view text) : name_(intern(name)), lineStarts_{0} {
  if (std::ssize(text) > limits::scriptBytes) {
    fail(ErrorCode::ResourceExhausted, "{} is past the limit of {} for a script", name,
         formatBytes(limits::scriptBytes));
  }
  if (!isValidUtf8(text)) {
    invalid("{} is not UTF-8 text", name);
  }
  text_ = replacedAll(replacedAll(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0), "\r\n", "\n"), "\r", "\n");
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n') {
      lineStarts_.push_back(i + 1);
    }
    if (i == lineStarts_.back() && std::string_view(text_).substr(i).starts_with(lineMark)) {
      const std::string_view mark = std::string_view(text_).substr(i, text_.find('\n', i) - i).substr(lineMark.size());
      const std::size_t gap = std::min(mark.find(' '), mark.size());
      const std::int64_t line =
          std::clamp<std::int64_t>(parseInteger(mark.substr(0, gap)).value_or(0), 0, limits::scriptBytes);
      origins_[static_cast<int>(lineStarts_.size()) + 1] = {intern(trimmed(mark.substr(gap))), static_cast<int>(line)};
    }
  }
}

SourcePosition SourceText::positionOf(std::size_t offset) const {
  const auto next = std::upper_bound(lineStarts_.begin(), lineStarts_.end(), offset);
  SourcePosition position{name_, static_cast<int>(next - lineStarts_.begin()),
                          static_cast<int>(offset - *(next - 1)) + 1};
  if (const auto later = origins_.upper_bound(position.line); later != origins_.begin()) {
    const auto& [firstLine, origin] = *std::prev(later);
    position = {origin.file, origin.line + position.line - firstLine, position.column};
  }
  return position;
}

void SourceText::failAt(const char* at, const std::string& message) const {
  Error error(ErrorCode::InvalidArgument, "syntax error: " + message);
  error.position = positionOf(offsetOf(at));
  throw Error(error);
}

std::vector<Token> tokenize(const SourceText& source, std::string_view part, bool inBrackets) {
  return Lexer(source, part, inBrackets).run();
}

std::vector<Token> tokenizeUnfinished(std::string_view code) { return Lexer(code).runUnfinished(); }

std::string decodeEscapes(std::string_view body, bool isBytes) {
  constexpr std::string_view letters = "abfnrtv\\'\"";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
  std::string text;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != '\\' || i + 1 == body.size()) {
      text += body[i];
      continue;
    }
    const char letter = body[++i];
    const bool isOctal = letter >= '0' && letter <= '7';
    const std::size_t digits = isOctal         ? 3
                               : letter == 'x' ? 2
                               : isBytes       ? 0
                               : letter == 'u' ? 4
                               : letter == 'U' ? 8
                                               : 0;
    if (digits > 0) {
      const std::string_view number = body.substr(isOctal ? i : i + 1, digits);
      std::int32_t code = 0;
      i = std::from_chars(number.data(), number.data() + number.size(), code, isOctal ? 8 : 16).ptr - body.data() - 1;
      if (isBytes) {
        text += static_cast<char>(code);
      } else {
        appendCodePoint(text, code);
      }
    } else if (const std::size_t known = letters.find(letter); known != std::string_view::npos) {
      text += meanings[known];
    } else if (letter != '\n') {
      text.append(1, '\\').append(1, letter);
    }
  }
  return text;
}

} // namespace millrace
