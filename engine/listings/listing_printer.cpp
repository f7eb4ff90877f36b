#include "engine/listings/listing_printer.h"

#include "engine/core/text.h"
#include "engine/function/term_code.h"
#include "engine/listings/listing_facts.h"

namespace millrace {

namespace {

/// A comma after which a line may break. No literal holds this byte.
constexpr std::string_view breakableComma = ",\x01";
constexpr std::size_t lineWidth = 100;

/// Each line ends at the outermost comma that fits in it.
std::string wrapped(const std::string& statement) {
  std::string text = "    " + statement;
  for (std::size_t lineStart = 0; text.size() - lineStart > lineWidth;) {
    std::size_t chosen = text.find(breakableComma.back(), lineStart);
    int depth = 0;
    int leastDepth = std::numeric_limits<int>::max();
    for (std::size_t at = lineStart; at < lineStart + lineWidth; ++at) {
      depth += static_cast<int>(std::ranges::count("([{", text[at]) - std::ranges::count(")]}", text[at]));
      if (text[at] == breakableComma.back() && depth <= leastDepth) {
        chosen = at;
        leastDepth = depth;
      }
    }
    if (chosen == std::string::npos) {
      break;
    }
    text.replace(chosen, 1, "\n        ");
    lineStart = chosen + 1;
  }
  return replacedAll(text, breakableComma, ", ");
}

bool isFreeForVariable(const std::string& name) {
  static const std::set<std::string_view> keywords = {
      "and",  "as",    "assert", "async",    "await", "break", "class", "continue", "def",    "del",
      "elif", "else",  "except", "finally",  "float", "for",   "from",  "global",   "if",     "import",
      "in",   "is",    "lambda", "nonlocal", "not",   "or",    "pass",  "raise",    "return", "tf",
      "try",  "while", "with",   "yield",    "None",  "True",  "False"};
  return isIdentifier(name) && !keywords.contains(name);
}

class ListingPrinter {
public:
  explicit ListingPrinter(const Listing& listing) : listing_(listing), terms_(termsOf(listing)) { chooseStatements(); }

  std::string print(const std::string& functionName) {
    std::vector<std::string> parameters;
    for (const TermPtr& parameter : listing_.parameters) {
      parameters.push_back(declare(*parameter, 0));
    }
    std::string text =
        fmt::format("def {}({}):\n",
                    isFreeForVariable(functionName) && !globals_.contains(functionName) ? functionName : "transform",
                    joined(parameters));
    for (std::size_t line = 1; line <= statements_.size(); ++line) {
      const Term& term = *statements_[line - 1];
      const std::string value = compose(term).text;
      text += wrapped(isCheck(term) ? value : declare(term, line) + " = " + value) + "\n";
    }
    std::string result = phraseOf(*listing_.result).text;
    if (listing_.result->is(Term::Kind::Tuple) && listing_.result->operands.size() > 1 &&
        result.size() + 12 < lineWidth) {
      result = result.substr(1, result.size() - 2);
    }
    return text + wrapped("return " + result);
  }

private:
  bool isCheck(const Term& term) const { return std::ranges::count(listing_.checks, &term, &TermPtr::get) > 0; }

  /// Lists and items are written out wherever they are used, so a use of one is a use of what is in it.
  void forEachUse(const Term& term, const std::function<void(const Term&)>& use) const {
    const auto visit = [&](const Term& operand) {
      use(operand);
      if (operand.kind < Term::Kind::Call) {
        forEachUse(operand, use);
      }
    };
    if (term.is(Term::Kind::Code)) {
      for (const std::size_t hole : holesIn(term.code)) {
        visit(*term.operands[hole]);
      }
    } else {
      for (const TermPtr& operand : term.operands) {
        visit(*operand);
      }
    }
  }

  void chooseStatements() {
    // A name that a loop gives to many values is not worth a line for each.
    constexpr int mostNamesakes = 8;
    std::map<const Term*, int> uses;
    std::map<std::string, int> namesakes;
    const auto count = [&](const Term& used) { ++uses[&used]; };
    forEachUse({.operands = {listing_.result}}, count);
    for (const TermPtr& term : terms_) {
      if (term->kind >= Term::Kind::Call) {
        forEachUse(*term, count);
        ++namesakes[term->name];
      } else if (term->is(Term::Kind::Constant) && !term->name.empty()) {
        std::string words = term->name;
        std::ranges::replace_if(words, [](char c) { return !isIdentifier(std::string("a") + c); }, ' ');
        for (const std::string_view word : splitText(words, ' ')) {
          globals_.emplace(word);
        }
      }
    }
    for (const TermPtr& term : terms_) {
      if (term->isInBranch && term->is(Term::Kind::Call) && term->varies && !term->function->batch &&
          uses[term.get()] > 1) {
        unsupported("uses one {} twice under a condition", term->function->names.front());
      }
      if (term->kind >= Term::Kind::Call && !term->isInBranch &&
          (isCheck(*term) || uses[term.get()] > 1 || (!term->name.empty() && namesakes[term->name] <= mostNamesakes))) {
        statements_.push_back(term.get());
      }
    }
    for (std::size_t line = 1; line <= statements_.size(); ++line) {
      noteUses(*statements_[line - 1], line);
    }
    noteUses({.operands = {listing_.result}}, statements_.size() + 1);
  }

  void noteUses(const Term& term, std::size_t line) {
    forEachUse(term, [&](const Term& used) {
      lastUse_[&used] = line;
      if (used.kind >= Term::Kind::Call && std::ranges::count(statements_, &used) == 0) {
        noteUses(used, line);
      }
    });
  }

  /// A name is used again once nothing after `line` needs its last value.
  std::string declare(const Term& term, std::size_t line) {
    const std::string wanted = isFreeForVariable(term.name) ? term.name : "value";
    std::string name = wanted;
    const auto isTaken = [&] {
      return globals_.contains(name) || (holders_.contains(name) && (line == 0 || lastUse_[holders_[name]] > line));
    };
    for (int number = 2; isTaken(); ++number) {
      name = fmt::format("{}_{}", wanted, number);
    }
    holders_[name] = &term;
    return variables_[&term] = name;
  }

  Phrase phraseOf(const Term& term) const {
    const auto variable = variables_.find(&term);
    return variable != variables_.end() ? Phrase{variable->second} : compose(term);
  }

  Phrase compose(const Term& term) const {
    using Kind = Term::Kind;
    const NestingGuard guard;
    if (term.is(Kind::Constant)) {
      return phraseOfConstant(term, breakableComma);
    }
    const auto operand = [&](std::size_t index) { return phraseOf(*term.operands[index]); };
    if (!term.isContainer()) {
      const std::string code = term.is(Kind::Item)     ? "_0_[_1_]"
                               : term.is(Kind::Select) ? "tf.cond(_0_, lambda: _1_, lambda: _2_)"
                                                       : codeOf(term);
      return fillHoles(replacedAll(code, ", ", breakableComma), operand);
    }
    std::vector<std::string> items;
    for (std::size_t i = 0; i < term.operands.size(); ++i) {
      if (term.is(Kind::Dict) && i % 2 == 1) {
        items.back() += ": " + operand(i).text;
      } else {
        items.push_back(operand(i).text);
      }
    }
    if (term.is(Kind::Tuple) && !term.keywords.empty()) {
      unsupported("uses a named tuple");
    }
    const auto isSlice = [](const TermPtr& item) { return item->is(Kind::Slice) || item->value.isRecord("slice"); };
    return {term.is(Kind::Slice)   ? sliceCode(items)
            : term.is(Kind::Tuple) ? tupleCode(items, std::ranges::any_of(term.operands, isSlice), breakableComma)
            : term.is(Kind::List)  ? "[" + joined(items, breakableComma) + "]"
                                   : "{" + joined(items, breakableComma) + "}"};
  }

  const Listing& listing_;
  std::vector<TermPtr> terms_;
  std::vector<const Term*> statements_;
  std::set<std::string> globals_;
  std::map<const Term*, std::size_t> lastUse_;
  std::map<const Term*, std::string> variables_;
  std::map<std::string, const Term*> holders_;
};

} // namespace

std::string printListing(const Listing& listing, const std::string& functionName) {
  if (!listing.refusal.empty()) {
    unsupported("it {}", listing.refusal);
  }
  requireSingleDraws(listing);
  return ListingPrinter(listing).print(functionName);
}

} // namespace millrace
