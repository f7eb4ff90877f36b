#include "engine/kernels/slicing.h"

#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

struct IndexItem {
  enum class Kind : std::uint8_t { Position, Range, NewAxis, Ellipsis };

  Kind kind;
  /// Which inputs of the node hold the position, or the start, stop and step; 0 where there is none.
  std::array<std::size_t, 3> inputs{};
};

struct StridedView {
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
};

/// `bound(input)` gives nothing while tracing if that input's value is not known yet.
template <class Bound> StridedView resolveIndex(const std::vector<IndexItem>& items, const Shape& source, Bound bound) {
  using enum IndexItem::Kind;
  const auto consumed =
      std::count_if(items.begin(), items.end(), [](const IndexItem& item) { return item.kind <= Range; });
  if (consumed > source.rank()) {
    invalid("{} indices are too many for shape {}", consumed, source);
  }
  const Shape strides = rowMajorStrides(source);
  StridedView view;
  int axis = 0;
  const auto add = [&](std::int64_t dim, std::int64_t stride) {
    view.shape.append(dim);
    view.strides.append(stride);
  };
  const auto keepUntil = [&](std::int64_t end) {
    for (; axis < end; ++axis) {
      add(source[axis], strides[axis]);
    }
  };
  for (const IndexItem& item : items) {
    if (item.kind == NewAxis) {
      add(1, 0);
      continue;
    }
    if (item.kind == Ellipsis) {
      keepUntil(axis + source.rank() - consumed);
      continue;
    }
    std::array<std::optional<std::int64_t>, 3> values;
    bool known = source[axis] != unknownDim;
    for (std::size_t i = 0; i < 3; ++i) {
      if (item.inputs[i] != 0) {
        values[i] = bound(item.inputs[i]);
        known = known && values[i];
      }
    }
    if (item.kind == Range) {
      const SliceRange range = known ? resolveSlice(values[0], values[1], values[2].value_or(1), source[axis])
                                     : SliceRange{0, 0, unknownDim};
      view.offset += range.start * strides[axis];
      add(range.count, range.count > 1 ? range.step * strides[axis] : 0);
    } else if (known) {
      const std::int64_t position = values[0].value_or(0);
      if (position < -source[axis] || position >= source[axis]) {
        invalid("index {} is out of range for axis {} of shape {}", position, axis, source);
      }
      view.offset += (position < 0 ? position + source[axis] : position) * strides[axis];
    }
    ++axis;
  }
  keepUntil(source.rank());
  return view;
}

Value traceGetItem(Call& call) {
  const Operand x = call.tensor("self");
  const Value& index = call["index"];
  if (index.as<Symbol>() != nullptr && toOperand(index).dtype() == DType::Bool) {
    return invoke("tf.boolean_mask", {x, index});
  }
  std::vector<Operand> operands = {x};
  const auto addInput = [&](const Value& value) -> std::size_t {
    if (value.isNone()) {
      return 0;
    }
    const Operand& operand = operands.emplace_back(toOperand(value, DType::Int64));
    if (!isInteger(operand.dtype()) || operand.rank() > 0) {
      invalid("an index must be an integer scalar, not {} {}; use tf.gather", operand.dtype(), operand.shape());
    }
    return operands.size() - 1;
  };
  std::vector<IndexItem> items;
  for (const Value& item :
       index.typeName() == "tuple" || index.typeName() == "list" ? index.items() : std::vector{index}) {
    if (item.isRecord("slice")) {
      items.push_back({IndexItem::Kind::Range,
                       {addInput(item.field("start")), addInput(item.field("stop")), addInput(item.field("step"))}});
    } else if (item.isNone() || item.isRecord("ellipsis")) {
      items.push_back({item.isNone() ? IndexItem::Kind::NewAxis : IndexItem::Kind::Ellipsis});
    } else {
      items.push_back({IndexItem::Kind::Position, {addInput(item)}});
    }
  }
  if (std::count_if(items.begin(), items.end(),
                    [](const IndexItem& item) { return item.kind == IndexItem::Kind::Ellipsis; }) > 1) {
    invalid("an index may have only one ellipsis");
  }

  const auto constantAt = [&](std::size_t input) {
    return operands[input].constant() != nullptr ? std::optional(operands[input].asDim()) : std::nullopt;
  };
  const StridedView known =
      x.shape().hasRank() ? resolveIndex(items, x.shape(), constantAt) : StridedView{Shape::unknown()};
  KnownItems picked;
  if (const KnownItems all = x.knownItems();
      !all.empty() && known.shape.rank() <= 1 &&
      std::all_of(operands.begin() + 1, operands.end(),
                  [](const Operand& bound) { return bound.constant() != nullptr; })) {
    for (std::int64_t i = 0; i < known.shape.count(); ++i) {
      picked.push_back(all[known.offset + i * known.strides[0]]);
    }
  }
  return emit(operands, {x.dtype(), known.shape},
              [items](KernelCall& in) {
                const StridedView view = resolveIndex(
                    items, in[0].shape(), [&](std::size_t input) { return std::optional(in[input].integer()); });
                return copyStrided(in[0], view.shape, view.strides, view.offset);
              })
      .withKnownItems(picked);
}

Value traceSlice(Call& call) {
  const Operand x = call.tensor("input_");
  const Operand begin = call.indices("begin");
  const Operand size = call.indices("size");
  Shape shape = size.asShape().mergedWith(Shape::ofRank(x.rank()));
  const KnownItems starts = begin.knownItems();
  const KnownItems sizes = size.knownItems();
  for (int i = 0; i < std::min(std::ssize(starts), std::ssize(sizes)); ++i) {
    if (sizes[i] == -1 && starts[i] && x.shape().dim(i) >= 0) {
      shape[i] = x.shape()[i] - starts[i].value_or(0);
    }
  }
  return emit({x, begin, size}, {x.dtype(), shape}, [](KernelCall& in) {
    const Shape from = shapeFrom(in[1]);
    Shape extent = shapeFrom(in[2]);
    for (int i = 0; i < std::min({extent.rank(), from.rank(), in[0].rank()}); ++i) {
      extent[i] = extent[i] == -1 ? in[0].dim(i) - from[i] : extent[i];
    }
    return sliceTensor(in[0], from, extent);
  });
}

/// `given` holds the sizes, one of which may be -1, or is empty for `count` equal parts.
std::vector<std::int64_t> partSizes(std::vector<std::int64_t> given, std::int64_t count, std::int64_t length) {
  if (length == unknownDim) {
    given.resize(count, unknownDim);
    return given;
  }
  if (given.empty()) {
    given.assign(count, length / count);
  }
  const auto free = std::find(given.begin(), given.end(), -1);
  if (free != given.end()) {
    *free = length - 1 - std::accumulate(given.begin(), given.end(), std::int64_t{0});
  }
  if (std::accumulate(given.begin(), given.end(), std::int64_t{0}) != length) {
    invalid("a dimension of {} cannot be split into these {} parts", length, count);
  }
  return given;
}

Tensor sliceAlong(const Tensor& tensor, std::int64_t axis, std::int64_t start, std::int64_t size) {
  return sliceTensor(tensor, Shape(std::vector<std::int64_t>(tensor.rank())).withDim(axis, start),
                     tensor.shape().withDim(axis, size));
}

Value traceSplit(Call& call) {
  const Operand x = call.tensor("value");
  const Operand sizes = call.indices("num_or_size_splits");
  const std::int64_t axis = call.integer("axis");
  const std::int64_t count = call.has("num")     ? call.integer("num")
                             : sizes.rank() == 0 ? sizes.asDim()
                                                 : sizes.shape().count();
  if (count < 1 || count > limits::stages) {
    invalid("the number of parts must be known before the pipeline runs, and from 1 to {}", limits::stages);
  }
  const auto listed = [](const Tensor& given) {
    return given.rank() == 0 ? std::vector<std::int64_t>() : given.integers();
  };
  std::vector<TensorSpec> specs;
  for (const std::int64_t size : sizes.constant() != nullptr
                                     ? partSizes(listed(*sizes.constant()), count, x.shape().dim(axis))
                                     : partSizes({}, count, unknownDim)) {
    specs.push_back({x.dtype(), x.shape().withDim(axis, size)});
  }
  if (std::ssize(specs) != count) {
    invalid("num is {} but there are {} sizes", count, specs.size());
  }
  return Value::list(toValues(emitMany({x, sizes}, specs, [=](KernelCall& in) {
    const std::vector<std::int64_t> parts = partSizes(listed(in[1]), count, in[0].dim(axis));
    if (std::ssize(parts) != count) {
      invalid("num is {} but there are {} sizes", count, parts.size());
    }
    for (std::int64_t i = 0, start = 0; i < count; start += parts[i++]) {
      in.output(i) = sliceAlong(in[0], axis, start, parts[i]);
    }
  })));
}

Value traceUnstack(Call& call) {
  const Operand x = call.tensor("value");
  const std::int64_t axis = call.integer("axis");
  const std::int64_t count = call.has("num") ? call.integer("num") : x.shape().dim(axis);
  if (count < 0) {
    invalid("the size of axis {} of shape {} is not known; pass num", axis, x.shape());
  }
  requireItemCount(multiplyDims(count, 100));
  std::vector<Operand> parts =
      emitMany({x}, std::vector<TensorSpec>(count, {x.dtype(), x.shape().withoutAxis(axis)}), [=](KernelCall& in) {
        if (in[0].dim(axis) != count) {
          invalid("expected {} parts along axis {}, but the shape is {}", count, axis, in[0].shape());
        }
        for (std::int64_t i = 0; i < count; ++i) {
          in.output(i) = sliceAlong(in[0], axis, i, 1).reshaped(in[0].shape().withoutAxis(axis));
        }
      });
  const KnownItems known = x.knownItems();
  for (std::size_t i = 0; known.size() == parts.size() && i < parts.size(); ++i) {
    parts[i] = parts[i].withKnownItems({known[i]});
  }
  return Value::list(toValues(parts));
}

} // namespace

SliceRange resolveSlice(std::optional<std::int64_t> start, std::optional<std::int64_t> stop, std::int64_t step,
                        std::int64_t length) {
  if (step == 0) {
    invalid("a slice's step must not be 0");
  }
  step = std::max(step, -std::numeric_limits<std::int64_t>::max());
  const std::int64_t least = step > 0 ? 0 : -1;
  const auto resolved = [&](std::optional<std::int64_t> bound, bool isLow) {
    return bound   ? std::clamp(*bound < 0 ? *bound + length : *bound, least, length + least)
           : isLow ? least
                   : length + least;
  };
  const std::int64_t first = resolved(start, step > 0);
  const std::int64_t distance = (resolved(stop, step < 0) - first) * (step > 0 ? 1 : -1);
  return {first, step, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0};
}

void registerSlicing(Library& library) {
  library.addConstant("tf.newaxis", {});
  library.add("Tensor.__getitem__", "self, index",
              "Indexing with integers, slices, tf.newaxis and an ellipsis, or a mask.", traceGetItem);
  library.add("tf.slice", "input_, begin, size", "A block of a tensor; a size of -1 reaches the end.", traceSlice);
  library.add("tf.strided_slice", "input_, begin, end, strides=None", "A slice of each axis.", [](Call& call) {
    const Operand begin = call.indices("begin");
    std::vector<Value> ranges;
    for (std::int64_t i = 0; i < begin.shape().count(); ++i) {
      const auto bound = [&](const char* name) {
        return call.has(name) ? invoke("Tensor.__getitem__", {call.indices(name), i}) : Value();
      };
      ranges.push_back(
          Value::record("slice", {{"start", bound("begin")}, {"stop", bound("end")}, {"step", bound("strides")}}));
    }
    return invoke("Tensor.__getitem__", {call["input_"], Value::tuple(ranges)});
  });
  library.add("tf.split", "value, num_or_size_splits, axis=0, num=None", "Cuts along an axis.", traceSplit);
  library.add("tf.unstack", "value, num=None, axis=0", "The slices along an axis, without it.", traceUnstack);
}

} // namespace millrace
