#pragma once

#include "engine/function/library.h"

namespace millrace {

struct Term;
using TermPtr = std::shared_ptr<const Term>;

/// One value of a function, by how it is made. Terms outlive the trace that they come from, and never change after it.
struct Term {
  enum class Kind : std::uint8_t {
    Constant,
    Parameter,
    List,
    Tuple,  ///< `keywords` are a named tuple's fields
    Dict,   ///< keys and values in turn
    Slice,  ///< start, stop, step
    Item,   ///< a parameter or call that gives a structure, and a key
    Call,   ///< the arguments; `keywords` name the last ones
    Select, ///< condition, if true, if false
    Code,   ///< Python in which `_0_`, `_1_`... stand for the operands
  };
  bool is(Kind other) const { return kind == other; }
  bool isContainer() const { return kind >= Kind::List && kind <= Kind::Slice; }
  /// It computes something for each element.
  bool isWork() const { return varies && kind >= Kind::Call; }

  Kind kind = Kind::Constant;
  std::vector<TermPtr> operands;
  std::vector<std::string> keywords;
  const FunctionDescriptor* function = nullptr;
  std::string code;
  /// The same code for printing, where it can use the user's words for values that `code` spells out.
  std::string written;
  /// It may differ from element to element. If not, `value` holds it.
  bool varies = false;
  Value value;
  /// Of a dense, ragged or sparse tensor.
  std::optional<LeafSpec> spec;
  /// The user's variable; for a constant, the global or the expression that gives it.
  std::string name;
  /// The expression that made the call, if one made just that.
  SourceSpan site;
  SourcePosition position;
  /// It is computed only where a condition holds.
  bool isInBranch = false;
  /// Rises from term to term, so operands come first.
  std::uint64_t order = 0;
};

/// A function as the TensorFlow calls that it makes, with all plain Python run away.
struct Listing {
  /// One for each item of a plain tuple, else one for the element.
  std::vector<TermPtr> parameters;
  TermPtr result;
  /// Calls without a result, such as assertions.
  std::vector<TermPtr> checks;
  /// Why the function cannot be listed, as a phrase. If set, there are no terms.
  std::string refusal;
  /// Its Python reads a shape, or does something else that would mean another thing for a batch and is not listed.
  bool dependsOnShapes = false;
};

/// Stands in a listing for the call of a captured Keras layer, whose operands are its name and its input. The layer
/// treats each row by itself, so the same call serves a batch.
const FunctionDescriptor& layerCall();

/// Sets `order`, and `varies` if an operand does.
std::shared_ptr<Term> makeTerm(Term term);
TermPtr constantTerm(Value value);
/// The spec of a dense, ragged or sparse tensor.
std::optional<LeafSpec> tensorSpecOf(const Value& value);
/// A copy that shares no list, tuple or dict with `value`.
Value deepCopy(const Value& value);

/// What the result and the checks need, operands first.
std::vector<TermPtr> termsOf(const Listing& listing);
std::int64_t workCountOf(const Listing& listing);
/// The terms inside nested lists, tuples and dicts, in the flat order of an element.
std::vector<TermPtr> leavesOf(const TermPtr& term);
/// The same structure around other leaves.
TermPtr withLeaves(const TermPtr& term, const std::function<TermPtr(const TermPtr&)>& change);
/// Null if the call was not given that argument.
TermPtr argumentOf(const Term& call, std::string_view name);

/// Rebuilds every term whose operands change. `replace` sees each term, then the rebuilt one, and gives what to use.
Listing rewriteTerms(const Listing& listing, const std::function<TermPtr(const Term&, const TermPtr&)>& replace);
/// `second` applied to the result of `first`.
Listing composeListings(const Listing& first, const Listing& second);

} // namespace millrace
