#include "engine/audit/draw_flow.h"

#include "engine/listings/listing_facts.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

constexpr std::string_view randomMoves = "random_flip_left_right random_flip_up_down random_crop";
constexpr std::string_view fixedMoves =
    "flip_left_right flip_up_down reverse rot90 transpose roll crop_to_bounding_box "
    "slice __getitem__ ImageProjectiveTransformV3";

/// Equal for terms that are spelt alike from the same values.
std::string spellingOf(const TermPtr& term) {
  if (!term->varies) {
    return term->value.repr();
  }
  const bool isNewDraw = isDraw(*term) && seededDrawsIn({.result = term}) == 0;
  if (term->is(Term::Kind::Parameter) || isNewDraw) {
    return fmt::format("#{}", term->order);
  }
  std::string text = term->function != nullptr ? term->function->names.front() : "";
  for (const TermPtr& operand : term->operands) {
    text += " " + std::to_string(std::hash<std::string>()(spellingOf(operand)));
  }
  return text;
}

bool isCallAmong(const Term& term, std::string_view names) {
  return term.is(Term::Kind::Call) && isAmong(shortNameOf(term), names);
}

bool hasPixels(const Term& term) { return !term.spec || term.spec->shape.rank() >= 2 || term.spec->shape.rank() < 0; }

} // namespace

std::vector<TermPtr> ancestryOf(const TermPtr& term) { return termsOf({.result = term}); }

std::string_view shortNameOf(const Term& call) {
  std::string_view name = call.function->names.front();
  name.remove_prefix(name.rfind('.') + 1);
  constexpr std::string_view stateless = "stateless_";
  return name.starts_with(stateless) ? name.substr(stateless.size()) : name;
}

bool isAnyDraw(const Term& term) {
  return isDraw(term) || (term.is(Term::Kind::Call) && term.varies &&
                          term.function->names.front().find(".stateless_") != std::string::npos);
}

std::vector<TermPtr> resultTermsOf(const Dataset& map) {
  const Listing* listing =
      isOp(map, ops::map) && map.has("map_func") ? map.function("map_func").listing.get() : nullptr;
  std::vector<TermPtr> leaves =
      listing != nullptr && listing->result ? leavesOf(listing->result) : std::vector<TermPtr>();
  return leaves.size() == map.spec().leaves.size() ? leaves : std::vector<TermPtr>();
}

std::set<std::string> movingDrawsOf(const TermPtr& term) {
  std::set<std::string> draws;
  const auto addDrawsBehind = [&](const TermPtr& control) {
    // The size of a picture that was cropped at random is no draw.
    for (std::vector pending = {control}; !pending.empty();) {
      const TermPtr next = pending.back();
      pending.pop_back();
      if (isAnyDraw(*next)) {
        draws.insert(spellingOf(next));
      } else if (!isCallAmong(*next, "shape") && pending.size() < 1000) {
        pending.insert(pending.end(), next->operands.begin(), next->operands.end());
      }
    }
  };
  for (const TermPtr& step : ancestryOf(term)) {
    if (isCallAmong(*step, randomMoves)) {
      const TermPtr seed = argumentOf(*step, "seed");
      const bool isSeeded = seed && (seed->varies || !seed->value.isNone());
      draws.insert(isSeeded ? fmt::format("{} {}", shortNameOf(*step), spellingOf(seed)) : std::to_string(step->order));
    } else if (isCallAmong(*step, fixedMoves) && hasPixels(*step)) {
      std::ranges::for_each(std::span(step->operands).subspan(1), addDrawsBehind);
    } else if ((step->is(Term::Kind::Select) || isCallAmong(*step, "where")) && step->operands.size() == 3 &&
               (isCallAmong(*step->operands[1], fixedMoves) || isCallAmong(*step->operands[2], fixedMoves))) {
      addDrawsBehind(step->operands[0]);
    }
  }
  return draws;
}

std::set<const Term*> picturesBehind(const TermPtr& term) {
  std::set<const Term*> pictures;
  for (const TermPtr& step : ancestryOf(term)) {
    const bool isGiven =
        (step->is(Term::Kind::Parameter) || step->is(Term::Kind::Item)) && step->spec && hasPixels(*step);
    if (isGiven || (step->is(Term::Kind::Call) && shortNameOf(*step).starts_with("decode_"))) {
      pictures.insert(step.get());
    }
  }
  return pictures;
}

} // namespace millrace
