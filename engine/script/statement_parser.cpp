#include "engine/script/expression_parser.h"

namespace millrace {

namespace {

class StatementParser : public ExpressionParser {
public:
  explicit StatementParser(const SourceText& text) : ExpressionParser(text, text.text(), false) {}

  Syntax parseStatementsUntil(Token::Kind end) {
    const char* start = here();
    std::vector<Syntax> statements;
    while (!accept(end)) {
      parseLine(statements);
    }
    return makeFrom(Kind::Block, start, "", std::move(statements));
  }

private:
  void parseLine(std::vector<Syntax>& statements) {
    const char* start = here();
    accept("async");
    if (sees("@") || sees("def") || sees("class")) {
      statements.push_back(parseDefinition(start));
    } else if (accept("if")) {
      statements.push_back(parseIf(start));
    } else if (accept("while")) {
      statements.push_back(parseWhile(start));
    } else if (accept("for")) {
      statements.push_back(parseFor(start));
    } else if (accept("with")) {
      statements.push_back(parseWith(start));
    } else if (accept("try")) {
      statements.push_back(parseTry(start));
    } else {
      do {
        statements.push_back(parseSimple());
      } while (accept(";") && peek().kind != Token::Kind::Newline);
      if (!accept(Token::Kind::Newline)) {
        failHere("the end of the statement");
      }
    }
  }

  Syntax parseSuite() {
    expect(":");
    enterNesting();
    Syntax block{.kind = Kind::Block};
    if (!accept(Token::Kind::Newline)) {
      parseLine(block.children);
    } else if (accept(Token::Kind::Indent)) {
      block = parseStatementsUntil(Token::Kind::Dedent);
    } else {
      failHere("an indented block");
    }
    leaveNesting();
    return block;
  }

  Syntax parseOptionalSuite(std::string_view keyword) {
    return accept(keyword) ? parseSuite() : Syntax{.kind = Kind::Block};
  }

  Syntax parseIf(const char* start) {
    Syntax condition = parseExpression();
    Syntax body = parseSuite();
    const char* next = here();
    enterNesting();
    Syntax otherwise = accept("elif") ? make(Kind::Block, next, "", parseIf(next)) : parseOptionalSuite("else");
    leaveNesting();
    return make(Kind::If, start, "", std::move(condition), std::move(body), std::move(otherwise));
  }

  Syntax parseWhile(const char* start) {
    Syntax condition = parseExpression();
    Syntax body = parseSuite();
    return make(Kind::While, start, "", std::move(condition), std::move(body), parseOptionalSuite("else"));
  }

  Syntax parseFor(const char* start) {
    Syntax target = parseTargets();
    expect("in");
    Syntax items = parseList();
    Syntax body = parseSuite();
    return make(Kind::For, start, "", std::move(target), std::move(items), std::move(body), parseOptionalSuite("else"));
  }

  Syntax parseWith(const char* start) {
    std::vector<Syntax> parts(1);
    do {
      const char* at = here();
      Syntax manager = parseExpression();
      parts.push_back(accept("as") ? make(Kind::Assign, at, "", std::move(manager), parseExpression())
                                   : make(Kind::Expression, at, "", std::move(manager)));
    } while (accept(","));
    parts[0] = parseSuite();
    return makeFrom(Kind::With, start, "", std::move(parts));
  }

  Syntax parseTry(const char* start) {
    std::vector<Syntax> parts(3);
    parts[0] = parseSuite();
    for (const char* at = here(); accept("except"); at = here()) {
      Syntax type = sees(":") ? Syntax() : parseExpression();
      Syntax name = accept("as") ? parseExpression() : Syntax();
      parts.push_back(make(Kind::Handler, at, "", std::move(name), parseSuite(), std::move(type)));
    }
    parts[1] = parseOptionalSuite("else");
    parts[2] = parseOptionalSuite("finally");
    return makeFrom(Kind::Try, start, "", std::move(parts));
  }

  Syntax parseDefinition(const char* start) {
    Syntax decorators{.kind = Kind::Tuple};
    while (accept("@")) {
      decorators.children.push_back(parseExpression());
      if (!accept(Token::Kind::Newline)) {
        failHere("the end of the decorator");
      }
    }
    const bool isClass = accept("class");
    if (!isClass) {
      expect("def");
    }
    const char* nameStart = here();
    const std::string name = expectName();
    Syntax header{.kind = Kind::Tuple};
    if (isClass && accept("(")) {
      header.children = parseArguments();
    }
    if (!isClass) {
      expect("(");
      header = parseParameters(")");
    }
    Syntax annotation = accept("->") ? parseExpression() : Syntax();
    Syntax definition = make(isClass ? Kind::Class : Kind::Function, start, name, std::move(header), parseSuite(),
                             std::move(decorators), std::move(annotation));
    definition.constant = static_cast<std::int64_t>(source().offsetOf(nameStart));
    return definition;
  }

  Syntax parseSimple() {
    const char* start = here();
    const std::string word(peek().text);
    if (accept("pass") || accept("break") || accept("continue")) {
      return make(word == "pass" ? Kind::Pass : word == "break" ? Kind::Break : Kind::Continue, start, "");
    }
    if (accept("return") || accept("raise")) {
      Syntax value = startsExpression() ? parseList() : Syntax();
      if (word == "raise" && accept("from")) {
        parseExpression();
      }
      return make(word == "return" ? Kind::Return : Kind::Raise, start, "", std::move(value));
    }
    if (accept("assert")) {
      Syntax condition = parseExpression();
      return make(Kind::Assert, start, "", std::move(condition), accept(",") ? parseExpression() : Syntax());
    }
    if (accept("global") || accept("nonlocal")) {
      std::vector<Syntax> names;
      do {
        const char* at = here();
        names.push_back(make(Kind::Name, at, expectName()));
      } while (accept(","));
      return makeFrom(Kind::Global, start, word, std::move(names));
    }
    if (accept("del")) {
      return make(Kind::Delete, start, "", parseList());
    }
    return sees("import") || sees("from") ? parseImport(start) : parseAssignment(start);
  }

  std::string parseDottedName() {
    std::string name;
    while (accept(".") || accept("...")) {
      name += '.';
    }
    if (name.empty() || !sees("import")) {
      name += expectName();
    }
    while (accept(".")) {
      name += "." + expectName();
    }
    return name;
  }

  Syntax parseImport(const char* start) {
    const std::string package = accept("from") ? parseDottedName() + "." : "";
    expect("import");
    const bool bracketed = accept("(");
    std::vector<Syntax> aliases;
    do {
      const char* at = here();
      std::string path = accept("*") ? "*" : parseDottedName();
      const bool renamed = accept("as");
      path = renamed ? path : path.substr(0, path.find('.'));
      aliases.push_back(make(Kind::Alias, at, renamed ? expectName() : path));
      aliases.back().constant = package + path;
    } while (accept(",") && !sees(")"));
    if (bracketed) {
      expect(")");
    }
    return makeFrom(Kind::Import, start, "", std::move(aliases));
  }

  Syntax parseAssignment(const char* start) {
    Syntax first = parseList();
    if (accept(":")) {
      Syntax annotation = parseExpression();
      return make(Kind::Annotated, start, "", accept("=") ? parseList() : Syntax(), std::move(first),
                  std::move(annotation));
    }
    if (const std::string_view text = peek().text;
        peek().kind == Token::Kind::Operator && text.size() > 1 && text.ends_with('=')) {
      expect(text);
      return make(Kind::AugAssign, start, std::string(text.substr(0, text.size() - 1)), parseList(), std::move(first));
    }
    std::vector<Syntax> parts;
    parts.push_back(std::move(first));
    while (accept("=")) {
      parts.push_back(parseList());
    }
    std::rotate(parts.begin(), parts.end() - 1, parts.end());
    const Kind kind = parts.size() == 1 ? Kind::Expression : Kind::Assign;
    return makeFrom(kind, start, "", std::move(parts));
  }
};

} // namespace

ParsedSource::ParsedSource(std::string_view name, std::string_view text)
    : source(name, text), root(StatementParser(source).parseStatementsUntil(Token::Kind::End)) {}

} // namespace millrace
