#include "engine/script/expression_parser.h"

#include "engine/core/limits.h"
#include "engine/core/text.h"
#include <charconv>
#include <map>

namespace millrace {

namespace {

constexpr int notLevel = 3;
constexpr int comparisonLevel = 4;
constexpr int signLevel = 11;
constexpr int tallestTree = 2000;

/// How tightly a binary operator binds; 0 for any other token.
int bindingLevel(std::string_view text) {
  static const std::map<std::string_view, int> levels = {
      {"or", 1}, {"and", 2}, {"<", 4},   {">", 4},  {"<=", 4},  {">=", 4}, {"==", 4}, {"!=", 4},
      {"in", 4}, {"is", 4},  {"not", 4}, {"|", 5},  {"^", 6},   {"&", 7},  {"<<", 8}, {">>", 8},
      {"+", 9},  {"-", 9},   {"*", 10},  {"/", 10}, {"//", 10}, {"%", 10}, {"@", 10}, {"**", 12}};
  const auto found = levels.find(text);
  return found == levels.end() ? 0 : found->second;
}

bool isReservedWord(std::string_view text) {
  static const std::set<std::string_view> words = {"and",    "as",    "assert", "break",  "class",   "continue", "def",
                                                   "del",    "elif",  "else",   "except", "finally", "for",      "from",
                                                   "global", "if",    "import", "in",     "is",      "nonlocal", "or",
                                                   "pass",   "raise", "return", "try",    "while",   "with"};
  return words.contains(text);
}

Syntax textConstant(std::string text, Text::Kind kind, SourceSpan literal) {
  return {.kind = Syntax::Kind::Constant,
          .constant = std::make_shared<Text>(std::move(text), kind, literal),
          .span = literal};
}

} // namespace

void ExpressionParser::failHere(const std::string& expected) const {
  const Token::Kind kind = peek().kind;
  source_.failAt(here(), fmt::format("expected {}, but found {}", expected,
                                     kind == Token::Kind::Indent    ? "an indented line"
                                     : kind >= Token::Kind::Newline ? "the end of the line"
                                                                    : excerpt(peek().text)));
}

void ExpressionParser::expect(std::string_view text) {
  if (!accept(text)) {
    failHere(excerpt(text));
  }
}

std::string ExpressionParser::expectName() {
  if (peek().kind != Token::Kind::Name || isReservedWord(peek().text)) {
    failHere("a name");
  }
  return std::string(tokens_[next_++].text);
}

bool ExpressionParser::startsExpression() const {
  if (peek().kind == Token::Kind::Operator) {
    return sees("...") ||
           (peek().text.size() == 1 && std::string_view("([{-+~*").find(peek().text) != std::string_view::npos);
  }
  return peek().kind < Token::Kind::Operator && !isReservedWord(peek().text);
}

void ExpressionParser::enterNesting() {
  if (++nesting_ > limits::scriptNesting) {
    source_.failAt(here(), fmt::format("this is nested more than {} deep", limits::scriptNesting));
  }
}

Syntax ExpressionParser::makeFrom(Kind kind, const char* start, std::string text, std::vector<Syntax> children) const {
  std::size_t last = next_;
  while (last > 1 && tokens_[last - 1].kind >= Token::Kind::Newline) {
    --last;
  }
  const std::size_t begin = source_.offsetOf(start);
  const std::size_t end =
      last == 0 ? begin : source_.offsetOf(tokens_[last - 1].text.data()) + tokens_[last - 1].text.size();
  Syntax node{kind,
              std::move(text),
              std::move(children),
              {},
              {source_.name(), begin, std::max(begin, end)},
              source_.positionOf(begin)};
  for (const Syntax& child : node.children) {
    node.height = std::max(node.height, child.height + 1);
  }
  if (node.height > tallestTree) {
    source_.failAt(
        start, fmt::format("this expression is too long: it is past the limit of {} operations in a row", tallestTree));
  }
  return node;
}

Syntax ExpressionParser::parseItem(int loosest) {
  const char* start = here();
  if (accept("*")) {
    return make(Kind::Starred, start, "*", parseOperand(comparisonLevel + 1));
  }
  return loosest == 0 ? parseExpression() : parseOperand(loosest);
}

Syntax ExpressionParser::parseList(int loosest) {
  const char* start = here();
  std::vector<Syntax> items;
  items.push_back(parseItem(loosest));
  if (!sees(",")) {
    return std::move(items.front());
  }
  while (accept(",") && startsExpression()) {
    items.push_back(parseItem(loosest));
  }
  return makeFrom(Kind::Tuple, start, "", std::move(items));
}

Syntax ExpressionParser::parseTargets() { return parseList(comparisonLevel + 1); }

Syntax ExpressionParser::parseExpression() {
  const char* start = here();
  enterNesting();
  Syntax result;
  if (accept("lambda")) {
    Syntax parameters = parseParameters(":");
    result = make(Kind::Function, start, "", std::move(parameters), parseExpression(), Syntax());
  } else if (accept("yield")) {
    accept("from");
    result = make(Kind::Yield, start, "", startsExpression() ? parseList() : Syntax());
  } else {
    result = parseOperators(1);
  }
  if (result.is(Kind::Name) && accept(":=")) {
    result = make(Kind::NamedValue, start, "", std::move(result), parseExpression());
  } else if (accept("if")) {
    Syntax condition = parseOperators(1);
    expect("else");
    result = make(Kind::Conditional, start, "", std::move(condition), std::move(result), parseExpression());
  }
  leaveNesting();
  return result;
}

Syntax ExpressionParser::parsePrefixed(int loosest) {
  const char* start = here();
  const bool negates = sees("not") && loosest <= notLevel;
  if (!negates && !sees("-") && !sees("+") && !sees("~")) {
    return parsePostfix();
  }
  const std::string text(tokens_[next_++].text);
  return make(Kind::Unary, start, text, parseOperand(negates ? notLevel : signLevel));
}

Syntax ExpressionParser::parseOperand(int loosest) {
  enterNesting();
  Syntax result = parseOperators(loosest);
  leaveNesting();
  return result;
}

Syntax ExpressionParser::parseOperators(int loosest) {
  const char* start = here();
  Syntax left = parsePrefixed(loosest);
  for (int level = bindingLevel(peek().text); level >= loosest; level = bindingLevel(peek().text)) {
    if (level == comparisonLevel) {
      left = parseComparison(start, std::move(left));
      continue;
    }
    const Token operation = tokens_[next_++];
    left = make(Kind::Binary, start, std::string(operation.text), std::move(left),
                parseOperand(operation.text == "**" ? signLevel : level + 1));
    left.position = source_.positionOf(source_.offsetOf(operation.text.data()));
  }
  return left;
}

Syntax ExpressionParser::parseComparison(const char* start, Syntax first) {
  std::vector<Syntax> parts;
  parts.push_back(std::move(first));
  while (bindingLevel(peek().text) == comparisonLevel) {
    const char* at = here();
    std::string text(tokens_[next_++].text);
    if (text == "not") {
      expect("in");
      text = "not in";
    } else if (text == "is" && accept("not")) {
      text = "is not";
    }
    parts.push_back(make(Kind::Unary, at, text, parseOperators(comparisonLevel + 1)));
  }
  return makeFrom(Kind::Comparison, start, "", std::move(parts));
}

Syntax ExpressionParser::parsePostfix() {
  const char* start = here();
  Syntax result = parseAtom();
  while (true) {
    // In a chain of calls over several lines, each call is found at its own name.
    const SourcePosition position = result.position;
    if (accept(".")) {
      const SourcePosition name = source_.positionOf(source_.offsetOf(here()));
      const bool chained = result.is(Kind::Call) || name.line != position.line;
      result = make(Kind::Attribute, start, expectName(), std::move(result));
      result.position = chained ? name : position;
    } else if (accept("(")) {
      std::vector<Syntax> parts = parseArguments();
      parts.insert(parts.begin(), std::move(result));
      result = makeFrom(Kind::Call, start, "", std::move(parts));
      result.position = position;
    } else if (accept("[")) {
      std::vector<Syntax> items;
      bool isTuple = false;
      do {
        items.push_back(parseIndex());
        isTuple = isTuple || sees(",");
      } while (accept(",") && !sees("]"));
      Syntax index = isTuple ? makeFrom(Kind::Tuple, start, "", std::move(items)) : std::move(items.front());
      expect("]");
      result = make(Kind::Subscript, start, "", std::move(result), std::move(index));
    } else {
      return result;
    }
  }
}

Syntax ExpressionParser::parseIndex() {
  const char* start = here();
  std::vector<Syntax> bounds;
  do {
    bounds.push_back(startsExpression() ? parseItem() : Syntax());
  } while (bounds.size() < 3 && accept(":"));
  if (bounds.size() == 1 && bounds.front().is(Kind::Empty)) {
    failHere("an index");
  }
  if (bounds.size() == 1) {
    return std::move(bounds.front());
  }
  bounds.resize(3);
  return makeFrom(Kind::Slice, start, "", std::move(bounds));
}

std::vector<Syntax> ExpressionParser::parseArguments() {
  std::vector<Syntax> arguments;
  while (!sees(")")) {
    const char* start = here();
    if (sees("*") || sees("**")) {
      const std::string stars(tokens_[next_++].text);
      arguments.push_back(make(Kind::Starred, start, stars, parseExpression()));
    } else if (sees("=", 1)) {
      const std::string name = expectName();
      ++next_;
      arguments.push_back(make(Kind::Keyword, start, name, parseExpression()));
    } else {
      Syntax value = parseExpression();
      arguments.push_back(sees("for") ? parseComprehension(start, "(", std::move(value)) : std::move(value));
    }
    if (!accept(",")) {
      break;
    }
  }
  expect(")");
  return arguments;
}

Syntax ExpressionParser::parseParameters(std::string_view closing) {
  const char* first = here();
  std::vector<Syntax> parameters;
  while (!sees(closing)) {
    const char* start = here();
    if (!accept("/")) {
      std::string name(sees("*") || sees("**") ? tokens_[next_++].text : "");
      name += name == "*" && sees(",") ? "" : expectName();
      Syntax annotation = closing == ")" && accept(":") ? parseExpression() : Syntax();
      parameters.push_back(
          make(Kind::Parameter, start, name, accept("=") ? parseExpression() : Syntax(), std::move(annotation)));
    }
    if (!accept(",")) {
      break;
    }
  }
  expect(closing);
  return makeFrom(Kind::Tuple, first, "", std::move(parameters));
}

Syntax ExpressionParser::parseAtom() {
  const char* start = here();
  if (peek().kind == Token::Kind::Number) {
    return parseNumber();
  }
  if (peek().kind == Token::Kind::String) {
    return parseStrings();
  }
  if (sees("(") || sees("[") || sees("{")) {
    return sees("(")   ? parseBracketed(Kind::Tuple, ")")
           : sees("[") ? parseBracketed(Kind::List, "]")
                       : parseBracketed(Kind::Dict, "}");
  }
  const Value constant = sees("...") ? Value::record("ellipsis", {}) : sees("None") ? Value() : Value(sees("True"));
  if (accept("None") || accept("True") || accept("False") || accept("...")) {
    Syntax node = make(Kind::Constant, start, "");
    node.constant = constant;
    return node;
  }
  if (peek().kind != Token::Kind::Name || isReservedWord(peek().text)) {
    failHere("an expression");
  }
  return make(Kind::Name, start, expectName());
}

Syntax ExpressionParser::parseDictItem() {
  const char* start = here();
  if (accept("**")) {
    return make(Kind::Starred, start, "**", parseOperand(comparisonLevel + 1));
  }
  Syntax key = parseItem();
  return accept(":") ? make(Kind::Tuple, start, ":", std::move(key), parseExpression()) : key;
}

Syntax ExpressionParser::parseBracketed(Kind kind, std::string_view closing) {
  const char* start = tokens_[next_++].text.data();
  std::vector<Syntax> items;
  bool hasComma = false;
  while (!sees(closing)) {
    items.push_back(kind == Kind::Dict ? parseDictItem() : parseItem());
    if (items.size() == 1 && sees("for")) {
      Syntax comprehension = parseComprehension(start, std::string(1, *start), std::move(items.front()));
      expect(closing);
      return makeFrom(Kind::Comprehension, start, comprehension.text, std::move(comprehension.children));
    }
    if (!accept(",")) {
      break;
    }
    hasComma = true;
  }
  expect(closing);
  if (kind == Kind::Tuple && items.size() == 1 && !hasComma) {
    return std::move(items.front());
  }
  const auto isEntry = [](const Syntax& item) {
    return item.text == (item.is(Kind::Tuple) ? ":" : "**") && !item.is(Kind::Binary);
  };
  const bool isSet = kind == Kind::Dict && !std::all_of(items.begin(), items.end(), isEntry);
  return makeFrom(isSet ? Kind::Set : kind, start, "", std::move(items));
}

Syntax ExpressionParser::parseComprehension(const char* start, std::string bracket, Syntax item) {
  std::vector<Syntax> parts;
  parts.push_back(std::move(item));
  for (const char* at = here(); sees("for") || sees("if"); at = here()) {
    if (accept("if")) {
      parts.push_back(make(Kind::If, at, "", parseOperand(1)));
      continue;
    }
    ++next_;
    Syntax target = parseTargets();
    expect("in");
    parts.push_back(make(Kind::For, at, "", std::move(target), parseOperand(1)));
  }
  if (std::ssize(parts) > limits::scriptNesting) {
    source_.failAt(start, "this comprehension has too many clauses");
  }
  return makeFrom(Kind::Comprehension, start, std::move(bracket), std::move(parts));
}

Syntax ExpressionParser::parseNumber() {
  const char* start = here();
  const std::string digits = asciiLower(replacedAll(tokens_[next_++].text, "_", ""));
  Syntax node = make(Kind::Constant, start, "");
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0o") ? 8 : digits.starts_with("0b") ? 2 : 10;
  std::int64_t integer = 0;
  const auto [end, problem] =
      std::from_chars(digits.data() + (base == 10 ? 0 : 2), digits.data() + digits.size(), integer, base);
  if (end == digits.data() + digits.size() && problem == std::errc()) {
    node.constant = integer;
  } else if (const auto real = parseDouble(digits); real && digits.find_first_of(".e") != std::string::npos) {
    node.constant = *real;
  } else if (end == digits.data() + digits.size() ||
             (digits.ends_with('j') && parseDouble(digits.substr(0, digits.size() - 1)))) {
    node.text = digits;
  } else {
    source_.failAt(start, digits + " is not a float or an integer that fits in 64 bits");
  }
  return node;
}

Syntax ExpressionParser::parseStrings() {
  const char* start = here();
  std::vector<Syntax> parts;
  Text::Kind kind = Text::Kind::Str;
  while (peek().kind == Token::Kind::String) {
    const std::string_view token = tokens_[next_++].text;
    const std::string prefix = asciiLower(token.substr(0, token.find_first_of("'\"")));
    const std::size_t quotes = token.substr(prefix.size()).starts_with(std::string(3, token.back())) ? 3 : 1;
    const std::string_view body = token.substr(prefix.size() + quotes, token.size() - prefix.size() - 2 * quotes);
    const bool isRaw = prefix.find('r') != std::string::npos;
    kind = prefix.find('b') != std::string::npos ? Text::Kind::Bytes : kind;
    if (prefix.find('f') != std::string::npos) {
      addFormatParts(body, isRaw, parts);
    } else {
      parts.push_back(
          textConstant(isRaw ? std::string(body) : decodeEscapes(body, kind == Text::Kind::Bytes), kind, {}));
    }
  }
  Syntax node = makeFrom(Kind::Format, start, "", std::move(parts));
  std::string text;
  for (const Syntax& part : node.children) {
    if (!part.is(Kind::Constant)) {
      return node;
    }
    text += part.constant.toText();
  }
  Syntax constant = textConstant(std::move(text), kind, node.span);
  constant.position = node.position;
  return constant;
}

void ExpressionParser::addFormatParts(std::string_view body, bool isRaw, std::vector<Syntax>& parts) {
  while (!body.empty()) {
    const std::size_t brace = std::min(body.find_first_of("{}"), body.size());
    const bool doubled = brace + 1 < body.size() && body[brace] == body[brace + 1];
    const std::string_view plain = body.substr(0, brace + (doubled ? 1 : 0));
    if (!plain.empty()) {
      parts.push_back(textConstant(isRaw ? std::string(plain) : decodeEscapes(plain, false), Text::Kind::Str, {}));
    }
    body.remove_prefix(brace + (doubled ? 2 : 0));
    if (!doubled && !body.empty()) {
      parts.push_back(parseFormatField(body, isRaw));
    }
  }
}

Syntax ExpressionParser::parseFormatField(std::string_view& body, bool isRaw) {
  std::size_t valueEnd = 0;
  std::size_t end = 1;
  char quote = 0;
  for (int depth = 0; end < body.size() && (quote != 0 || depth > 0 || body[end] != '}'); ++end) {
    const char c = body[end];
    if (valueEnd == 0 && (c == quote || (quote == 0 && (c == '\'' || c == '"')))) {
      quote = quote == 0 ? c : '\0';
    }
    if (quote != 0) {
      continue;
    }
    depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    if (valueEnd == 0 && depth == 0 && (c == ':' || (c == '!' && !body.substr(end).starts_with("!=")))) {
      valueEnd = end;
    }
  }
  if (body.front() != '{' || end == body.size()) {
    source_.failAt(body.data(), "this brace of an f-string has no partner");
  }
  valueEnd = valueEnd == 0 ? end : valueEnd;
  ExpressionParser inner(source_, body.substr(1, valueEnd - 1), true, nesting_ + 1);
  Syntax value = inner.parseList();
  const bool showsItself = inner.accept("=");
  const std::string label(body.substr(1, valueEnd - 1));
  if (inner.peek().kind != Token::Kind::End) {
    inner.failHere("the end of the field");
  }

  std::string_view tail = body.substr(valueEnd, end - valueEnd);
  const std::string conversion(tail.starts_with('!') ? tail.substr(1, 1) : "");
  tail.remove_prefix(std::min(tail.size(), 2 * conversion.size() + 1));
  Syntax spec{.kind = Kind::Format};
  enterNesting();
  addFormatParts(tail, isRaw, spec.children);
  leaveNesting();
  const char* start = body.data();
  body.remove_prefix(end + 1);
  const bool showsRepr = showsItself && conversion.empty() && spec.children.empty();
  Syntax field = make(Kind::FormatField, start, showsRepr ? "r" : conversion, std::move(value), std::move(spec));
  if (!showsItself) {
    return field;
  }
  return make(Kind::FormatField, start, "",
              make(Kind::Format, start, "", textConstant(label, Text::Kind::Str, {}), std::move(field)),
              Syntax{.kind = Kind::Format});
}

} // namespace millrace
