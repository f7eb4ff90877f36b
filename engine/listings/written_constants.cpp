#include "engine/listings/written_constants.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

class ConstantNamer {
public:
  ConstantNamer(const std::string& name, const std::string& text) : source_(name, text) {
    index(source_.root, nullptr);
  }

  TermPtr named(const TermPtr& term) const {
    const bool isHere = term->site.file != nullptr && *term->site.file == *source_.source.name();
    const auto site = sites_.find({term->site.begin, term->site.end});
    if (!term->is(Term::Kind::Call) || !isHere || site == sites_.end()) {
      return term;
    }
    const auto [node, function] = site->second;
    const std::vector<const Syntax*> arguments = term->function == &layerCall() && node->children.size() == 2
                                                     ? std::vector{&(*node)[0], &(*node)[1]}
                                                     : argumentsOf(*node, term->operands.size());
    Term call = *term;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      call.operands[i] =
          namedOperand(call.operands[i], *arguments[i], *function,
                       node->is(Syntax::Kind::Subscript) && i == 1 ? indexSpanOf(*node) : arguments[i]->span);
    }
    return call.operands == term->operands ? term : makeTerm(std::move(call));
  }

private:
  void index(const Syntax& node, const Syntax* function) {
    if (function != nullptr && !node.is(Syntax::Kind::Expression) && !node.is(Syntax::Kind::Block)) {
      sites_.try_emplace({node.span.begin, node.span.end}, &node, function);
    }
    // Names in a nested function or a comprehension may mean nothing outside it.
    if (!node.is(Syntax::Kind::Comprehension) && (function == nullptr || !node.is(Syntax::Kind::Function))) {
      for (const Syntax& child : node.children) {
        index(child, node.is(Syntax::Kind::Function) ? &node : function);
      }
    }
  }

  SourceSpan indexSpanOf(const Syntax& subscript) const {
    return {nullptr, source_.source.text().find('[', subscript[0].span.end) + 1, subscript.span.end - 1};
  }

  /// With the function's own variables replaced by what they were assigned. Nothing if that cannot be done.
  std::optional<std::string> wordsOf(const Syntax& node, const Syntax& function, SourceSpan span) const {
    const NestingGuard guard;
    const std::vector<const Syntax*> outer = freeNames(function);
    std::string text;
    for (const Syntax* name : freeNames(node)) {
      if (std::ranges::count(outer, name) > 0 || name->text == "self") {
        continue;
      }
      const std::vector<const Syntax*> targets = assignmentTargets(function[1]);
      const auto assignment = std::ranges::find_if(function[1].children, [&](const Syntax& statement) {
        return statement.is(Syntax::Kind::Assign) && statement[1].is(Syntax::Kind::Name) &&
               statement[1].text == name->text && statement.span.end < name->span.begin;
      });
      const bool isSole = assignment != function[1].children.end() &&
                          std::ranges::count(targets, name->text, &Syntax::text) == 1 && name->span.begin >= span.begin;
      const auto value = isSole ? wordsOf((*assignment)[0], function, (*assignment)[0].span) : std::nullopt;
      if (!value) {
        return std::nullopt;
      }
      text += source_.source.textOf({nullptr, std::exchange(span.begin, name->span.end), name->span.begin});
      text += (*assignment)[0].kind < Syntax::Kind::Unary ? *value : "(" + *value + ")";
    }
    return text += source_.source.textOf(span);
  }

  TermPtr namedOperand(const TermPtr& operand, const Syntax& node, const Syntax& function,
                       const SourceSpan& span) const {
    Term term = *operand;
    if (term.varies && term.isContainer() && term.operands.size() == node.children.size() &&
        (node.is(Syntax::Kind::List) || node.is(Syntax::Kind::Tuple) || node.is(Syntax::Kind::Slice))) {
      for (std::size_t i = 0; i < term.operands.size(); ++i) {
        term.operands[i] = namedOperand(term.operands[i], node[i], function, node[i].span);
      }
      return makeTerm(std::move(term));
    }
    const bool usesNames = std::ranges::any_of(freeNames(node), [](const Syntax* name) { return name->text != "tf"; });
    const auto words =
        usesNames && !term.varies && !term.is(Term::Kind::Call) ? wordsOf(node, function, span) : std::nullopt;
    return !words || words->find('\n') != std::string::npos
               ? operand
               : makeTerm({.value = term.value, .spec = term.spec, .name = std::string(trimmed(*words))});
  }

  ParsedSource source_;
  /// By its span, each expression with its function.
  std::map<std::pair<std::size_t, std::size_t>, std::pair<const Syntax*, const Syntax*>> sites_;
};

} // namespace

std::vector<const Syntax*> argumentsOf(const Syntax& node, std::size_t count) {
  using Kind = Syntax::Kind;
  std::vector<const Syntax*> arguments;
  for (const Syntax& child : node.children) {
    if (child.is(Kind::Starred)) {
      return {};
    }
    const bool isWrapped = child.is(Kind::Keyword) || (node.is(Kind::Comparison) && !arguments.empty());
    arguments.push_back(isWrapped ? &child[0] : &child);
  }
  if (node.is(Kind::Call) && arguments.size() == count && node[0].is(Kind::Attribute)) {
    arguments.front() = &node[0][0];
  } else if (node.is(Kind::Call)) {
    arguments.erase(arguments.begin());
  }
  return arguments.size() == count ? arguments : std::vector<const Syntax*>();
}

Listing withWrittenConstants(const Listing& listing, const std::string& sourceName, const std::string& source) {
  if (!listing.refusal.empty()) {
    return listing;
  }
  const ConstantNamer namer(sourceName, source);
  return rewriteTerms(listing, [&](const Term& /*original*/, const TermPtr& term) { return namer.named(term); });
}

} // namespace millrace
