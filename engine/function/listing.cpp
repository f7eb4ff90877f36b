#include "engine/function/listing.h"

#include "engine/function/batch_call.h"
#include <atomic>

namespace millrace {

namespace {

using TermKind = Term::Kind;

/// The item of a literal structure, or null.
TermPtr literalItem(const TermPtr& container, const Value& key) {
  if (container->is(TermKind::Constant)) {
    const auto* dict = container->value.as<Dict>();
    return constantTerm(dict != nullptr ? dict->at(key) : container->value.items().at(key.toInteger()));
  }
  if (container->is(TermKind::Dict)) {
    for (std::size_t i = 0; i < container->operands.size(); i += 2) {
      if (container->operands[i]->value.repr() == key.repr()) {
        return container->operands[i + 1];
      }
    }
  }
  return container->is(TermKind::List) || container->is(TermKind::Tuple) ? container->operands.at(key.toInteger())
                                                                         : nullptr;
}

/// A structure of constants as one term for each.
TermPtr opened(const TermPtr& term) {
  if (!term->is(TermKind::Constant)) {
    return term;
  }
  Term container{.value = term->value};
  if (const auto* dict = term->value.as<Dict>()) {
    container.kind = TermKind::Dict;
    for (const auto& [key, item] : dict->items()) {
      container.operands.insert(container.operands.end(), {constantTerm(key), constantTerm(item)});
    }
  } else if (const auto* sequence = term->value.as<Sequence>();
             sequence != nullptr && sequence->kind <= Sequence::Kind::Tuple) {
    container.kind = sequence->kind == Sequence::Kind::List ? TermKind::List : TermKind::Tuple;
    container.keywords = sequence->fields;
    std::ranges::transform(sequence->items, std::back_inserter(container.operands), constantTerm);
  } else {
    return term;
  }
  return makeTerm(std::move(container));
}

} // namespace

const FunctionDescriptor& layerCall() {
  static const FunctionDescriptor descriptor = {
      .names = {"a Keras layer"}, .parameters = {{"self"}, {"inputs"}}, .batch = [](BatchCall& call) {
        call.dense("inputs");
        return call.with();
      }};
  return descriptor;
}

std::shared_ptr<Term> makeTerm(Term term) {
  static std::atomic<std::uint64_t> made = 0;
  term.order = ++made;
  term.varies = term.varies || std::ranges::any_of(term.operands, &Term::varies);
  return std::make_shared<Term>(std::move(term));
}

TermPtr constantTerm(Value value) {
  const std::optional<LeafSpec> spec = tensorSpecOf(value);
  return makeTerm({.value = std::move(value), .spec = spec});
}

std::optional<LeafSpec> tensorSpecOf(const Value& value) {
  if (const auto* dense = value.as<Symbol>()) {
    return LeafSpec{dense->dtype, dense->shape};
  }
  if (const auto* ragged = value.as<RaggedValue>()) {
    return LeafSpec{ragged->flatValues.dtype(), ragged->shape(), LeafSpec::Kind::Ragged,
                    static_cast<int>(ragged->rowSplits.size()), ragged->splitsType};
  }
  if (const auto* sparse = value.as<SparseValue>()) {
    return LeafSpec{sparse->values.dtype(), sparse->shape, LeafSpec::Kind::Sparse};
  }
  return std::nullopt;
}

Value deepCopy(const Value& value) {
  const NestingGuard guard;
  if (const auto* sequence = value.as<Sequence>()) {
    const auto copy = std::make_shared<Sequence>(*sequence);
    copy->recipe = nullptr;
    std::ranges::transform(copy->items, copy->items.begin(), deepCopy);
    return copy;
  }
  if (const auto* dict = value.as<Dict>()) {
    const auto copy = std::make_shared<Dict>();
    for (const auto& [key, item] : dict->items()) {
      copy->set(deepCopy(key), deepCopy(item));
    }
    return copy;
  }
  return value;
}

std::vector<TermPtr> termsOf(const Listing& listing) {
  std::map<std::uint64_t, TermPtr> found;
  std::vector<TermPtr> pending = listing.checks;
  pending.push_back(listing.result);
  while (!pending.empty()) {
    const TermPtr term = std::move(pending.back());
    pending.pop_back();
    if (term && found.emplace(term->order, term).second) {
      pending.insert(pending.end(), term->operands.begin(), term->operands.end());
    }
  }
  std::vector<TermPtr> terms;
  for (const auto& [order, term] : found) {
    terms.push_back(term);
  }
  return terms;
}

std::int64_t workCountOf(const Listing& listing) { return std::ranges::count_if(termsOf(listing), &Term::isWork); }

TermPtr withLeaves(const TermPtr& term, const std::function<TermPtr(const TermPtr&)>& change) {
  Term container = *opened(term);
  if (!container.isContainer()) {
    return container.is(TermKind::Constant) && container.value.isNone() ? term : change(term);
  }
  std::map<std::string, std::size_t> byKey;
  for (std::size_t i = 0; i < container.operands.size(); ++i) {
    if (!container.is(TermKind::Dict)) {
      container.operands[i] = withLeaves(container.operands[i], change);
    } else if (i % 2 == 0) {
      byKey[container.operands[i]->value.toText()] = i + 1;
    }
  }
  for (const auto& [key, at] : byKey) {
    container.operands[at] = withLeaves(container.operands[at], change);
  }
  return makeTerm(std::move(container));
}

std::vector<TermPtr> leavesOf(const TermPtr& term) {
  std::vector<TermPtr> leaves;
  withLeaves(term, [&](const TermPtr& leaf) { return leaves.emplace_back(leaf); });
  return leaves;
}

TermPtr argumentOf(const Term& call, std::string_view name) {
  const std::size_t positional = call.operands.size() - call.keywords.size();
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (i >= positional ? call.keywords[i - positional] == name
                        : i < call.function->parameters.size() && call.function->parameters[i].name == name) {
      return call.operands[i];
    }
  }
  return nullptr;
}

Listing rewriteTerms(const Listing& listing, const std::function<TermPtr(const Term&, const TermPtr&)>& replace) {
  std::map<const Term*, TermPtr> done;
  for (const TermPtr& term : termsOf(listing)) {
    Term copy = *term;
    for (TermPtr& operand : copy.operands) {
      operand = done.at(operand.get());
    }
    done[term.get()] = replace(*term, copy.operands == term->operands ? term : makeTerm(std::move(copy)));
  }
  Listing result = listing;
  result.result = done.at(listing.result.get());
  for (TermPtr& check : result.checks) {
    check = done.at(check.get());
  }
  return result;
}

Listing composeListings(const Listing& first, const Listing& second) {
  if (!first.refusal.empty() || !second.refusal.empty()) {
    return first.refusal.empty() ? second : first;
  }
  const TermPtr element = opened(first.result);
  const bool isSpread = element->is(TermKind::List) || (element->is(TermKind::Tuple) && element->keywords.empty());
  Listing both = rewriteTerms(second, [&](const Term& original, const TermPtr& term) -> TermPtr {
    if (term->is(TermKind::Parameter)) {
      const auto at = std::ranges::find(second.parameters, &original, &TermPtr::get) - second.parameters.begin();
      return isSpread ? element->operands.at(at) : element;
    }
    const TermPtr item = term->is(TermKind::Item) ? literalItem(term->operands[0], term->operands[1]->value) : nullptr;
    return item ? item : term;
  });
  if (!std::ranges::all_of(leavesOf(element), &Term::varies)) {
    // Between the two functions a Python number becomes a tensor, which the second may rely on.
    return {.refusal = "gives a constant to the next function"};
  }
  both.parameters = first.parameters;
  both.checks.insert(both.checks.begin(), first.checks.begin(), first.checks.end());
  both.dependsOnShapes = true;
  return both;
}

} // namespace millrace
