#include "engine/listings/source_patcher.h"

#include "engine/function/term_code.h"
#include "engine/listings/written_constants.h"
#include "engine/script/syntax.h"

namespace millrace {

namespace {

using SyntaxKind = Syntax::Kind;

struct CodeEdit {
  bool operator==(const CodeEdit&) const = default;

  /// Empty leaves the expression as it is.
  std::string code;
  std::size_t argumentCount = 0;
  /// For the holes after those of the arguments.
  std::vector<std::string> literals;
};

/// Every failure here is Unimplemented.
class SourcePatcher {
public:
  SourcePatcher(const std::string& name, const std::string& text) : source_(name, text) {}

  void addCall(const Term& call, const Term& batched) {
    const CodeEdit edit = batched.is(Term::Kind::Call) ? CodeEdit() : editFor(batched, call.operands.size());
    require(call.is(Term::Kind::Call) && batched.function == call.function && (edit.code.empty() || isHere(call.site)));
    // An expression in a loop or a helper makes several calls, which must all change alike.
    require(call.site.file == nullptr || calls_.try_emplace(call.site, edit).first->second == edit);
    ++callsAt_[call.site];
  }

  void addConversion(const Term& result, const Term& conversion, const Term* batched) {
    require(isHere(result.site) && callsAt_[result.site] == 1 && conversion.operands.front().get() == batched);
    conversions_[result.site] = editFor(conversion, 1);
  }

  std::string patched() {
    Syntax whole = source_.root;
    whole.span = {nullptr, 0, source_.source.text().size()};
    std::string text = withChildren(whole);
    require(applied_ == conversions_.size() + static_cast<std::size_t>(std::ranges::count_if(
                                                  calls_, [](const auto& call) { return !call.second.code.empty(); })));
    return text;
  }

  static void require(bool condition) {
    if (!condition) {
      unsupported("the function's text cannot be patched");
    }
  }

private:
  bool isHere(const SourceSpan& site) const { return site.file != nullptr && *site.file == *source_.source.name(); }

  static CodeEdit editFor(const Term& code, std::size_t argumentCount) {
    CodeEdit edit{codeOf(code), argumentCount};
    for (const TermPtr& extra : std::span(code.operands).subspan(std::min(argumentCount, code.operands.size()))) {
      require(!extra->varies);
      edit.literals.push_back(phraseOfConstant(*extra).text);
    }
    return edit;
  }

  static bool isOperation(const Syntax& node) {
    return node.is(SyntaxKind::Unary) || node.is(SyntaxKind::Binary) || node.is(SyntaxKind::Comparison) ||
           node.is(SyntaxKind::Conditional) || node.is(SyntaxKind::NamedValue);
  }

  static Phrase apply(const CodeEdit& edit, const std::vector<Phrase>& arguments,
                      const std::function<bool(std::size_t)>& isCheap) {
    const std::vector<std::size_t> holes = holesIn(edit.code);
    return fillHoles(edit.code, [&](std::size_t hole) {
      require(hole >= arguments.size() || std::ranges::count(holes, hole) == 1 || isCheap(hole));
      return hole < arguments.size() ? arguments[hole] : Phrase{edit.literals[hole - arguments.size()]};
    });
  }

  Phrase rewritten(const Syntax& node) {
    const bool isSite = !node.is(SyntaxKind::Expression) && !node.is(SyntaxKind::Block);
    const auto call = isSite ? calls_.find(node.span) : calls_.end();
    Phrase phrase{.isLoose = isOperation(node)};
    if (call != calls_.end() && !call->second.code.empty()) {
      const std::vector<const Syntax*> arguments = argumentsOf(node, call->second.argumentCount);
      require(arguments.size() == call->second.argumentCount);
      std::vector<Phrase> phrases;
      for (const Syntax* argument : arguments) {
        phrases.push_back(rewritten(*argument));
      }
      phrase = apply(call->second, phrases, [&](std::size_t hole) { return arguments[hole]->is(SyntaxKind::Name); });
      ++applied_;
    } else {
      phrase.text = withChildren(node);
    }
    if (const auto conversion = isSite ? conversions_.find(node.span) : conversions_.end();
        conversion != conversions_.end()) {
      phrase = apply(conversion->second, {phrase}, [](std::size_t) { return false; });
      ++applied_;
    }
    return phrase.isLoose && !isOperation(node) ? Phrase{"(" + phrase.text + ")"} : phrase;
  }

  bool holdsEdit(const Syntax& node) const {
    const auto isInside = [&](const auto& edit) {
      return !edit.second.code.empty() && node.span.begin <= edit.first.begin && edit.first.end <= node.span.end;
    };
    return std::ranges::any_of(calls_, isInside) || std::ranges::any_of(conversions_, isInside);
  }

  /// Nodes that only group others have no span of their own.
  void collectEdited(const Syntax& node, std::map<std::size_t, const Syntax*>& found) const {
    for (const Syntax& child : node.children) {
      if (holdsEdit(child) && (calls_.contains(child.span) || conversions_.contains(child.span)) &&
          !child.is(SyntaxKind::Expression) && !child.is(SyntaxKind::Block)) {
        found[child.span.begin] = &child;
      } else {
        collectEdited(child, found);
      }
    }
  }

  std::string withChildren(const Syntax& node) {
    std::map<std::size_t, const Syntax*> edited;
    collectEdited(node, edited);
    std::string text;
    std::size_t at = node.span.begin;
    for (const auto& [begin, child] : edited) {
      require(begin >= at && child->span.end <= node.span.end);
      text += source_.source.textOf({nullptr, std::exchange(at, child->span.end), begin});
      text += rewritten(*child).text;
    }
    return text += source_.source.textOf({nullptr, at, node.span.end});
  }

  ParsedSource source_;
  std::map<SourceSpan, CodeEdit> calls_;
  std::map<SourceSpan, CodeEdit> conversions_;
  std::map<SourceSpan, int> callsAt_;
  std::size_t applied_ = 0;
};

} // namespace

std::optional<std::string> patchedSource(const std::string& sourceName, const std::string& source,
                                         const Listing& listing, const Vectorized& vectorized) {
  if (listing.dependsOnShapes || vectorized.perElement) {
    return std::nullopt;
  }
  try {
    SourcePatcher patcher(sourceName, source);
    std::map<const Term*, const Term*> counterparts;
    for (const auto& [call, batched] : vectorized.counterparts) {
      patcher.addCall(*call, *batched);
      counterparts[call.get()] = batched.get();
    }
    const std::vector<TermPtr> terms = termsOf(listing);
    for (const auto& [result, conversion] : vectorized.conversions) {
      const auto uses = [&](const TermPtr& term) { return std::ranges::count(term->operands, result) > 0; };
      SourcePatcher::require(std::ranges::count_if(terms, uses) == (listing.result == result ? 0 : 1));
      patcher.addConversion(*result, *conversion, counterparts[result.get()]);
    }
    return patcher.patched();
  } catch (const Error&) {
    return std::nullopt;
  }
}

} // namespace millrace
