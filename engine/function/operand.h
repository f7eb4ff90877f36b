#pragma once

#include "engine/function/function.h"
#include "engine/function/value.h"

namespace millrace {

struct TensorSpec {
  DType dtype;
  Shape shape;
};

using KnownItems = std::vector<std::optional<std::int64_t>>;

struct ArrayView;

/// A tensor while tracing: a constant, or a slot of the function being built.
struct Symbol final : Object {
  std::string typeName() const override { return isNumpy ? "ndarray" : "Tensor"; }
  std::string repr() const override;

  DType dtype = DType::Bool;
  Shape shape;
  std::optional<Tensor> constant;
  /// What is known of a short integer vector, such as the result of tf.shape. Static shapes depend on it.
  KnownItems knownItems;
  /// A NumPy array takes on the type of the tensor that it meets.
  bool isNumpy = false;
  /// For a NumPy array, the memory that it shares with others.
  std::shared_ptr<ArrayView> view;
  std::uint64_t graph = 0;
  int slot = 0;
};

class Operand {
public:
  explicit Operand(std::shared_ptr<Symbol> symbol) : symbol_(std::move(symbol)) {}
  Operand(Tensor constant);
  operator Value() const { return symbol_; }

  DType dtype() const { return symbol_->dtype; }
  const Shape& shape() const { return symbol_->shape; }
  TensorSpec spec() const { return {dtype(), shape()}; }
  /// -1 when unknown.
  int rank() const { return shape().rank(); }
  const Tensor* constant() const { return symbol_->constant ? &*symbol_->constant : nullptr; }
  Symbol& symbol() const { return *symbol_; }

  /// One entry per value of an integer scalar or short vector; empty if even their number is unknown.
  KnownItems knownItems() const;
  /// A constant if every item is known, else this operand with that knowledge.
  Operand withKnownItems(const KnownItems& items) const;
  /// The values read as dimensions.
  Shape asShape() const;
  /// The value of a scalar if it is known, else unknownDim.
  std::int64_t asDim() const { return constant() != nullptr ? constant()->integer() : unknownDim; }

private:
  std::shared_ptr<Symbol> symbol_;
};

/// Adds a node to the function being traced. Outside a function, or on constants, the kernel runs at once.
std::vector<Operand> emitMany(const std::vector<Operand>& inputs, const std::vector<TensorSpec>& outputs, Kernel kernel,
                              Purity purity = Purity::Pure);

/// The same for a kernel that returns its one result.
template <class Body>
Operand emit(const std::vector<Operand>& inputs, const TensorSpec& output, Body body, Purity purity = Purity::Pure) {
  return emitMany(
             inputs, {output}, [body = std::move(body)](KernelCall& in) { in.output() = body(in); }, purity)
      .front();
}

/// `tf.convert_to_tensor`. Python numbers and NumPy arrays take the `preferred` type where no value is lost.
Operand toOperand(const Value& value, std::optional<DType> preferred = {});
/// Converts values that must share a type, which the first tensor among them decides.
std::vector<Operand> toMatchingOperands(const std::vector<Value>& values, std::optional<DType> preferred = {});
Operand castOperand(const Operand& operand, DType dtype);
Operand stackOperands(const std::vector<Operand>& operands, std::int64_t axis);
std::vector<Value> toValues(const std::vector<Operand>& operands);

/// Nested lists of Python numbers or strings.
Value pythonValue(const Tensor& tensor, Text::Kind textKind);
Value numpyValue(Tensor tensor);
Value shapeValue(const Shape& shape);
/// From a list in which None or -1 is unknown, a TensorShape, an integer or a tensor. None has an unknown rank.
Shape toShape(const Value& value);

} // namespace millrace
