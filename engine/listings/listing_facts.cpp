#include "engine/listings/listing_facts.h"

#include "engine/function/term_code.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

bool hasKnownShape(const TermPtr& term) {
  return term->isContainer() ? std::ranges::all_of(term->operands, hasKnownShape)
                             : !term->varies || (term->spec && term->spec->shape.isFullyKnown());
}

bool isWholeSlice(const Value& index) {
  return index.isRecord("slice") && std::ranges::all_of(index.items(), &Value::isNone);
}

int rankOfTerm(const Term& term) { return term.spec ? term.spec->shape.rank() : -1; }

bool spares(const Term& axes, int rank) {
  if (axes.varies || axes.value.isNone() || rank < 1) {
    return false;
  }
  return std::ranges::none_of(toOperand(axes.value, DType::Int64).constant()->integers(),
                              [&](std::int64_t axis) { return axis == 0 || axis <= -rank; });
}

bool isRowWiseCall(const Term& call) {
  const FunctionDescriptor& function = *call.function;
  const std::string& name = function.names.front();
  if (&function == &layerCall()) {
    return true;
  }
  if (function.isElementWise) {
    // A constant with a value for each row would tie it to its place.
    return std::ranges::all_of(call.operands, [&](const TermPtr& operand) {
      const int rank = operand->spec ? rankOfTerm(*operand) : operand->value.as<Sequence>() != nullptr ? 1 : 0;
      return operand->varies || rank == 0 || rank < rankOfTerm(call);
    });
  }
  if (name == "Tensor.__getitem__") {
    const Term& index = *argumentOf(call, "index");
    if (call.operands[0]->is(Term::Kind::Call) && call.operands[0]->function->names.front() == "tf.shape") {
      return true;
    }
    if (index.varies || index.value.typeName() != "tuple" || index.value.items().empty()) {
      return false;
    }
    const std::vector<Value> items = index.value.items();
    const auto axesPicked = std::ranges::count_if(items, [](const Value& item) { return !item.isNone(); }) - 1;
    return isWholeSlice(items[0]) || (items[0].isRecord("ellipsis") && axesPicked < rankOfTerm(*call.operands[0]));
  }
  if (name == "tf.reshape") {
    const std::vector<TermPtr> dims = leavesOf(argumentOf(call, "shape"));
    return !dims.empty() && (dims[0]->varies || (dims[0]->value.isNumber() && dims[0]->value.toInteger() == -1));
  }
  if (name == "tf.gather" || name == "tf.nn.embedding_lookup") {
    return !call.operands[0]->varies;
  }
  if (const TermPtr axes = argumentOf(call, "axis")) {
    return spares(*axes, std::max(rankOfTerm(call), rankOfTerm(*call.operands[0])));
  }
  if (name.starts_with("tf.image.")) {
    return rankOfTerm(*call.operands[0]) == 4;
  }
  return name == "tf.shape" || name == "tf.one_hot" || name == "tf.ensure_shape" || name.starts_with("tf.io.") ||
         name.starts_with("tf.debugging.") || name == "RaggedTensor.to_tensor" || name == "tf.sparse.to_dense" ||
         name == "tf.strings.split" || isDraw(call);
}

} // namespace

bool isDraw(const Term& term) {
  return term.is(Term::Kind::Call) ? term.varies && !term.function->statefulOps.empty()
                                   : term.is(Term::Kind::Code) && term.code.find("tf.random.") != std::string::npos;
}

std::int64_t seededDrawsIn(const Listing& listing) {
  return std::ranges::count_if(termsOf(listing), [](const TermPtr& term) {
    if (!term->is(Term::Kind::Call) || !isDraw(*term)) {
      return false;
    }
    // A generator has its seed within it.
    const TermPtr seed = argumentOf(*term, term->function->parameters.front().name == "self" ? "self" : "seed");
    return seed && (seed->varies || !seed->value.isNone());
  });
}

std::int64_t ownSeedsOf(const Dataset& stage) {
  std::int64_t count = 0;
  for (const StageArgument& argument : stage.arguments()) {
    if (const Function* function = argument.function.get(); function != nullptr && !function->statefulOps.empty()) {
      count += function->listing && function->listing->refusal.empty() ? seededDrawsIn(*function->listing)
                                                                       : std::ssize(function->statefulOps);
    }
  }
  return count;
}

void requireSingleDraws(const Listing& listing) {
  constexpr int several = 2;
  std::map<const Term*, int> evaluations = {{listing.result.get(), 1}};
  const std::vector<TermPtr> terms = termsOf(listing);
  for (auto at = terms.rbegin(); at != terms.rend(); ++at) {
    const Term& term = **at;
    const bool isWrittenOut = term.isInBranch || term.kind < Term::Kind::Call;
    const int times = isWrittenOut ? std::min(evaluations[&term], several) : 1;
    if (isDraw(term) && times > 1) {
      unsupported("uses one draw twice under a condition");
    }
    if (term.is(Term::Kind::Code)) {
      for (const std::size_t hole : holesIn(term.code)) {
        evaluations[term.operands[hole].get()] += times;
      }
    } else {
      for (const TermPtr& operand : term.operands) {
        evaluations[operand.get()] += times;
      }
    }
  }
}

bool mayFail(const Listing& listing) {
  return !listing.refusal.empty() || std::ranges::any_of(termsOf(listing), [](const TermPtr& term) {
    return term->isWork() && !term->is(Term::Kind::Select) &&
           !(term->is(Term::Kind::Call) && term->function->takesAnyValue &&
             (term->operands.size() == 1 || std::ranges::all_of(term->operands, hasKnownShape)));
  });
}

bool keepsOneShape(const Listing& listing) {
  return listing.refusal.empty() && std::ranges::all_of(termsOf(listing), [](const TermPtr& term) {
           if (!term->isWork() || (term->spec && term->spec->shape.isFullyKnown())) {
             return true;
           }
           const std::string name = term->is(Term::Kind::Call) ? term->function->names.front() : "";
           return (!name.empty() && term->function->isElementWise) || name == "tf.gather" ||
                  name == "tf.compat.v1.placeholder_with_default" ||
                  (isAmong(name, "Tensor.__getitem__ tf.expand_dims tf.reshape") &&
                   std::ranges::none_of(std::span(term->operands).subspan(1), &Term::varies));
         });
}

std::int64_t heavyWorkOf(const Listing& listing) {
  return std::ranges::count_if(termsOf(listing), [](const TermPtr& term) {
    return term->isWork() &&
           !(term->is(Term::Kind::Call) &&
             ((term->function->isElementWise && term->spec && term->spec->dtype != DType::String) ||
              isAmong(term->function->names.front(), "tf.one_hot tf.reshape tf.ensure_shape tf.expand_dims")));
  });
}

bool worksRowByRow(const Listing& listing) {
  return listing.refusal.empty() && std::ranges::all_of(termsOf(listing), [](const TermPtr& term) {
           return !term->isWork() || term->is(Term::Kind::Select) ||
                  (term->is(Term::Kind::Call) && isRowWiseCall(*term));
         });
}

} // namespace millrace
