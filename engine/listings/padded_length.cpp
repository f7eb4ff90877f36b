#include "engine/listings/padded_length.h"

#include "engine/function/term_code.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

/// A sum of lengths and numbers that may vary, each with a factor. What is the same for every element is left out.
class VaryingSum {
public:
  /// The length of a tensor, or the first number in a tensor or list.
  enum class Part : std::uint8_t { Length, Number };

  void add(const Term& term, Part part, double factor) {
    const bool isKnown = part == Part::Length && term.spec && term.spec->shape.dim(0) != unknownDim;
    if (term.varies && !isKnown) {
      summands_.try_emplace({term.order, part}, &term, 0).first->second.second += factor;
    }
  }

  /// The latest term goes first, so all that could cancel it has been added by then.
  bool cancelsOut() {
    while (!summands_.empty()) {
      const auto latest = summands_.extract(std::prev(summands_.end()));
      const auto [term, factor] = latest.mapped();
      if (factor != 0 &&
          !(latest.key().second == Part::Length ? addLengthOf(*term, factor) : addNumberOf(*term, factor))) {
        return false;
      }
    }
    return true;
  }

private:
  static std::string functionOf(const Term& term) {
    return term.is(Term::Kind::Call) && term.spec ? term.function->names.front() : "";
  }
  static bool isConstant(const Term& term, std::int64_t number) {
    return !term.varies && term.value.get<std::int64_t>() != nullptr && term.value.toInteger() == number;
  }
  static bool isList(const Term& term) {
    return (term.is(Term::Kind::List) || term.is(Term::Kind::Tuple)) && !term.operands.empty();
  }

  static bool isScalar(const TermPtr& term) {
    return term->spec ? term->spec->shape.isScalar() : term->value.isNumber();
  }
  static bool holdsLengths(const std::optional<LeafSpec>& spec) {
    return spec && (spec->dtype == DType::Int32 || spec->dtype == DType::Int64);
  }

  bool addEach(const Term& list, Part part, double factor) {
    for (const TermPtr& item : list.operands) {
      add(*item, part, factor);
    }
    return isList(list) || !list.varies;
  }

  bool addLengthOf(const Term& term, double factor) {
    const std::string name = functionOf(term);
    if (name == "tf.concat") {
      const Term& axis = *argumentOf(term, "axis");
      return (isConstant(axis, 0) || isConstant(axis, -term.spec->shape.rank())) && term.spec->shape.hasRank() &&
             addEach(*argumentOf(term, "values"), Part::Length, factor);
    }
    if (name == "tf.pad") {
      const Term& paddings = *argumentOf(term, "paddings");
      add(*argumentOf(term, "tensor"), Part::Length, factor);
      return isList(paddings) && addEach(*paddings.operands.front(), Part::Number, factor);
    }
    if (isAmong(name, "tf.zeros tf.ones tf.fill tf.cast")) {
      add(*argumentOf(term, term.function->parameters.front().name), name == "tf.cast" ? Part::Length : Part::Number,
          factor);
      return true;
    }
    if (!name.empty() && term.function->isElementWise &&
        std::ranges::count_if(term.operands, isScalar) + 1 == std::ssize(term.operands)) {
      add(**std::ranges::find_if_not(term.operands, isScalar), Part::Length, factor);
      return true;
    }
    return isList(term);
  }

  bool addNumberOf(const Term& term, double factor) {
    const std::string name = functionOf(term);
    const TermPtr first = name.empty() || term.function->parameters.empty()
                              ? nullptr
                              : argumentOf(term, term.function->parameters.front().name);
    const bool readsVector = first && first->spec && first->spec->shape.rank() == 1;
    if (isList(term)) {
      add(*term.operands.front(), Part::Number, factor);
    } else if (isAmong(name, "tf.add tf.subtract")) {
      add(*first, Part::Number, factor);
      add(*argumentOf(term, "y"), Part::Number, name == "tf.add" ? factor : -factor);
    } else if (name == "tf.shape" || (name == "tf.size" && readsVector)) {
      add(*first, Part::Length, factor);
    } else if (name == "tf.negative") {
      add(*first, Part::Number, -factor);
    } else if ((name == "tf.cast" && first && holdsLengths(first->spec) && holdsLengths(term.spec)) ||
               (name == "Tensor.__getitem__" && readsVector &&
                (isConstant(*argumentOf(term, "index"), 0) ||
                 (isConstant(*argumentOf(term, "index"), -1) && first->spec->shape[0] == 1)))) {
      add(*first, Part::Number, factor);
    } else {
      return false;
    }
    return true;
  }

  std::map<std::pair<std::uint64_t, Part>, std::pair<const Term*, double>> summands_;
};

} // namespace

bool isPaddedToOneLength(const Term& term) {
  if (!term.spec || term.spec->kind != LeafSpec::Kind::Tensor || term.spec->shape.rank() < 1 ||
      !term.spec->shape.slice(1).isFullyKnown()) {
    return false;
  }
  VaryingSum length;
  length.add(term, VaryingSum::Part::Length, 1);
  return length.cancelsOut();
}

} // namespace millrace
