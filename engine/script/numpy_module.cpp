#include "engine/core/tensor_ops.h"
#include "engine/formats/array_formats.h"
#include "engine/io/input_stream.h"
#include "engine/script/containers.h"
#include "engine/script/effects.h"
#include "engine/script/numpy_arrays.h"
#include "engine/script/operators.h"
#include "engine/script/python_library.h"

namespace millrace {

namespace {

Operand arrayArgument(Call& call, const char* name) {
  return call.converting(name, [&] { return toNumpyArray(call[name]); });
}

/// To NumPy, 'float' is a double.
DType arrayType(Call& call, DType usual = DType::Float64) {
  const bool isFloat = call["dtype"].as<Text>() != nullptr && call.text("dtype") == "float";
  return isFloat ? DType::Float64 : call.optionalDtype("dtype").value_or(usual);
}

Value typedArray(Call& call, const Tensor& array) {
  return numpyValue(castTensor(array, arrayType(call, array.dtype())));
}

/// The arrays to be joined, in their common type.
Value commonArrays(Call& call) {
  std::vector<Tensor> arrays;
  DType dtype = DType::Bool;
  for (const Value& item : iterateValue(call["arrays"])) {
    dtype = commonArrayType(dtype, arrays.emplace_back(toNumpyArray(item)).dtype());
  }
  std::vector<Value> converted;
  converted.reserve(arrays.size());
  for (const Tensor& array : arrays) {
    converted.emplace_back(castOperand(array, dtype));
  }
  return Value::list(std::move(converted));
}

/// A view that a TensorFlow function with one more argument makes.
Value viewBy(const char* function, ViewKind kind, const Value& array, const Value& argument) {
  return arrayView(array, kind, [function, argument = snapshotOf(argument)](const Value& whole) {
    return asNumpy(invoke(function, {Operand(toNumpyArray(whole)), argument}));
  });
}

Value loadArray(Call& call) {
  Trace::current().notePath(call["file"]);
  call.accept({"mmap_mode", "allow_pickle"});
  const Tensor bytes = readWholeFile(Trace::current().environment(), call.text("file"));
  try {
    return numpyValue(decodeNpy(bytes.text()));
  } catch (Error& error) {
    error.origin = {intern(call.text("file"))};
    throw;
  }
}

Operand asReal(const Operand& array) { return isFloating(array.dtype()) ? array : castOperand(array, DType::Float64); }

void registerArrayMath(Library& library) {
  for (const std::string name : {"sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil"}) {
    library.add("np." + name, "x", "As in NumPy.", [name](Call& call) {
      const Operand array = arrayArgument(call, "x");
      if (!isFloating(array.dtype()) && (name == "floor" || name == "ceil")) {
        return asNumpy(array);
      }
      const DType dtype = commonArrayType(array.dtype(), DType::Float16);
      return asNumpy(invoke("tf.math." + name, {castOperand(array, dtype)}));
    });
  }
  for (const std::string name : {"sum", "prod", "min", "max", "mean", "std"}) {
    library.add("{np,ndarray}." + name, "a, axis=None, keepdims=False", "As in NumPy.", [name](Call& call) {
      const Operand array = arrayArgument(call, "a");
      const Operand widened = name == "mean" || name == "std" ? asReal(array)
                              : name == "min" || name == "max" || isFloating(array.dtype())
                                  ? array
                                  : castOperand(array, isUnsigned(array.dtype()) ? DType::UInt64 : DType::Int64);
      return asNumpy(invoke("tf.math.reduce_" + name, {widened, call["axis"], call["keepdims"]}));
    });
  }
  library.add("np.expand_dims", "a, axis", "Adds a dimension of 1.",
              [](Call& call) { return viewBy("tf.expand_dims", ViewKind::Rows, call["a"], call["axis"]); });
  library.add("{np,ndarray}.squeeze", "a, axis=None", "Removes dimensions of 1.",
              [](Call& call) { return viewBy("tf.squeeze", ViewKind::Rows, call["a"], call["axis"]); });
  library.add("{np,ndarray}.transpose", "a, axes=None", "Reorders the dimensions.",
              [](Call& call) { return viewBy("tf.transpose", ViewKind::Strided, call["a"], call["axes"]); });
  library.add("{np,ndarray}.reshape", "a, *args", "The same values in another shape.", [](Call& call) {
    const auto& dims = call["args"].items();
    return viewBy("tf.reshape", ViewKind::Reshaped, call["a"],
                  dims.size() == 1 && dims.front().as<Sequence>() != nullptr ? dims.front() : call["args"]);
  });
  library.add("np.concatenate", "arrays, axis=0", "Joins arrays along an axis.",
              [](Call& call) { return asNumpy(invoke("tf.concat", {commonArrays(call), call["axis"]})); });
  library.add("np.stack", "arrays, axis=0", "Joins arrays along a new axis.",
              [](Call& call) { return asNumpy(invoke("tf.stack", {commonArrays(call), call["axis"]})); });
}

/// Those that are a TensorFlow function under another name, with the same arguments in the same order.
void registerBorrowedFunctions(Library& library) {
  static constexpr std::array<std::array<const char*, 3>, 9> borrowed = {
      {{"np.{abs,absolute}", "a", "tf.abs"},
       {"{np,ndarray}.round", "a", "tf.round"},
       {"{np,ndarray}.clip", "a, a_min, a_max", "tf.clip_by_value"},
       {"{np,ndarray}.repeat", "a, repeats, axis=None", "tf.repeat"},
       {"np.sort", "a, axis=-1", "tf.sort"},
       {"np.zeros_like", "a, dtype=None", "tf.zeros_like"},
       {"np.ones_like", "a, dtype=None", "tf.ones_like"},
       {"{np,ndarray}.all", "a, axis=None", "tf.reduce_all"},
       {"{np,ndarray}.any", "a, axis=None", "tf.reduce_any"}}};
  for (const auto& entry : borrowed) {
    library.add(entry[0], entry[1], "As in NumPy.",
                [parameters = parseSignature(entry[1]), function = entry[2]](Call& call) {
                  std::vector<Value> arguments;
                  for (const Parameter& parameter : parameters) {
                    arguments.push_back(arguments.empty() ? Value(arrayArgument(call, "a")) : call[parameter.name]);
                  }
                  return asNumpy(invoke(function, arguments));
                });
  }
}

Value flattenedArray(Call& call) { return invoke("np.reshape", {asNumpy(call["a"]), -1}); }

void registerArraySearches(Library& library) {
  for (const std::string name : {"minimum", "maximum"}) {
    library.add("np." + name, "a, b", "As in NumPy.", [name](Call& call) {
      const Value first = call["a"].isNumber() ? call["a"] : asNumpy(call["a"]);
      const DType dtype = toNumpyArray(binaryOperator("*", first, call["b"])).dtype();
      return asNumpy(invoke(
          "tf." + name, {castOperand(arrayArgument(call, "a"), dtype), castOperand(arrayArgument(call, "b"), dtype)}));
    });
  }
  for (const std::string name : {"argmax", "argmin"}) {
    library.add("{np,ndarray}." + name, "a, axis=None", "As in NumPy.", [name](Call& call) {
      return asNumpy(invoke("tf." + name,
                            {call.has("axis") ? Value(arrayArgument(call, "a")) : flattenedArray(call), call["axis"]}));
    });
  }
  library.add("np.argsort", "a, axis=-1", "The positions that would sort it, stably.", [](Call& call) {
    return asNumpy(castOperand(invokeTensor("tf.argsort", {arrayArgument(call, "a"), call["axis"]}), DType::Int64));
  });
  library.add("np.unique", "a", "The distinct values, sorted.", [](Call& call) {
    const Value distinct = asNumpy(invoke("tf.unique", {flattenedArray(call)}).field("y"));
    return invoke("np.array", {invoke("sorted", {invoke("ndarray.tolist", {distinct})}), toOperand(distinct).dtype()});
  });
  library.add("np.where", "condition, x, y", "x where true, and y elsewhere.", [](Call& call) {
    const DType dtype = toNumpyArray(binaryOperator("+", invoke("np.array", {call["x"]}), call["y"])).dtype();
    return asNumpy(invoke("tf.where", {call["condition"], castOperand(arrayArgument(call, "x"), dtype),
                                       castOperand(arrayArgument(call, "y"), dtype)}));
  });
}

} // namespace

void registerNumpy(Library& library) {
  for (auto dtype = DType::Int8; dtype <= DType::Float64; dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    library.addConstant(fmt::format("np.{}", dtype), dtype);
  }
  library.addConstant("np.bool_", DType::Bool);
  library.addConstant("np.newaxis", {});
  library.add("np.array {np,ndarray}.copy", "object, dtype=None", "A new array.",
              [](Call& call) { return typedArray(call, toNumpyArray(call["object"])); });
  library.add("np.asarray", "object, dtype=None", "The same array, if it is one of that type.", [](Call& call) {
    const Tensor array = toNumpyArray(call["object"]);
    return isNumpy(call["object"]) && arrayType(call, array.dtype()) == array.dtype() ? call["object"]
                                                                                      : typedArray(call, array);
  });
  library.add("np.load", "file, mmap_mode=None, allow_pickle=False", "The array in a .npy file.", loadArray);
  library.add("np.zeros", "shape, dtype=tf.float64", "An array of zeros.",
              [](Call& call) { return numpyValue(Tensor::zeros(arrayType(call), Shape(call.integers("shape")))); });
  library.add("np.ones", "shape, dtype=tf.float64", "An array of ones.", [](Call& call) {
    return numpyValue(Tensor::filled(Shape(call.integers("shape")), numberTensor(1, arrayType(call))));
  });
  library.add("np.arange", "*args, dtype=None", "Evenly spaced numbers.", [](Call& call) {
    return typedArray(
        call, toNumpyArray(invoke("tf.range", call["args"].items(), {{"dtype", toNumpyArray(call["args"]).dtype()}})));
  });
  library.add("np.linspace", "start, stop, num=50, dtype=None", "Numbers from start to stop.", [](Call& call) {
    const Value values =
        invoke("tf.linspace", {Operand(Tensor::scalar(call.number("start"))), call["stop"], call["num"]});
    return typedArray(call, toNumpyArray(isInteger(arrayType(call)) ? invoke("tf.floor", {values}) : values));
  });
  library.add("ndarray.astype", "self, dtype", "A copy of another type.",
              [](Call& call) { return typedArray(call, toNumpyArray(call["self"])); });
  library.add("ndarray.{tolist,item}", "self", "The values as Python lists and numbers.",
              [](Call& call) { return pythonValue(toNumpyArray(call["self"]), Text::Kind::Str); });
  library.add("ndarray.flatten", "a", "A copy in one dimension.", flattenedArray);
  library.add("ndarray.ravel", "self", "The values in one dimension.",
              [](Call& call) { return invoke("np.reshape", {call["self"], -1}); });
  library.addProperty("ndarray.shape", "The dimensions.",
                      [](Call& call) { return Value::tuple(shapeValue(call.tensor("self").shape()).items()); });
  library.addProperty("ndarray.dtype", "The type of the values.",
                      [](Call& call) -> Value { return call.tensor("self").dtype(); });
  library.addProperty("ndarray.ndim", "The number of dimensions.",
                      [](Call& call) -> Value { return call.tensor("self").rank(); });
  library.addProperty("ndarray.size", "The number of values.",
                      [](Call& call) -> Value { return call.tensor("self").shape().count(); });
  library.addProperty("ndarray.T", "The transpose.", [](Call& call) { return invoke("np.transpose", {call["self"]}); });
  library.add("np.{eye,identity}", "N, M=None, dtype=tf.float64", "An identity matrix.",
              [](Call& call) { return asNumpy(invoke("tf.eye", {call["N"], call["M"], Value(), arrayType(call)})); });
  library.add("np.full", "shape, fill_value, dtype=None", "An array of one value.", [](Call& call) {
    return typedArray(call, Tensor::filled(Shape(call.integers("shape")), toNumpyArray(call["fill_value"])));
  });
  registerArrayMath(library);
  registerBorrowedFunctions(library);
  registerArraySearches(library);
}

} // namespace millrace
