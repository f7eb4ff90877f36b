#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

/// A tensor stands for the list of its rows.
std::vector<Operand> listedOperands(const Value& values) {
  return toMatchingOperands(values.as<Symbol>() != nullptr ? invoke("tf.unstack", {values}).items() : values.items());
}

Value traceConcat(Call& call) {
  const std::int64_t axis = call.integer("axis");
  if (call["values"].as<Symbol>() != nullptr) {
    return call["values"];
  }
  const auto& values = call["values"].items();
  if (std::any_of(values.begin(), values.end(),
                  [](const Value& value) { return value.as<RaggedValue>() != nullptr; })) {
    return invoke("tf.ragged.concat", {call["values"], axis});
  }
  const std::vector<Operand> parts = toMatchingOperands(values);
  if (parts.empty()) {
    invalid("values must not be empty");
  }
  if (parts.size() == 1) {
    return parts.front();
  }
  std::vector<Shape> shapes;
  KnownItems known;
  for (const Operand& part : parts) {
    shapes.push_back(part.shape());
    const KnownItems items = part.knownItems();
    known.insert(known.end(), items.begin(), items.end());
  }
  return emit(parts, {parts.front().dtype(), concatShapes(shapes, axis)},
              [axis](KernelCall& in) { return concatTensors(in.takeAll(), axis); })
      .withKnownItems(known);
}

Shape tiledShape(const Shape& shape, const Shape& multiples) {
  if (shape.hasRank() && multiples.hasRank() && shape.rank() != multiples.rank()) {
    invalid("multiples must have one entry for each axis of shape {}", shape);
  }
  Shape result = Shape::ofRank(std::max(shape.rank(), multiples.rank()));
  for (int i = 0; i < result.rank(); ++i) {
    result[i] = multiplyDims(shape.dim(i), multiples.dim(i));
  }
  return result;
}

/// Gathers along each axis that changes, at the positions that `source(axis, position)` gives.
template <class Source> Tensor remapAxes(Tensor tensor, const Shape& shape, Source source) {
  const Tensor sizeCheck(tensor.dtype(), shape);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == tensor.dim(axis)) {
      continue;
    }
    requireTensorBytes(shape[axis], sizeof(std::int64_t));
    std::vector<std::int64_t> positions(sizeCheck.size() == 0 ? 0 : shape[axis]);
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      positions[i] = source(axis, i);
    }
    tensor = gatherTensor(tensor, axis, positions);
  }
  return sizeCheck.size() == 0 ? sizeCheck : tensor;
}

Value traceRepeat(Call& call) {
  const Operand x = call.has("axis") && call.tensor("input").rank() != 0
                        ? call.tensor("input")
                        : invokeTensor("tf.reshape", {call["input"], integerList({-1})});
  const Operand repeats = call.indices("repeats");
  const std::int64_t axis = call.has("axis") ? call.integer("axis") : 0;
  const std::int64_t length = repeats.shape().count() == 1    ? multiplyDims(x.shape().dim(axis), repeats.asDim())
                              : repeats.constant() != nullptr ? invokeTensor("tf.reduce_sum", {repeats}).asDim()
                                                              : unknownDim;
  return emit({x, repeats}, {x.dtype(), x.shape().withDim(axis, length)}, [axis](KernelCall& in) {
    const Tensor counts = broadcastTensor(in[1], {in[0].dim(axis)});
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < counts.size(); ++i) {
      if (counts.integerAt(i) < 0) {
        invalid("cannot repeat a value {} times", counts.integerAt(i));
      }
      total = addDims(total, counts.integerAt(i));
    }
    requireTensorBytes(
        total, std::max<std::int64_t>(sizeof total, in[0].rawSize() / std::max<std::int64_t>(counts.size(), 1)));
    std::vector<std::int64_t> positions;
    for (std::int64_t i = 0; i < counts.size(); ++i) {
      positions.insert(positions.end(), counts.integerAt(i), i);
    }
    return gatherTensor(in[0], in[0].shape().normalizedAxis(axis), positions);
  });
}

Shape paddedShape(const Shape& shape, const Tensor& paddings) {
  if (paddings.rank() != 2 || paddings.dim(1) != 2 || (shape.hasRank() && paddings.dim(0) != shape.rank())) {
    invalid("paddings must have a pair for each axis of shape {}, not shape {}", shape, paddings.shape());
  }
  Shape result;
  for (std::int64_t i = 0; i < paddings.dim(0); ++i) {
    if (paddings.integerAt(2 * i) < 0 || paddings.integerAt(2 * i + 1) < 0) {
      invalid("paddings must not be negative, but axis {} has {} and {}", i, paddings.integerAt(2 * i),
              paddings.integerAt(2 * i + 1));
    }
    result.append(addDims(shape.dim(i), addDims(paddings.integerAt(2 * i), paddings.integerAt(2 * i + 1))));
  }
  return result;
}

Tensor padTensor(KernelCall& in, std::size_t mode) {
  const Tensor& x = in[0];
  const Shape shape = paddedShape(x.shape(), in[1]);
  if (mode == 0) {
    Tensor result = Tensor::filled(shape, in[2]);
    const Shape strides = rowMajorStrides(shape);
    std::int64_t offset = 0;
    for (std::int64_t axis = 0; axis < shape.rank(); ++axis) {
      offset += in[1].integerAt(2 * axis) * strides[axis];
    }
    pasteBlock(result, strides, offset, x);
    return result;
  }
  // REFLECT leaves out the edge itself, and SYMMETRIC repeats it.
  const std::int64_t edge = mode == 1 ? 1 : 0;
  return remapAxes(x, shape, [&](std::int64_t axis, std::int64_t position) {
    const std::int64_t at = position - in[1].integerAt(2 * axis);
    const std::int64_t mirrored = at < 0 ? edge - 1 - at : at >= x.dim(axis) ? 2 * x.dim(axis) - 1 - edge - at : at;
    if (mirrored < 0 || mirrored >= x.dim(axis)) {
      invalid("the padding of axis {} is wider than shape {} can mirror", axis, x.shape());
    }
    return mirrored;
  });
}

/// Pairs that are constant keep their dimension known, even beside one that is not.
Shape staticPaddedShape(const Operand& x, const Value& written, const Operand& paddings) {
  if (paddings.constant() != nullptr) {
    return paddedShape(x.shape(), *paddings.constant());
  }
  Shape shape = Shape::ofRank(std::max<std::int64_t>(x.rank(), paddings.shape().dim(0)));
  for (int i = 0;
       written.as<Sequence>() != nullptr && i < std::min<std::int64_t>(shape.rank(), std::ssize(written.items()));
       ++i) {
    const Operand pair = toOperand(written.items()[i]);
    if (pair.constant() != nullptr) {
      shape[i] = addDims(x.shape().dim(i), invokeTensor("tf.reduce_sum", {pair}).asDim());
    }
  }
  return shape;
}

Value tracePad(Call& call) {
  const Operand x = call.tensor("tensor");
  const Operand paddings = call.indices("paddings");
  const Operand value = call["constant_values"].isSameAs(0) ? Operand(Tensor::zeros(x.dtype(), {}))
                                                            : call.tensorOf("constant_values", x.dtype());
  return emit({x, paddings, value}, {x.dtype(), staticPaddedShape(x, call["paddings"], paddings)},
              [mode = call.choice("mode", {"CONSTANT", "REFLECT", "SYMMETRIC"})](KernelCall& in) {
                return padTensor(in, mode);
              });
}

Value traceRoll(Call& call) {
  const Operand x = call.tensor("input");
  return emit({x, call.indices("shift")}, x.spec(), [axes = call.integers("axis")](KernelCall& in) {
    if (in[1].size() != std::ssize(axes)) {
      invalid("shift and axis must have the same length");
    }
    Tensor result = in[0];
    for (std::int64_t i = 0; i < in[1].size() && result.size() > 0; ++i) {
      std::vector<std::int64_t> positions(result.dim(axes[i]));
      const std::int64_t length = std::ssize(positions);
      std::iota(positions.begin(), positions.end(), 0);
      std::rotate(positions.begin(), positions.end() - (in[1].integerAt(i) % length + length) % length,
                  positions.end());
      result = gatherTensor(result, result.shape().normalizedAxis(axes[i]), positions);
    }
    return result;
  });
}

} // namespace

void registerJoining(Library& library) {
  library.add("tf.concat", "values, axis", "Joins tensors along an axis.", traceConcat);
  library.add("tf.stack", "values, axis=0", "Joins tensors along a new axis.",
              [](Call& call) -> Value { return stackOperands(listedOperands(call["values"]), call.integer("axis")); });
  library.add("tf.tile", "input, multiples", "Repeats the whole tensor along each axis.", [](Call& call) -> Value {
    const Operand x = call.tensor("input");
    const Operand multiples = call.indices("multiples");
    return emit({x, multiples}, {x.dtype(), tiledShape(x.shape(), multiples.asShape())}, [](KernelCall& in) {
      return remapAxes(in[0], tiledShape(in[0].shape(), shapeFrom(in[1])),
                       [&](int axis, std::int64_t position) { return position % in[0].dim(axis); });
    });
  });
  library.add("tf.repeat", "input, repeats, axis=None", "Repeats each value along an axis.", traceRepeat);
  library.add("tf.pad", "tensor, paddings, mode='CONSTANT', constant_values=0", "Adds a margin to each axis.",
              tracePad);
  library.add("tf.reverse tf.compat.v1.reverse_v2", "tensor, axis", "Reverses some axes.", [](Call& call) -> Value {
    const Operand x = call.tensor("tensor");
    return emit({x, call.indices("axis")}, x.spec(),
                [](KernelCall& in) { return reverseTensor(in[0], in[1].integers()); });
  });
  library.add("tf.roll", "input, shift, axis", "Shifts along an axis, wrapping round.", traceRoll);
}

} // namespace millrace
