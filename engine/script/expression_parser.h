#pragma once

#include "engine/script/syntax.h"

namespace millrace {

/// Recursive descent over Python's expressions. The statement parser builds on it.
class ExpressionParser {
public:
  ExpressionParser(const SourceText& source, std::string_view part, bool inBrackets, int nesting = 0)
      : source_(source), tokens_(tokenize(source, part, inBrackets)), nesting_(nesting) {}

protected:
  using Kind = Syntax::Kind;

  /// One expression, or a tuple of several without brackets.
  Syntax parseList(int loosest = 0);
  /// The targets of a `for`, which end before `in`.
  Syntax parseTargets();
  Syntax parseExpression();
  Syntax parseParameters(std::string_view closing);
  std::vector<Syntax> parseArguments();

  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  bool sees(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  bool accept(std::string_view text) {
    const bool seen = sees(text);
    next_ += seen ? 1 : 0;
    return seen;
  }
  bool accept(Token::Kind kind) {
    const bool seen = peek().kind == kind;
    next_ += seen ? 1 : 0;
    return seen;
  }
  void expect(std::string_view text);
  std::string expectName();
  bool startsExpression() const;
  [[noreturn]] void failHere(const std::string& expected) const;

  const char* here() const { return peek().text.data(); }
  /// A node from `start` to the end of the last token taken.
  template <class... Children> Syntax make(Kind kind, const char* start, std::string text, Children&&... children) {
    std::vector<Syntax> list;
    (list.push_back(std::forward<Children>(children)), ...);
    return makeFrom(kind, start, std::move(text), std::move(list));
  }
  Syntax makeFrom(Kind kind, const char* start, std::string text, std::vector<Syntax> children) const;
  void enterNesting();
  void leaveNesting() { --nesting_; }

  const SourceText& source() const { return source_; }

private:
  Syntax parseItem(int loosest = 0);
  Syntax parseOperators(int loosest);
  /// The same, one level deeper.
  Syntax parseOperand(int loosest);
  Syntax parsePrefixed(int loosest);
  Syntax parseComparison(const char* start, Syntax first);
  Syntax parsePostfix();
  Syntax parseAtom();
  Syntax parseBracketed(Kind kind, std::string_view closing);
  Syntax parseDictItem();
  Syntax parseComprehension(const char* start, std::string bracket, Syntax item);
  Syntax parseIndex();
  Syntax parseNumber();
  Syntax parseStrings();
  void addFormatParts(std::string_view body, bool isRaw, std::vector<Syntax>& parts);
  Syntax parseFormatField(std::string_view& body, bool isRaw);

  const SourceText& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_;
};

} // namespace millrace
