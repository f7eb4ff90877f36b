#include "engine/kernels/support.h"
#include <cmath>

namespace millrace {

namespace {

Operand fillShape(const Operand& dims, const Operand& value) {
  if (value.rank() > 0) {
    invalid("the value must be a scalar, not of shape {}", value.shape());
  }
  return emit({dims, value}, {value.dtype(), dims.asShape()},
              [](KernelCall& in) { return Tensor::filled(shapeFrom(in[0]), in[1]); });
}

Operand uniformValue(DType dtype, bool isOne) { return isOne ? numberTensor(1, dtype) : Tensor::zeros(dtype, {}); }

Value fillLike(Call& call, bool isOne) {
  return mapValues(call["input"], [&](const Operand& x) {
    return fillShape(invokeTensor("tf.shape", {x}),
                     uniformValue(call.optionalDtype("dtype").value_or(x.dtype()), isOne));
  });
}

Operand convertArgument(Call& call) {
  return call.has("dtype") ? call.tensorOf("value", call.dtype("dtype")) : call.tensor("value");
}

Value traceConstant(Call& call) {
  const auto* array = call["value"].as<Symbol>();
  const Operand value = array != nullptr && array->isNumpy && call.has("dtype")
                            ? castOperand(call.tensor("value"), call.dtype("dtype"))
                            : convertArgument(call);
  if (!call.has("shape")) {
    return value;
  }
  return value.shape().count() == 1
             ? fillShape(call.indices("shape"), invokeTensor("tf.reshape", {value, Value::list({})}))
             : invokeTensor("tf.reshape", {value, call["shape"]});
}

Tensor makeRange(KernelCall& in) {
  return visitDType(TypeList<std::int32_t, std::int64_t, float, double>(), in[0].dtype(), [&]<class T>(T) {
    const double span = in[1].number() - in[0].number();
    if (in[2].number() == 0 || span * in[2].number() < 0) {
      invalid("cannot count from {} to {} in steps of {}", in[0].number(), in[1].number(), in[2].number());
    }
    const T start = *in[0].data<T>();
    const T step = *in[2].data<T>();
    const double steps =
        std::is_same_v<T, float> ? static_cast<float>(span) / static_cast<float>(step) : span / in[2].number();
    Tensor range(in[0].dtype(), {truncatedInteger(std::fmin(std::ceil(steps), 0x1p60))});
    for (std::int64_t i = 0; i < range.size(); ++i) {
      range.data<T>()[i] = start + static_cast<T>(i) * step;
    }
    return range;
  });
}

Value traceRangeOfNumbers(Call& call) {
  const std::vector<Value> bounds = {call.has("limit") ? call["start"] : Value(0),
                                     call.has("limit") ? call["limit"] : call["start"], call["delta"]};
  DType dtype = DType::Int32;
  for (const Value& bound : bounds) {
    dtype = std::max(dtype, isUnsigned(toOperand(bound).dtype()) ? DType::Int32 : toOperand(bound).dtype());
  }
  dtype = call.optionalDtype("dtype").value_or(dtype);
  std::vector<Operand> operands;
  operands.reserve(bounds.size());
  for (const Value& bound : bounds) {
    operands.push_back(castOperand(toOperand(bound, dtype), dtype));
  }
  return emit(operands, {dtype, {unknownDim}}, makeRange);
}

Value traceLinspace(Call& call) {
  const auto ends = toMatchingOperands({call["start"], call["stop"]});
  const DType dtype = isFloating(ends[0].dtype()) ? ends[0].dtype() : DType::Float64;
  const Operand count = call.indices("num");
  return emit({ends[0], ends[1], count}, {dtype, {count.asDim()}}, [dtype](KernelCall& in) {
    Tensor values(DType::Float64, {in[2].integer()});
    const double step =
        (in[1].number() - in[0].number()) / static_cast<double>(std::max<std::int64_t>(values.size() - 1, 1));
    for (std::int64_t i = 0; i < values.size(); ++i) {
      values.data<double>()[i] = in[0].number() + step * static_cast<double>(i);
    }
    return castTensor(values, dtype);
  });
}

Value traceOneHot(Call& call) {
  const Value& chosen = call.has("on_value") ? call["on_value"] : call["off_value"];
  const DType dtype = call.has("dtype") ? call.dtype("dtype")
                      : chosen.isNone() ? DType::Float32
                                        : toOperand(chosen).dtype();
  const Operand on = call.has("on_value") ? call.tensorOf("on_value", dtype) : uniformValue(dtype, true);
  const Operand off = call.has("off_value") ? call.tensorOf("off_value", dtype) : uniformValue(dtype, false);
  const Operand depth = call.indices("depth");
  const std::int64_t axis = call.has("axis") ? call.integer("axis") : -1;
  return mapValues(call["indices"], [&](const Operand& indices) {
    if (!isInteger(indices.dtype())) {
      invalid("indices must hold integers, not {} {}", indices.dtype(), indices.shape());
    }
    return emit({indices, depth, on, off}, {dtype, indices.shape().withInserted(axis, depth.asDim())},
                [axis](KernelCall& in) {
                  Tensor result = Tensor::filled(in[0].shape().withInserted(axis, in[1].integer()), in[3]);
                  const AxisView view(result.shape(), axis);
                  for (std::int64_t i = 0; i < in[0].size(); ++i) {
                    if (const std::int64_t index = in[0].integerAt(i); index >= 0 && index < view.length) {
                      result.copyFrom(view.lineStart(i) + index * view.inner, in[2], 0, 1);
                    }
                  }
                  return result;
                });
  });
}

Value traceSequenceMask(Call& call) {
  const Operand lengths = call.tensor("lengths");
  const Operand width =
      call.has("maxlen") ? call.indices("maxlen") : invokeTensor("tf.maximum", {invoke("tf.reduce_max", {lengths}), 0});
  const Operand mask = invokeTensor(
      "tf.less", {invoke("tf.range", {width}),
                  castOperand(invokeTensor("tf.expand_dims", {lengths, -1}),
                              std::max(width.dtype() == DType::UInt8 ? DType::Int32 : width.dtype(), DType::Int32))});
  return castOperand(mask, call.dtype("dtype"));
}

Value traceMeshgrid(Call& call) {
  std::vector<Value> axes = call["args"].items();
  const bool swaps = call.choice("indexing", {"xy", "ij"}) == 0 && axes.size() > 1;
  if (swaps) {
    std::swap(axes[0], axes[1]);
  }
  std::vector<Value> sizes;
  sizes.reserve(axes.size());
  for (const Value& axis : axes) {
    sizes.push_back(invoke("tf.size", {axis}));
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::vector<std::int64_t> shape(axes.size(), 1);
    shape[i] = -1;
    axes[i] = invoke("tf.broadcast_to", {invoke("tf.reshape", {axes[i], integerList(shape)}), Value::list(sizes)});
  }
  if (swaps) {
    std::swap(axes[0], axes[1]);
  }
  return Value::list(std::move(axes));
}

void registerTypes(Library& library) {
  for (auto dtype = DType::Bool; dtype < DType::Variant; dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    library.addConstant(fmt::format("tf.{{,dtypes.}}{}", dtype), dtype);
  }
  library.addConstant("tf.half", DType::Float16);
  library.addConstant("tf.double", DType::Float64);
  library.add("tf.{,dtypes.}as_dtype", "type_value", "A dtype, from its name.",
              [](Call& call) -> Value { return call.dtype("type_value"); });
  library.addProperty("DType.name", "The type's name.",
                      [](Call& call) -> Value { return std::string(dtypeName(call.dtype("self"))); });
  library.addProperty("DType.size", "Bytes per value.",
                      [](Call& call) -> Value { return itemSize(call.dtype("self")); });
  library.addProperty("DType.is_floating", "Whether it is a float type.",
                      [](Call& call) -> Value { return isFloating(call.dtype("self")); });
  library.addProperty("DType.is_integer", "Whether it is an integer type.",
                      [](Call& call) -> Value { return isInteger(call.dtype("self")); });
  for (const bool greatest : {false, true}) {
    library.addProperty(greatest ? "DType.max" : "DType.min", "The end of the type's range.", [greatest](Call& call) {
      return visitDType(NumberTypes(), call.dtype("self"), [&]<class T>(T) {
        return pythonValue(Tensor::scalar(greatest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest()),
                           Text::Kind::Str);
      });
    });
  }
}

} // namespace

void registerCreation(Library& library) {
  registerTypes(library);
  library.add("tf.constant", "value, dtype=None, shape=None", "A tensor from Python values.", traceConstant);
  library.add("tf.convert_to_tensor", "value, dtype=None", "A tensor from any value.",
              [](Call& call) -> Value { return convertArgument(call); });
  library.add("tf.{identity,stop_gradient}", "input", "The same tensor.",
              [](Call& call) { return mapValues(call["input"], [](const Operand& x) { return x; }); });
  library.add("tf.fill", "dims, value", "One value throughout.",
              [](Call& call) -> Value { return fillShape(call.indices("dims"), call.tensor("value")); });
  library.add("tf.zeros", "shape, dtype=tf.float32", "Zeros.", [](Call& call) -> Value {
    return fillShape(call.indices("shape"), uniformValue(call.dtype("dtype"), false));
  });
  library.add("tf.ones", "shape, dtype=tf.float32", "Ones.", [](Call& call) -> Value {
    return fillShape(call.indices("shape"), uniformValue(call.dtype("dtype"), true));
  });
  library.add("tf.zeros_like", "input, dtype=None", "Zeros in a tensor's shape.",
              [](Call& call) { return fillLike(call, false); });
  library.add("tf.ones_like", "input, dtype=None", "Ones in a tensor's shape.",
              [](Call& call) { return fillLike(call, true); });
  library.add("tf.range", "start, limit=None, delta=1, dtype=None", "Numbers in even steps.", traceRangeOfNumbers);
  library.add("tf.linspace", "start, stop, num", "Numbers from start to stop, both included.", traceLinspace);
  library.add("tf.one_hot", "indices, depth, on_value=None, off_value=None, axis=None, dtype=None",
              "A row per index, set at that position.", traceOneHot);
  library.add("tf.sequence_mask", "lengths, maxlen=None, dtype=tf.bool", "True for the first positions of each row.",
              traceSequenceMask);
  library.add("tf.meshgrid", "*args, indexing='xy'", "Coordinate grids.", traceMeshgrid);
}

} // namespace millrace
