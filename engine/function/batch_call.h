#pragma once

#include "engine/function/term_code.h"

namespace millrace {

/// A tensor argument of a call that is being rewritten for batches.
struct BatchedArgument {
  int rank() const { return shape.rank(); }

  /// Python for the whole batch or, if it does not vary, for its one value.
  std::string code;
  /// For one element. The rank is known.
  Shape shape;
  DType dtype = DType::Bool;
  bool varies = false;
  /// The elements differ in their first dimension, so the batch is a RaggedTensor.
  bool isRagged = false;
  /// The term that gave it its length. Ragged batches with the same one have rows of the same lengths.
  const Term* lengthOrigin = nullptr;
};

/// What a batch rule works with. An argument that varies but that the rule never asks for makes the rule fail.
class BatchCall {
public:
  using Changes = std::vector<std::pair<std::string, std::string>>;

  struct Context {
    /// The result has one shape for all elements.
    bool isUniform = false;
    /// No seed ties the random draws to the elements.
    bool movesDraws = false;
    /// A dense tensor with a row for each element.
    TermPtr anyBatch;
    /// Gives a term's counterpart for the batch.
    std::function<TermPtr(const TermPtr&)> batched;
  };
  BatchCall(const Term& call, Context context);

  bool has(std::string_view name) const;
  bool varies(std::string_view name) const;
  /// Dense or ragged. A list of tensors is stacked.
  BatchedArgument tensor(std::string_view name);
  /// The same for one that must vary and be dense.
  BatchedArgument dense(std::string_view name);
  /// The code of a sparse vector that varies.
  std::string sparse(std::string_view name);
  /// The tensors of a list.
  std::vector<BatchedArgument> items(std::string_view name);
  /// Every number or tensor in nested lists.
  std::vector<BatchedArgument> leaves(std::string_view name);
  /// An argument that must not vary; `fallback` if it is absent or None.
  Value constant(std::string_view name, const Value& fallback = {}) const;
  /// The argument as the call was given it.
  std::string code(std::string_view name);

  /// For one element.
  const LeafSpec& result() const;
  bool isUniform() const { return context_.isUniform; }
  std::string_view firstParameter() const { return call_.function->parameters.front().name; }
  /// Ragged arguments are combined through their flat values, which is right only if their rows line up.
  void requireSameRows(const std::vector<BatchedArgument>& arguments) const;
  /// For what may fail: under a condition, the batch would also compute it where the condition does not hold.
  void requireUnconditional() const { require(!call_.isInBranch); }
  void requireFreeDraws() const { require(context_.movesDraws && !has("seed")); }
  void require(bool condition) const;

  /// The call with some arguments replaced or added, and to `function` if one is named.
  std::string with(const Changes& changes = {}, std::string_view function = "");
  /// The code of a value that the rule brings.
  std::string hold(const Value& value);
  /// The code of the number of elements, from an argument that varies.
  static std::string rowsOf(const BatchedArgument& argument);
  /// The same for a call that has none.
  std::string rows() { return rowsOf({addOperand(context_.anyBatch)}); }
  /// The argument's code, with one row for each row of `like` if it does not vary.
  std::string spread(const BatchedArgument& argument, const BatchedArgument& like) const;

  /// Applies the function's rule. A call that needs no change stays a call.
  Term rewritten();

private:
  BatchedArgument describe(const TermPtr& term, std::string code);
  BatchedArgument describeItem(const TermPtr& term);
  std::size_t indexOf(std::string_view name) const;
  std::string addOperand(TermPtr term);

  const Term& call_;
  Context context_;
  std::vector<TermPtr> operands_;
  std::set<std::size_t> read_;
};

/// Python for a ragged batch as a dense one. It fails if the rows differ in length, as stacking them would.
std::string stackedRows(const std::string& ragged, const Shape& batch);

} // namespace millrace
