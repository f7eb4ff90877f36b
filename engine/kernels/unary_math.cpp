#include "engine/core/vector_loops.h"
#include "engine/kernels/logarithm.h"
#include "engine/kernels/support.h"
#include <cmath>

namespace millrace {

namespace {

template <class Types, class Operation> Operand emitUnary(const Operand& input, Operation operation) {
  return throughFloat32(input, [&](const Operand& x) {
    return visitDType(Types(), x.dtype(), [&]<class T>(T) {
      using Result = std::conditional_t<std::is_same_v<decltype(operation(T())), bool>, bool, T>;
      return emit({x}, {dtypeOf<Result>(), x.shape()}, [operation](KernelCall& in) {
        const Tensor source = in.take(0);
        Tensor out =
            std::is_same_v<T, Result> && source.isWritable() ? source : Tensor(dtypeOf<Result>(), source.shape());
        const auto loop = [operation, from = source.data<T>(), to = out.data<Result>(), count = source.size()] {
          for (std::int64_t i = 0; i < count; ++i) {
            to[i] = static_cast<Result>(operation(from[i]));
          }
        };
        if constexpr (std::is_same_v<T, float> && !std::is_pointer_v<Operation>) {
          runWide(loop);
        } else {
          loop();
        }
        return out;
      });
    });
  });
}

using UnaryTracer = std::function<Operand(const Operand&)>;

void addUnary(Library& library, std::string_view names, std::string_view help, const UnaryTracer& trace) {
  library.add(names, "x", help, [trace](Call& call) { return mapValues(call["x"], trace); });
}

/// These call the C library for each value, so one loop per type serves them all.
void addRealFunction(Library& library, std::string_view names, std::string_view help, float (*narrow)(float),
                     double (*wide)(double)) {
  addUnary(library, names, help, [=](const Operand& x) {
    return x.dtype() == DType::Float64 ? emitUnary<TypeList<double>>(x, wide) : emitUnary<TypeList<float>>(x, narrow);
  });
}

template <class Function>
void addReal(Library& library, std::string_view names, std::string_view help, Function function) {
  addRealFunction(library, names, help, function, function);
}

/// For what the CPU has an instruction for, or a few.
template <class Function>
void addInlined(Library& library, std::string_view names, std::string_view help, Function function) {
  addUnary(library, names, help, [=](const Operand& x) { return emitUnary<TypeList<float, double>>(x, function); });
}

Operand absolute(const Operand& x) {
  if (x.dtype() != DType::Complex64) {
    return isUnsigned(x.dtype())
               ? x
               : emitUnary<TypeList<float, double, std::int64_t, std::int32_t, std::int16_t, std::int8_t>>(
                     x, [](auto v) { return v <= 0 ? 0 - v : v; });
  }
  return emit({x}, {DType::Float32, x.shape()}, [](KernelCall& in) {
    Tensor out(DType::Float32, in[0].shape());
    runWide([parts = in[0].data<float>(), to = out.data<float>(), count = out.size()] {
      for (std::int64_t i = 0; i < count; ++i) {
        to[i] = std::sqrt(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]);
      }
    });
    return out;
  });
}

Operand invertBits(const Operand& x) {
  return invokeTensor("tf.bitwise.bitwise_xor", {x, x.dtype() == DType::Bool ? Value(true) : Value(-1)});
}

Operand saturateCast(const Operand& x, DType dtype) {
  const auto [least, greatest] = dtypeRange(dtype);
  const auto [ownLeast, ownGreatest] = dtypeRange(x.dtype());
  const auto bound = [&](double limit) {
    Tensor value = numberTensor(limit, x.dtype());
    // The nearest float may lie just outside the integer's range.
    if (x.dtype() == DType::Float32 && std::abs(value.number()) >= std::abs(limit) && limit > 0x1p24) {
      value = Tensor::scalar(std::nextafter(*value.data<float>(), 0.0F));
    }
    return Operand(value);
  };
  const Operand raised = ownLeast < least ? invokeTensor("tf.maximum", {x, bound(least)}) : x;
  return castOperand(ownGreatest > greatest ? invokeTensor("tf.minimum", {raised, bound(greatest)}) : raised, dtype);
}

void registerRealFunctions(Library& library) {
  addUnary(library, "tf.{,math.}exp", "e to the power x.", [](const Operand& x) {
    return emitUnary<TypeList<float, double, Complex>>(x, [](auto v) { return std::exp(v); });
  });
  addReal(library, "tf.math.expm1", "exp(x) - 1.", [](auto x) { return std::expm1(x); });
  addInlined(library, "tf.math.log tf.compat.v1.log", "The natural logarithm.", [](auto x) { return logarithm(x); });
  addInlined(library, "tf.math.log1p tf.compat.v1.log1p", "log(1 + x).", [](auto x) { return logarithmOfOnePlus(x); });
  addInlined(library, "tf.{,math.}sqrt", "The square root.", [](auto x) { return std::sqrt(x); });
  addInlined(library, "tf.math.rsqrt tf.compat.v1.rsqrt", "1 / sqrt(x).", [](auto x) { return 1 / std::sqrt(x); });
  addInlined(library, "tf.math.reciprocal", "1 / x.", [](auto x) { return 1 / x; });
  addReal(library, "tf.{,math.}sin", "The sine.", [](auto x) { return std::sin(x); });
  addReal(library, "tf.{,math.}cos", "The cosine.", [](auto x) { return std::cos(x); });
  addReal(library, "tf.{,math.}tan", "The tangent.", [](auto x) { return std::tan(x); });
  addReal(library, "tf.{,math.}asin", "The inverse sine.", [](auto x) { return std::asin(x); });
  addReal(library, "tf.{,math.}acos", "The inverse cosine.", [](auto x) { return std::acos(x); });
  addReal(library, "tf.{,math.}atan", "The inverse tangent.", [](auto x) { return std::atan(x); });
  addReal(library, "tf.{,math.,nn.}tanh", "The hyperbolic tangent.", [](auto x) { return std::tanh(x); });
  addReal(library, "tf.math.erf", "The error function.", [](auto x) { return std::erf(x); });
  addReal(library, "tf.{,math.,nn.}sigmoid", "1 / (1 + exp(-x)).", [](auto x) { return 1 / (1 + std::exp(-x)); });
  addReal(library, "tf.{math,nn}.softplus", "log(1 + exp(x)).",
          [](auto x) { return x > 30 ? x : std::log1p(std::exp(x)); });
  addInlined(library, "tf.{,math.}floor", "Rounds down.", [](auto x) { return std::floor(x); });
  addInlined(library, "tf.math.ceil tf.compat.v1.ceil", "Rounds up.", [](auto x) { return std::ceil(x); });
  addInlined(library, "tf.math.rint", "Rounds half to even.", [](auto x) { return std::nearbyint(x); });
}

} // namespace

void registerUnaryMath(Library& library) {
  registerRealFunctions(library);
  addUnary(library, "tf.{,math.}round", "Rounds half to even; leaves integers.",
           [](const Operand& x) { return isInteger(x.dtype()) ? x : invokeTensor("tf.math.rint", {x}); });
  addUnary(library, "tf.{,math.}abs", "The absolute value.", absolute);
  addUnary(library, "tf.{,math.}negative", "-x.",
           [](const Operand& x) { return invokeTensor("tf.multiply", {x, -1}); });
  addUnary(library, "tf.{,math.}square", "x * x.",
           [](const Operand& x) { return invokeTensor("tf.multiply", {x, x}); });
  addUnary(library, "tf.{,math.}sign", "-1, 0 or 1.", [](const Operand& x) {
    return emitUnary<NumberTypes>(x, []<class T>(T v) { return v > 0 ? T(1) : v == 0 || std::isnan(v) ? v : T(-1); });
  });
  addUnary(library, "tf.math.is_nan tf.compat.v1.is_nan", "Whether each is NaN.",
           [](const Operand& x) { return emitUnary<FloatTypes>(x, [](auto v) { return std::isnan(v); }); });
  addUnary(library, "tf.math.is_inf", "Whether each is infinite.",
           [](const Operand& x) { return emitUnary<FloatTypes>(x, [](auto v) { return std::isinf(v); }); });
  addUnary(library, "tf.math.is_finite tf.compat.v1.is_finite", "Whether each is finite.",
           [](const Operand& x) { return emitUnary<FloatTypes>(x, [](auto v) { return std::isfinite(v); }); });
  addUnary(library, "tf.{,math.}logical_not", "The opposite of each bool.",
           [](const Operand& x) { return invokeTensor("tf.math.logical_xor", {x, true}); });
  addUnary(library, "tf.bitwise.invert", "~x.", invertBits);
  library.add("tf.nn.relu", "features", "Negative values become 0.",
              [](Call& call) { return invoke("tf.maximum", {call["features"], 0}); });
  library.add("tf.{,dtypes.}cast", "x, dtype", "Converts to another type; floats are truncated.", [](Call& call) {
    return mapValues(call["x"], [&](const Operand& x) { return castOperand(x, call.dtype("dtype")); });
  });
  library.add("tf.{,dtypes.}saturate_cast", "value, dtype", "Converts, keeping values within the new type's range.",
              [](Call& call) -> Value { return saturateCast(call.tensor("value"), call.dtype("dtype")); });
  const std::array<std::pair<const char*, DType>, 4> shorthands = {
      {{"float", DType::Float32}, {"double", DType::Float64}, {"int32", DType::Int32}, {"int64", DType::Int64}}};
  for (const auto& shorthand : shorthands) {
    addUnary(library, std::string("tf.compat.v1.to_") + shorthand.first, "A cast.",
             [dtype = shorthand.second](const Operand& x) { return castOperand(x, dtype); });
  }
}

} // namespace millrace
