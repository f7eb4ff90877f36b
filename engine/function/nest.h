#pragma once

#include "engine/function/trace.h"

namespace millrace {

struct RaggedValue final : Object {
  RaggedValue(Operand values, std::vector<Operand> splits, const Shape& outer)
      : flatValues(std::move(values)), rowSplits(std::move(splits)), outerShape(outer) {}
  std::string typeName() const override { return "RaggedTensor"; }
  Shape shape() const { return outerShape + flatValues.shape().slice(1); }
  Value withFlatValues(const Operand& values) const {
    auto result = std::make_shared<RaggedValue>(values, rowSplits, outerShape);
    result->splitsType = splitsType;
    return result;
  }
  /// The flat values, then the row splits.
  std::vector<Operand> parts() const;

  Operand flatValues;
  /// int64, from the outermost level.
  std::vector<Operand> rowSplits;
  /// The row count and one dimension per level.
  Shape outerShape;
  /// The type in which users see the splits.
  DType splitsType = DType::Int64;
};

struct SparseValue final : Object {
  SparseValue(Operand at, Operand items, Operand extent, const Shape& known)
      : indices(std::move(at)), values(std::move(items)), denseShape(std::move(extent)), shape(known) {}
  std::string typeName() const override { return "SparseTensor"; }

  Operand indices;
  Operand values;
  Operand denseShape;
  Shape shape;
};

struct DatasetValue final : Object {
  std::string typeName() const override { return "Dataset"; }
  /// Fails with `problem` if there is one.
  const Operand& requireHandle() const {
    if (problem) {
      throw Error(*problem);
    }
    return handle;
  }

  Operand handle = Tensor();
  ElementSpec spec;
  /// Set when this stage, or one before it, could not be built. The stages before that one stay usable.
  std::optional<Error> problem;
  /// Which of the user's stages this is; empty inside a function.
  std::string stageId;
};

/// An element while tracing: one operand per leaf.
struct FlatElement {
  ElementSpec spec;
  std::vector<Operand> operands;
};

/// Functions may return lists as tuples, but a list given to `from_tensors` is one tensor.
enum class ListsAre : std::uint8_t { Tuples, Tensors };

/// The structure of `value`; its leaves are appended to `leaves` in flat order.
Structure flattenStructure(const Value& value, ListsAre lists, std::vector<Value>& leaves);
Value packStructure(const Structure& structure, const std::vector<Value>& leaves);
/// One value per leaf of `structure`, whatever each holds. If `value` is not nested, every leaf gets it.
std::vector<Value> valuesPerLeaf(const Value& value, const Structure& structure);

/// Python numbers take their type from `hint`, where its leaves line up.
FlatElement flattenElement(const Value& value, ListsAre lists, const ElementSpec* hint = nullptr);
Value packElement(const ElementSpec& spec, const std::vector<Operand>& operands);
/// How each leaf travels: sparse, ragged and dataset leaves as variant scalars.
std::vector<TensorSpec> carrierSpecs(const ElementSpec& spec);

/// Traces `body` as a function that takes one value of each spec.
Closure traceClosure(const std::vector<ElementSpec>& parameters,
                     const std::function<FlatElement(const std::vector<Value>&)>& body);
/// Calls a user's function as tf.data does: a plain tuple is spread over the parameters.
Value callWithElement(const Value& function, const Value& element);

} // namespace millrace
