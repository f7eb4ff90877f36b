#include "engine/kernels/support.h"

namespace millrace {

namespace {

struct TensorList final : Variant {
  /// What was never written reads as zeros, in the shape of the others or else of `like`, whose first axis is empty.
  Tensor at(std::int64_t index, const Tensor& like) const {
    if (index < 0 || index >= std::ssize(items)) {
      invalid("the index {} is out of range for a TensorArray of size {}", index, items.size());
    }
    const auto written =
        items[index] ? items.begin() + index : std::ranges::find_if(items, &std::optional<Tensor>::has_value);
    const Tensor found = written != items.end() ? written->value_or(Tensor()) : Tensor();
    if (written == items.end() && like.rank() == 0) {
      invalid("nothing has been written to the TensorArray, and element_shape is not given in full");
    }
    return items[index] ? found
                        : Tensor::zeros(like.dtype(), written != items.end() ? found.shape() : like.shape().slice(1));
  }

  /// Mutable so that a write to a list that nothing else holds need not copy it.
  mutable std::vector<std::optional<Tensor>> items;
  bool grows = false;
};

/// A TensorArray while tracing: a record of its list, and a tensor with no rows that carries the items' type and shape.
struct TracedArray {
  static TracedArray of(Call& call) {
    const Value& self = call["self"];
    return {toOperand(self.items().at(0)), toOperand(self.items().at(1))};
  }
  Value value() const { return Value::record("TensorArray", {{"TensorArray", list}, {"like", like}}); }
  Shape itemShape() const { return like.rank() < 1 ? Shape::unknown() : like.shape().slice(1); }

  Operand list;
  Operand like;
};

/// At run time it is a scalar if the shape is not fully known.
Operand likeOf(DType dtype, const Shape& item) {
  const Shape shape = item.hasRank() ? item.withInserted(0, 0) : item;
  return emit(
      {}, {dtype, shape}, [=](KernelCall&) { return Tensor::zeros(dtype, item.isFullyKnown() ? shape : Shape()); },
      Purity::Fresh);
}

Value traceNewArray(Call& call) {
  call.accept({"clear_after_read", "infer_shape"});
  if (Trace::current().graph == nullptr) {
    unsupported("a TensorArray works only inside a stage's function");
  }
  const Operand list = emit(
      {call.has("size") ? call.indices("size") : int64Operand(0)}, {DType::Variant, {}},
      [grows = call.has("dynamic_size") && call.flag("dynamic_size")](KernelCall& in) {
        requireTensorBytes(Shape{in[0].integer()}.count(), sizeof(Tensor));
        const auto made = std::make_shared<TensorList>();
        made->items.resize(std::max<std::int64_t>(in[0].integer(), 0));
        made->grows = grows;
        return Tensor::variant(made);
      },
      Purity::Fresh);
  return TracedArray{list, likeOf(call.dtype("dtype"), call.shape("element_shape"))}.value();
}

/// `change(items, in)` gets the items of the first input, to make those of the result.
template <class Change> Operand emitChange(const std::vector<Operand>& inputs, Change change) {
  return emit(inputs, {DType::Variant, {}}, [change](KernelCall& in) {
    Tensor list = in.take(0);
    if (!list.owner().isUnique()) {
      list = Tensor::variant(std::make_shared<TensorList>(list.as<TensorList>()));
    }
    change(list.as<TensorList>(), in);
    return list;
  });
}

void store(const TensorList& list, std::int64_t index, Tensor item) {
  if (index < 0 || (index >= std::ssize(list.items) && !list.grows)) {
    invalid("the index {} is out of range for a TensorArray of size {}", index, list.items.size());
  }
  requireTensorBytes(index, sizeof(Tensor));
  list.items.resize(std::max(std::ssize(list.items), index + 1));
  list.items[index] = std::move(item);
}

Value traceWrite(Call& call) {
  const TracedArray array = TracedArray::of(call);
  const Operand list =
      emitChange({array.list, call.indices("index"), call.tensorOf("value", array.like.dtype())},
                 [](const TensorList& items, KernelCall& in) { store(items, in[1].integer(), in[2]); });
  return TracedArray{list, array.like}.value();
}

Value traceUnstackInto(Call& call) {
  const TracedArray array = TracedArray::of(call);
  const Operand rows = call.tensorOf("value", array.like.dtype());
  const Operand list = emitChange({array.list, rows}, [](const TensorList& items, KernelCall& in) {
    items.items.assign(in[1].dim(0), std::nullopt);
    for (std::int64_t row = 0; row < in[1].dim(0); ++row) {
      items.items[row] = in[1].row(row);
    }
  });
  return TracedArray{list, rows.rank() > 0 ? likeOf(rows.dtype(), rows.shape().slice(1)) : array.like}.value();
}

Value traceJoin(Call& call, bool addsAxis) {
  const TracedArray array = TracedArray::of(call);
  const Shape item = array.itemShape();
  const Shape shape = !item.hasRank() ? item
                      : addsAxis      ? item.withInserted(0, unknownDim)
                                      : item.withDim(0, unknownDim);
  return emit({array.list, array.like}, {array.like.dtype(), shape}, [addsAxis](KernelCall& in) {
    const auto& list = in[0].as<TensorList>();
    std::vector<Tensor> parts;
    for (std::int64_t i = 0; i < std::ssize(list.items); ++i) {
      const Tensor part = list.at(i, in[1]);
      parts.push_back(addsAxis ? part.reshaped(part.shape().withInserted(0, 1)) : part);
    }
    if (parts.empty() && (in[1].rank() == 0 || !addsAxis)) {
      invalid(
          "the TensorArray is empty, so the shape of its items is not known; give element_shape in full, and stack it");
    }
    return parts.empty() ? in[1] : concatTensors(parts, 0);
  });
}

} // namespace

void registerTensorArrays(Library& library) {
  library.add("tf.TensorArray",
              "dtype, size=None, dynamic_size=None, clear_after_read=None, infer_shape=True, element_shape=None",
              "A list of tensors that a loop can fill.", traceNewArray);
  library.add("TensorArray.write", "self, index, value", "The array with that item set.", traceWrite);
  library.add("TensorArray.unstack", "self, value", "The array with a tensor's rows as its items.", traceUnstackInto);
  library.add("TensorArray.read", "self, index", "One item.", [](Call& call) -> Value {
    const TracedArray array = TracedArray::of(call);
    return emit({array.list, call.indices("index"), array.like}, {array.like.dtype(), array.itemShape()},
                [](KernelCall& in) { return in[0].as<TensorList>().at(in[1].integer(), in[2]); });
  });
  library.add("TensorArray.stack", "self", "The items along a new first axis.",
              [](Call& call) { return traceJoin(call, true); });
  library.add("TensorArray.concat", "self", "The items joined along their first axis.",
              [](Call& call) { return traceJoin(call, false); });
  library.add("TensorArray.size", "self", "The number of items.", [](Call& call) -> Value {
    return emit({TracedArray::of(call).list}, {DType::Int32, {}}, [](KernelCall& in) {
      return Tensor::scalar(static_cast<std::int32_t>(in[0].as<TensorList>().items.size()));
    });
  });
}

} // namespace millrace
