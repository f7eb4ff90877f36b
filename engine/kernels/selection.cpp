#include "engine/core/vector_loops.h"
#include "engine/kernels/support.h"

namespace millrace {

namespace {

std::vector<std::int64_t> checkedPositions(const Tensor& indices, std::int64_t length) {
  std::vector<std::int64_t> positions = indices.integers();
  for (const std::int64_t position : positions) {
    if (position < 0 || position >= length) {
      invalid("index {} is out of range for a dimension of {}", position, length);
    }
  }
  return positions;
}

Shape gatheredShape(const Shape& source, const Shape& indices, std::int64_t axis, int batchDims) {
  if (!source.hasRank()) {
    return source;
  }
  const int at = source.normalizedAxis(axis);
  if (batchDims > at ||
      (indices.hasRank() &&
       (batchDims > indices.rank() || !source.slice(0, batchDims).isCompatibleWith(indices.slice(0, batchDims))))) {
    invalid("batch_dims={} does not fit shapes {} and {}", batchDims, source, indices);
  }
  return source.slice(0, batchDims).mergedWith(indices.slice(0, batchDims)) + source.slice(batchDims, at) +
         indices.slice(batchDims) + source.slice(at + 1);
}

Value traceGather(Call& call) {
  call.accept({"validate_indices"});
  const Operand source = call.tensor("params");
  const std::int64_t given = call.integer("batch_dims");
  return mapValues(call["indices"], [&](const Operand& indices) {
    if (!isInteger(indices.dtype())) {
      invalid("indices must hold integers, not {} {}", indices.dtype(), indices.shape());
    }
    const int batchDims =
        static_cast<int>(std::clamp<std::int64_t>(given < 0 ? given + indices.rank() : given, 0, limits::rank));
    const std::int64_t axis = call.has("axis") ? call.integer("axis") : batchDims;
    return emit({source, indices}, {source.dtype(), gatheredShape(source.shape(), indices.shape(), axis, batchDims)},
                [=](KernelCall& in) {
                  const Shape shape = gatheredShape(in[0].shape(), in[1].shape(), axis, batchDims);
                  const int at = in[0].shape().normalizedAxis(axis);
                  if (batchDims == 0) {
                    return gatherTensor(in[0], at, checkedPositions(in[1], in[0].dim(at))).reshaped(shape);
                  }
                  const Shape batches = {in[0].shape().count(0, batchDims)};
                  const Tensor sources = in[0].reshaped(batches + in[0].shape().slice(batchDims));
                  const Tensor positions = in[1].reshaped(batches + in[1].shape().slice(batchDims));
                  Tensor result(in[0].dtype(), shape);
                  for (std::int64_t i = 0; i < batches[0]; ++i) {
                    const Tensor part =
                        gatherTensor(sources.row(i), at - batchDims, checkedPositions(positions.row(i), in[0].dim(at)));
                    result.copyFrom(i * part.size(), part, 0, part.size());
                  }
                  return result;
                });
  });
}

/// The slices of `shape` that the last axis of `indices` points at, numbered in row-major order.
std::vector<std::int64_t> pointedSlices(const Tensor& indices, const Shape& shape) {
  const std::int64_t depth = indices.dim(-1);
  if (depth > shape.rank()) {
    invalid("indices of shape {} point deeper than shape {}", indices.shape(), shape);
  }
  std::vector<std::int64_t> slices(indices.shape().count(0, indices.rank() - 1));
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t position = indices.integerAt(i);
    if (position < 0 || position >= shape[i % depth]) {
      invalid("index {} is out of range for axis {} of shape {}", position, i % depth, shape);
    }
    slices[i / depth] = slices[i / depth] * shape[i % depth] + position;
  }
  return slices;
}

Shape pointedShape(const Shape& source, const Shape& indices) {
  return indices.dim(-1) == unknownDim ? Shape::unknown()
                                       : indices.withoutAxis(-1) + source.slice(static_cast<int>(indices.dim(-1)));
}

Tensor flattenedUpTo(const Tensor& tensor, int first, int last) {
  return tensor.reshaped(tensor.shape().slice(0, first) + Shape{tensor.shape().count(first, last)} +
                         tensor.shape().slice(last));
}

Operand scatterInto(const Operand& target, const Operand& indices, const Operand& updates, bool adds) {
  return emit({target, indices, updates}, target.spec(), [adds](KernelCall& in) {
    const std::vector<std::int64_t> slices = pointedSlices(in[1], in[0].shape());
    if (in[2].shape() != pointedShape(in[0].shape(), in[1].shape())) {
      invalid("updates must have shape {}, not {}", pointedShape(in[0].shape(), in[1].shape()), in[2].shape());
    }
    Tensor result(in[0].dtype(), in[0].shape());
    result.copyFrom(0, in[0], 0, result.size());
    const std::int64_t width = result.shape().count(static_cast<int>(in[1].dim(-1)), result.rank());
    for (std::int64_t i = 0; i < std::ssize(slices); ++i) {
      if (!adds) {
        result.copyFrom(slices[i] * width, in[2], i * width, width);
        continue;
      }
      visitDType(NumberTypes(), result.dtype(), [&]<class T>(T) {
        for (std::int64_t j = 0; j < width; ++j) {
          result.data<T>()[slices[i] * width + j] += in[2].data<T>()[i * width + j];
        }
      });
    }
    return result;
  });
}

std::vector<std::int64_t> truePositions(const Tensor& mask) {
  const Tensor flags = castTensor(mask, DType::Bool);
  std::vector<std::int64_t> positions;
  for (std::int64_t i = 0; i < flags.size(); ++i) {
    if (flags.data<bool>()[i]) {
      positions.push_back(i);
    }
  }
  return positions;
}

Value traceBooleanMask(Call& call) {
  const Operand x = call.tensor("tensor");
  const Operand mask = call.tensor("mask");
  const std::int64_t axis = call.has("axis") ? call.integer("axis") : 0;
  if (mask.rank() < 1) {
    invalid("mask must have a known rank of at least 1, not shape {}", mask.shape());
  }
  const auto rule = [axis](const Shape& shape, const Shape& maskShape) {
    const int at = shape.hasRank() ? shape.normalizedAxis(axis) : 0;
    if (!shape.slice(at, at + maskShape.rank()).isCompatibleWith(maskShape)) {
      invalid("a mask of shape {} does not fit shape {}", maskShape, shape);
    }
    return shape.slice(0, at) + Shape{unknownDim} + shape.slice(at + maskShape.rank());
  };
  return emit({x, mask}, {x.dtype(), rule(x.shape(), mask.shape())}, [axis, rule](KernelCall& in) {
    rule(in[0].shape(), in[1].shape());
    const int at = in[0].shape().normalizedAxis(axis);
    return gatherTensor(flattenedUpTo(in[0], at, at + in[1].rank()), at, truePositions(in[1]));
  });
}

Tensor coordinatesOfTrue(KernelCall& in) {
  const std::vector<std::int64_t> positions = truePositions(in[0]);
  const Shape strides = rowMajorStrides(in[0].shape());
  Tensor result(DType::Int64, {std::ssize(positions), in[0].rank()});
  auto* to = result.data<std::int64_t>();
  for (const std::int64_t position : positions) {
    for (int axis = 0; axis < in[0].rank(); ++axis) {
      *to++ = position / strides[axis] % in[0].dim(axis);
    }
  }
  return result;
}

template <class Word> void chooseWords(const Tensor& flags, const std::array<Tensor, 2>& choices, Tensor& result) {
  runWide([&] {
    const auto* __restrict isTrue = flags.data<std::uint8_t>();
    const Word* __restrict ifFalse = choices[0].data<Word>();
    const Word* __restrict ifTrue = choices[1].data<Word>();
    Word* __restrict to = result.data<Word>();
    for (std::int64_t i = 0, count = result.size(); i < count; ++i) {
      const Word mask = isTrue[i] != 0 ? static_cast<Word>(~Word(0)) : Word(0);
      to[i] = (ifTrue[i] & mask) | (ifFalse[i] & ~mask);
    }
  });
}

Tensor chooseByCondition(KernelCall& in) {
  constexpr std::int64_t shortestRun = 16;
  const Shape shape = broadcastShapes(in[0].shape(), broadcastShapes(in[1].shape(), in[2].shape()));
  // One flag may hold for a long run of values, as for a whole image.
  Shape ofFlags = shape;
  for (int back = 1; back <= shape.rank() && (back > in[0].rank() || in[0].dim(-back) == 1); ++back) {
    ofFlags[shape.rank() - back] = 1;
  }
  const Tensor flags = broadcastTensor(in[0], shape.count() >= shortestRun * ofFlags.count() ? ofFlags : shape);
  const std::array<Tensor, 2> choices = {broadcastTensor(in[2], shape), broadcastTensor(in[1], shape)};
  Tensor result(in[1].dtype(), shape);
  const std::int64_t run = result.rawSize() / std::max<std::int64_t>(flags.size(), 1);
  const std::int64_t word = flags.size() == result.size() ? run : 0;
  if (word == 1) {
    chooseWords<std::uint8_t>(flags, choices, result);
  } else if (word == 4) {
    chooseWords<std::uint32_t>(flags, choices, result);
  } else if (word == 8) {
    chooseWords<std::uint64_t>(flags, choices, result);
  } else {
    for (std::int64_t i = 0; i < flags.size(); ++i) {
      std::memcpy(result.raw() + i * run, choices[flags.data<bool>()[i] ? 1 : 0].raw() + i * run, run);
    }
  }
  result.keep(in[1]);
  result.keep(in[2]);
  return result;
}

Value traceWhere(Call& call) {
  if (!call.has("x") && !call.has("y")) {
    const Operand condition = call.tensor("condition");
    return emit({condition}, {DType::Int64, {unknownDim, condition.rank()}}, coordinatesOfTrue);
  }
  const auto flat = [&](const char* name) {
    return call[name].as<RaggedValue>() != nullptr && call["condition"].as<RaggedValue>() != nullptr
               ? Value(call[name].as<RaggedValue>()->flatValues)
               : call[name];
  };
  const auto choices = toMatchingOperands({flat("x"), flat("y")});
  return mapValues(call["condition"], [&](const Operand& condition) {
    if (condition.dtype() != DType::Bool) {
      invalid("condition must be bool, not {} {}", condition.dtype(), condition.shape());
    }
    return emit({condition, choices[0], choices[1]},
                {choices[0].dtype(),
                 broadcastShapes(condition.shape(), broadcastShapes(choices[0].shape(), choices[1].shape()))},
                chooseByCondition);
  });
}

Value traceScatterOnto(Call& call, bool adds) {
  const auto operands = toMatchingOperands({call["tensor"], call["updates"]});
  return scatterInto(operands[0], call.indices("indices"), operands[1], adds);
}

} // namespace

void registerSelection(Library& library) {
  library.add("tf.where tf.compat.v1.where_v2", "condition, x=None, y=None",
              "x where true and y elsewhere; alone, the coordinates of what is true.", traceWhere);
  library.add("tf.gather", "params, indices, validate_indices=None, axis=None, batch_dims=0",
              "The slices at some positions of an axis.", traceGather);
  library.add("tf.nn.embedding_lookup", "params, ids", "The rows at some positions.",
              [](Call& call) { return invoke("tf.gather", {call["params"], call["ids"]}); });
  library.add("tf.gather_nd", "params, indices", "The slices at some coordinates.", [](Call& call) -> Value {
    const Operand source = call.tensor("params");
    const Operand indices = call.indices("indices");
    return emit({source, indices}, {source.dtype(), pointedShape(source.shape(), indices.shape())}, [](KernelCall& in) {
      const std::vector<std::int64_t> slices = pointedSlices(in[1], in[0].shape());
      return gatherTensor(flattenedUpTo(in[0], 0, static_cast<int>(in[1].dim(-1))), 0, slices)
          .reshaped(pointedShape(in[0].shape(), in[1].shape()));
    });
  });
  library.add("tf.boolean_mask", "tensor, mask, axis=None", "The slices where a mask is true.", traceBooleanMask);
  library.add("tf.tensor_scatter_nd_update", "tensor, indices, updates", "A copy with some slices replaced.",
              [](Call& call) { return traceScatterOnto(call, false); });
  library.add("tf.tensor_scatter_nd_add", "tensor, indices, updates", "A copy with some slices added to.",
              [](Call& call) { return traceScatterOnto(call, true); });
  library.add(
      "tf.math.unsorted_segment_sum", "data, segment_ids, num_segments", "The sum of the rows that have each id.",
      [](Call& call) {
        const Operand data = call.tensor("data");
        const Operand ids = call.indices("segment_ids");
        const Value kept = invoke("tf.greater_equal", {ids, 0});
        const Value rowShape =
            invoke("tf.slice", {invoke("tf.shape", {data}), integerList({ids.rank()}), integerList({-1})});
        const Value shape = invoke(
            "tf.concat",
            {Value::list({Value::list({castOperand(call.indices("num_segments"), DType::Int32)}), rowShape}), 0});
        const Value sums =
            invoke("tf.scatter_nd", {invoke("tf.expand_dims", {invoke("tf.boolean_mask", {ids, kept}), -1}),
                                     invoke("tf.boolean_mask", {data, kept}), shape});
        return invoke("tf.ensure_shape",
                      {sums, shapeValue(Shape{call.indices("num_segments").asDim()} + data.shape().slice(ids.rank()))});
      });
  library.add("tf.scatter_nd", "indices, updates, shape", "Zeros, with some slices added to.", [](Call& call) -> Value {
    const Operand updates = call.tensor("updates");
    return scatterInto(invokeTensor("tf.zeros", {call["shape"], updates.dtype()}), call.indices("indices"), updates,
                       true);
  });
}

} // namespace millrace
