#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

Operand shapeOf(const Value& input, DType dtype) {
  if (const auto* sparse = input.as<SparseValue>()) {
    return castOperand(sparse->denseShape, dtype);
  }
  if (input.as<RaggedValue>() != nullptr) {
    unsupported("a ragged tensor has no one shape; use nrows() or bounding_shape()");
  }
  const Operand x = toOperand(input);
  KnownItems known;
  for (const std::int64_t dim : x.shape()) {
    known.push_back(dim < 0 ? std::nullopt : std::optional(dim));
  }
  return emit({x}, {dtype, {x.rank()}},
              [dtype](KernelCall& in) { return integersTensor(in[0].shape().toVector(), dtype); })
      .withKnownItems(known);
}

/// Fills in the one dimension given as -1, where the number of values allows.
Shape completedShape(Shape wanted, const Shape& source) {
  if (std::count(wanted.begin(), wanted.end(), unknownDim) == 1 && source.isFullyKnown()) {
    const auto free = static_cast<int>(std::find(wanted.begin(), wanted.end(), unknownDim) - wanted.begin());
    const std::int64_t rest = wanted.withoutAxis(free).count();
    if (rest > 0 && source.count() % rest != 0) {
      invalid("cannot reshape {} values (shape {}) to shape {}", source.count(), source, wanted);
    }
    wanted[free] = rest > 0 ? source.count() / rest : unknownDim;
  }
  if (wanted.isFullyKnown() && source.isFullyKnown() && wanted.count() != source.count()) {
    invalid("cannot reshape {} values (shape {}) to shape {}", source.count(), source, wanted);
  }
  return wanted;
}

/// For what changes a shape and no value. `rule` serves both inference and running.
template <class Rule> Operand emitReshaping(const Operand& x, const Rule& rule) {
  return emit({x}, {x.dtype(), rule(x.shape())},
              [rule](KernelCall& in) {
                const Shape shape = rule(in[0].shape());
                return in.take(0).reshaped(shape);
              })
      .withKnownItems(x.knownItems());
}

Value traceReshape(Call& call) {
  const Operand x = call.tensor("tensor");
  const Operand dims = call.indices("shape");
  return emit({x, dims}, {x.dtype(), completedShape(dims.asShape(), x.shape())},
              [](KernelCall& in) {
                Shape wanted = shapeFrom(in[1]);
                // With no values, the free dimension follows from the others that are not zero.
                if (in[0].size() == 0 && std::count(wanted.begin(), wanted.end(), unknownDim) == 1) {
                  const auto nonZero = [](const Shape& shape) {
                    return std::accumulate(
                        shape.begin(), shape.end(), std::int64_t{1},
                        [](std::int64_t a, std::int64_t b) { return a * std::max<std::int64_t>(b, 1); });
                  };
                  wanted[std::find(wanted.begin(), wanted.end(), unknownDim) - wanted.begin()] =
                      wanted.count() == 0 ? nonZero(in[0].shape()) / nonZero(wanted) : 0;
                }
                if (std::any_of(wanted.begin(), wanted.end(), [](std::int64_t dim) { return dim < unknownDim; }) ||
                    std::count(wanted.begin(), wanted.end(), unknownDim) > 1) {
                  invalid("only one dimension may be negative, and it must be -1");
                }
                wanted = completedShape(wanted, in[0].shape());
                return in.take(0).reshaped(wanted);
              })
      .withKnownItems(x.knownItems());
}

Shape squeezedShape(const Shape& shape, const std::vector<std::int64_t>& axes) {
  if (!shape.hasRank() || (axes.empty() && !shape.isFullyKnown())) {
    return Shape::unknown();
  }
  Shape result;
  for (int at = 0; at < shape.rank(); ++at) {
    const bool removed = axes.empty() ? shape[at] == 1 : std::any_of(axes.begin(), axes.end(), [&](std::int64_t axis) {
      return shape.normalizedAxis(axis) == at;
    });
    if (removed && shape[at] != 1 && shape[at] != unknownDim) {
      invalid("cannot squeeze axis {} of shape {}, as its size is not 1", at, shape);
    }
    if (!removed) {
      result.append(shape[at]);
    }
  }
  return result;
}

Value traceTranspose(Call& call) {
  const Operand x = call.tensor("a");
  const auto orderFor = [given = call.has("perm") ? std::optional(call.integers("perm"))
                                                  : std::nullopt](const Shape& shape) {
    std::vector<std::int64_t> reversed(given && !shape.hasRank() ? given->size() : std::max(shape.rank(), 0));
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    if (given && !std::is_permutation(given->begin(), given->end(), reversed.begin(), reversed.end())) {
      invalid("perm must name each axis of shape {} once", shape);
    }
    return given.value_or(reversed);
  };
  Shape shape = x.shape().hasRank() || call.has("perm") ? Shape() : Shape::unknown();
  for (const std::int64_t axis : orderFor(x.shape())) {
    shape.append(x.shape().dim(axis));
  }
  return emit({x}, {x.dtype(), shape},
              [orderFor](KernelCall& in) { return transposeTensor(in[0], orderFor(in[0].shape())); });
}

Operand ensureShape(const Operand& x, const Shape& wanted) {
  return emitReshaping(x, [wanted](const Shape& shape) {
    if (!shape.isCompatibleWith(wanted)) {
      invalid("expected shape {}, but the tensor has shape {}", wanted, shape);
    }
    return shape.mergedWith(wanted);
  });
}

void registerStaticShapes(Library& library) {
  const auto staticShape = [](Call& call) { return shapeValue(call.tensor("self").shape()); };
  library.addProperty("{Tensor,tf.Tensor}.shape", "The shape, as far as it is known before running.", staticShape);
  library.add("Tensor.get_shape", "self", "The same.", staticShape);
  library.addProperty("Tensor.dtype", "The type of the values.",
                      [](Call& call) -> Value { return call.tensor("self").dtype(); });
  library.addProperty("Tensor.ndim", "The rank, or None.",
                      [](Call& call) { return invoke("TensorShape.rank", {shapeValue(call.tensor("self").shape())}); });
  library.add("Tensor.set_shape", "self, shape", "States a shape, which is then checked for each element.",
              [](Call& call) {
                // Kernels and batching rely on static shapes, so a false one must not get through.
                const Operand x = call.tensor("self");
                x.symbol() = ensureShape(x, call.shape("shape")).symbol();
                return Value();
              });
  library.add("Tensor.numpy", "self", "The values of a tensor outside a function.", [](Call& call) {
    const Operand x = call.tensor("self");
    if (x.constant() == nullptr) {
      invalid("a tensor inside a function has no values yet");
    }
    return x.rank() == 0 && x.dtype() == DType::String ? pythonValue(*x.constant(), Text::Kind::Bytes)
                                                       : numpyValue(*x.constant());
  });
  library.add("tf.TensorShape", "dims", "A shape in which None is unknown.",
              [](Call& call) { return shapeValue(call.shape("dims")); });
  library.add("tf.TensorSpec", "shape, dtype=tf.float32", "A shape and a type.", [](Call& call) {
    return Value::record("TensorSpec", {{"shape", shapeValue(call.shape("shape"))}, {"dtype", call.dtype("dtype")}});
  });
  library.add("TensorShape.as_list", "self", "The dimensions as a list.",
              [](Call& call) { return Value::list(call["self"].items()); });
  library.addProperty("TensorShape.{rank,ndims}", "The number of dimensions, or None.", [](Call& call) {
    return call.shape("self").hasRank() ? Value(call.shape("self").rank()) : Value();
  });
  library.add("TensorShape.is_fully_defined", "self", "Whether every dimension is known.",
              [](Call& call) -> Value { return call.shape("self").isFullyKnown(); });
  library.add("TensorShape.num_elements", "self", "The number of values, or None.", [](Call& call) {
    return call.shape("self").isFullyKnown() ? Value(call.shape("self").count()) : Value();
  });
}

} // namespace

void registerShapes(Library& library) {
  registerStaticShapes(library);
  library.add("tf.shape", "input, out_type=tf.int32", "The dimensions, as a tensor.",
              [](Call& call) -> Value { return shapeOf(call["input"], call.dtype("out_type")); });
  library.add("tf.size", "input, out_type=tf.int32", "The number of values.", [](Call& call) {
    const auto* ragged = call["input"].as<RaggedValue>();
    return invoke("tf.reduce_prod",
                  {shapeOf(ragged != nullptr ? Value(ragged->flatValues) : call["input"], call.dtype("out_type"))});
  });
  library.add("tf.rank", "input", "The number of dimensions.",
              [](Call& call) { return invoke("tf.size", {shapeOf(call["input"], DType::Int32)}); });
  library.add("tf.reshape", "tensor, shape", "The same values in another shape.", traceReshape);
  library.add("tf.expand_dims", "input, axis", "Adds a dimension of 1.", [](Call& call) -> Value {
    return emitReshaping(call.tensor("input"),
                         [axis = call.integer("axis")](const Shape& shape) { return shape.withInserted(axis, 1); });
  });
  library.add("tf.squeeze", "input, axis=None", "Removes dimensions of 1.", [](Call& call) -> Value {
    return emitReshaping(call.tensor("input"),
                         [axes = call.has("axis") ? call.integers("axis") : std::vector<std::int64_t>()](
                             const Shape& shape) { return squeezedShape(shape, axes); });
  });
  library.add("tf.transpose", "a, perm=None", "Reorders the axes.", traceTranspose);
  library.add("tf.ensure_shape", "x, shape", "Checks a shape, and makes it known.",
              [](Call& call) -> Value { return ensureShape(call.tensor("x"), call.shape("shape")); });
  library.add("tf.compat.v1.placeholder_with_default", "input, shape",
              "The same values, with less known of their shape.", [](Call& call) -> Value {
                const Operand x = call.tensor("input");
                if (!x.shape().isCompatibleWith(call.shape("shape"))) {
                  invalid("shape {} does not fit the input's {}", call.shape("shape"), x.shape());
                }
                return emit({x}, {x.dtype(), call.shape("shape")}, [](KernelCall& in) { return in[0]; });
              });
  library.add("tf.broadcast_to", "input, shape", "Repeats values to fill a shape.", [](Call& call) -> Value {
    const Operand x = call.tensor("input");
    const Operand dims = call.indices("shape");
    const Shape shape = dims.asShape();
    return emit({x, dims},
                {x.dtype(), x.shape().isFullyKnown() && x.rank() <= shape.rank()
                                ? shape.mergedWith(broadcastShapes(x.shape(), shape))
                                : shape},
                [](KernelCall& in) { return broadcastTensor(in[0], shapeFrom(in[1])); });
  });
}

} // namespace millrace
