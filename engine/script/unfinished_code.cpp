#include "engine/script/unfinished_code.h"

#include "engine/script/token.h"
#include <algorithm>
#include <span>

namespace millrace {

namespace {

using TokenRun = std::span<const Token>;

bool isNameToken(const Token& token) { return token.kind == Token::Kind::Name; }
bool opensBracket(const Token& token) { return token.text == "(" || token.text == "[" || token.text == "{"; }
bool closesBracket(const Token& token) { return token.text == ")" || token.text == "]" || token.text == "}"; }
const char* endOfText(std::string_view text) { return text.data() + text.size(); }

std::string_view textOfRun(TokenRun run) {
  return run.empty() ? std::string_view() : std::string_view(run.front().text.data(), endOfText(run.back().text));
}

std::vector<Token> tokensOnOneLine(std::string_view code) {
  std::vector<Token> tokens = tokenizeUnfinished(code);
  std::erase_if(tokens, [](const Token& token) {
    return token.kind == Token::Kind::Comment || token.kind == Token::Kind::Newline;
  });
  return tokens;
}

/// The tokens before the first `text` that is in no bracket opened among them; all if there is none.
TokenRun runBefore(TokenRun run, std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < run.size(); ++i) {
    if (depth == 0 && run[i].text == text) {
      return run.first(i);
    }
    depth += opensBracket(run[i]) ? 1 : closesBracket(run[i]) && depth > 0 ? -1 : 0;
  }
  return run;
}

/// Split at the commas outside brackets. There is always a last item, which may be empty.
std::vector<TokenRun> itemsOfRun(TokenRun run) {
  std::vector<TokenRun> items = {runBefore(run, ",")};
  while (items.back().size() < run.size()) {
    run = run.subspan(items.back().size() + 1);
    items.push_back(runBefore(run, ","));
  }
  return items;
}

std::vector<std::string_view> itemTextsOf(TokenRun run) {
  std::vector<std::string_view> texts;
  for (const TokenRun item : itemsOfRun(run)) {
    if (!item.empty()) {
      texts.push_back(textOfRun(item));
    }
  }
  return texts;
}

/// A line's end continues a statement only in brackets that get closed, so an open one hides no later line.
std::vector<std::vector<Token>> statementsOfUnfinished(std::string_view code) {
  std::vector<Token> kept;
  std::vector<std::size_t> opened;
  std::vector<std::size_t> ends;
  for (const Token& token : tokenizeUnfinished(code)) {
    if (token.kind == Token::Kind::Newline || token.text == ";") {
      ends.push_back(kept.size());
    } else if (token.kind != Token::Kind::Comment) {
      if (opensBracket(token)) {
        opened.push_back(kept.size());
      } else if (closesBracket(token) && !opened.empty()) {
        ends.erase(std::ranges::upper_bound(ends, opened.back()), ends.end());
        opened.pop_back();
      }
      kept.push_back(token);
    }
  }
  ends.push_back(kept.size());
  std::vector<std::vector<Token>> statements;
  for (std::size_t start = 0; const std::size_t end : ends) {
    if (const TokenRun run = TokenRun(kept).subspan(start, end - start); !run.empty()) {
      statements.emplace_back(run.begin(), run.end());
    }
    start = end;
  }
  return statements;
}

class BoundNameFinder {
public:
  explicit BoundNameFinder(std::string_view code) : code_(code) {}

  std::vector<BoundName> find() {
    for (const std::vector<Token>& statement : statementsOfUnfinished(code_)) {
      const std::string_view text = textOfRun(statement);
      firstLine_ = text.substr(0, text.find('\n'));
      isTopLevel_ = text.data() == code_.data() || code_[text.data() - code_.data() - 1] == '\n';
      if (statement[0].text == "def") {
        readDefinition(statement);
      } else if (statement[0].text == "import" || statement[0].text == "from") {
        readImport(statement);
      } else {
        readAssignment(statement);
      }
      readLocals(statement);
    }
    return std::move(names_);
  }

private:
  void readDefinition(TokenRun statement) {
    if (statement.size() < 3 || !isNameToken(statement[1]) || statement[2].text != "(") {
      return;
    }
    const TokenRun parameters = runBefore(statement.subspan(3), ")");
    const TokenRun header = statement.first(std::min(parameters.size() + 4, statement.size())).subspan(1);
    names_.push_back(
        {BoundName::Kind::Function, statement[1].text, isTopLevel_, textOfRun(header), itemTextsOf(parameters)});
    addParameters(parameters, BoundName::Kind::Parameter);
  }

  void readImport(TokenRun statement) {
    const TokenRun from = runBefore(statement, "import");
    TokenRun list = statement.subspan(std::min(from.size() + 1, statement.size()));
    if (!list.empty() && list.front().text == "(") {
      list = runBefore(list.subspan(1), ")");
    }
    const std::string package = from.empty() ? "" : std::string(textOfRun(from.subspan(1))) + '.';
    for (const TokenRun item : itemsOfRun(list)) {
      if (item.empty() || !isNameToken(item.front())) {
        continue;
      }
      const TokenRun path = runBefore(item, "as");
      const bool hasAlias = item.size() == path.size() + 2;
      names_.push_back({.kind = BoundName::Kind::Imported,
                        .name = (hasAlias ? item.back() : item.front()).text,
                        .isTopLevel = isTopLevel_,
                        .source = firstLine_,
                        .importPath = package + std::string(textOfRun(hasAlias ? path : item.first(1)))});
    }
  }

  void readAssignment(TokenRun statement) {
    const TokenRun targets = runBefore(statement, "=");
    if (targets.size() == statement.size()) {
      return;
    }
    for (const TokenRun item : itemsOfRun(targets)) {
      if (item.size() == 1 && isNameToken(item[0])) {
        names_.push_back({BoundName::Kind::Assigned, item[0].text, isTopLevel_, firstLine_});
      }
    }
  }

  void readLocals(TokenRun statement) {
    for (std::size_t i = 0; i < statement.size(); ++i) {
      const bool isLambda = statement[i].text == "lambda";
      if (!isLambda && statement[i].text != "for") {
        continue;
      }
      const TokenRun rest = statement.subspan(i + 1);
      const TokenRun bound = runBefore(rest, isLambda ? ":" : "in");
      // Until the list is ended, its last name is the one being typed.
      if (bound.size() == rest.size()) {
        continue;
      }
      if (isLambda) {
        addParameters(bound, BoundName::Kind::Local);
        continue;
      }
      for (const Token& token : bound) {
        if (isNameToken(token)) {
          names_.push_back({BoundName::Kind::Local, token.text});
        }
      }
    }
  }

  void addParameters(TokenRun list, BoundName::Kind kind) {
    for (const TokenRun item : itemsOfRun(list)) {
      if (const auto name = std::ranges::find_if(item, isNameToken); name != item.end()) {
        names_.push_back({kind, name->text});
      }
    }
  }

  std::string_view code_;
  std::string_view firstLine_;
  bool isTopLevel_ = false;
  std::vector<BoundName> names_;
};

/// The names and dots that reach `end` with no space among them.
TokenRun dottedRunEndingAt(TokenRun run, const char* end) {
  std::size_t start = run.size();
  for (; start > 0 && endOfText(run[start - 1].text) == end; end = run[--start].text.data()) {
    if (!isNameToken(run[start - 1]) && run[start - 1].text != ".") {
      break;
    }
  }
  return run.subspan(start);
}

} // namespace

std::vector<BoundName> boundNamesOf(std::string_view code) { return BoundNameFinder(code).find(); }

std::vector<std::string_view> parametersOfSignature(std::string_view signature) {
  return itemTextsOf(tokensOnOneLine(signature));
}

std::optional<std::string_view> dottedNameAtEnd(std::string_view code) {
  const std::vector<Token> tokens = tokenizeUnfinished(code);
  if (!tokens.empty() && endOfText(tokens.back().text) == endOfText(code)) {
    const Token::Kind last = tokens.back().kind;
    if (last == Token::Kind::OpenString || last == Token::Kind::Comment || last == Token::Kind::Number) {
      return std::nullopt;
    }
  }
  return textOfRun(dottedRunEndingAt(tokens, endOfText(code)));
}

std::optional<UnclosedCall> unclosedCallAtEnd(std::string_view code) {
  const std::vector<Token> tokens = tokensOnOneLine(code);
  std::vector<std::size_t> opened;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (opensBracket(tokens[i])) {
      opened.push_back(i);
    } else if (closesBracket(tokens[i]) && !opened.empty()) {
      opened.pop_back();
    }
  }
  std::erase_if(opened, [&](std::size_t i) { return tokens[i].text != "("; });
  if (opened.empty()) {
    return std::nullopt;
  }
  const TokenRun before = TokenRun(tokens).first(opened.back());
  const TokenRun callee = dottedRunEndingAt(before, tokens[opened.back()].text.data());
  if (before.size() > callee.size() && before[before.size() - callee.size() - 1].text == "def") {
    return std::nullopt;
  }
  const std::vector<TokenRun> arguments = itemsOfRun(TokenRun(tokens).subspan(opened.back() + 1));
  const TokenRun last = arguments.back();
  const bool hasKeyword = last.size() >= 2 && isNameToken(last[0]) && last[1].text == "=";
  return UnclosedCall{textOfRun(callee), arguments.size() - 1, hasKeyword ? last[0].text : std::string_view()};
}

std::optional<std::string_view> plainStringIn(std::string_view code) {
  const std::vector<Token> tokens = tokensOnOneLine(code);
  if (tokens.size() != 1 || tokens[0].kind != Token::Kind::String || tokens[0].text.find_first_of("\"'") != 0) {
    return std::nullopt;
  }
  const std::string_view text = tokens[0].text;
  const std::size_t quotes = text.size() >= 6 && text[1] == text[0] ? 3 : 1;
  return text.substr(quotes, text.size() - 2 * quotes);
}

} // namespace millrace
