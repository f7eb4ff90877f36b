#include "engine/core/strings_builder.h"
#include "engine/core/vector_loops.h"
#include "engine/function/scalar_program.h"
#include "engine/kernels/support.h"
#include <cmath>

namespace millrace {

namespace {

enum class Operands : std::uint8_t { BothVary, LeftIsScalar, RightIsScalar };
using BinaryLoop = void (*)(const char* left, const char* right, char* out, std::int64_t count, Operands operands);

template <class Operation, class T>
using ResultOf = std::conditional_t<std::is_same_v<decltype(Operation()(T(), T())), bool>, bool, T>;

template <class Operation> constexpr std::optional<FloatOperation> vectorLoopOf;
template <> constexpr std::optional<FloatOperation> vectorLoopOf<std::plus<>> = FloatOperation::Add;
template <> constexpr std::optional<FloatOperation> vectorLoopOf<std::minus<>> = FloatOperation::Subtract;
template <> constexpr std::optional<FloatOperation> vectorLoopOf<std::multiplies<>> = FloatOperation::Multiply;
template <> constexpr std::optional<FloatOperation> vectorLoopOf<std::divides<>> = FloatOperation::Divide;

template <class Operation, class T> std::uint64_t binaryStep(std::uint64_t left, std::uint64_t right) {
  return toWord(static_cast<ResultOf<Operation, T>>(Operation()(fromWord<T>(left), fromWord<T>(right))));
}

template <class Operation, class T>
void binaryLoop(const char* left, const char* right, char* out, std::int64_t count, Operands operands) {
  using Result = ResultOf<Operation, T>;
  const auto* a = reinterpret_cast<const T*>(left);
  const auto* b = reinterpret_cast<const T*>(right);
  auto* results = reinterpret_cast<Result*>(out);
  if constexpr (std::is_same_v<T, float> && vectorLoopOf<Operation>.has_value()) {
    if (operands != Operands::LeftIsScalar) {
      combineFloats(*vectorLoopOf<Operation>, a, b, operands == Operands::RightIsScalar, results, count);
      return;
    }
  }
  const auto loop = [=] {
    const Operation apply;
    if (operands == Operands::BothVary) {
      for (std::int64_t i = 0; i < count; ++i) {
        results[i] = static_cast<Result>(apply(a[i], b[i]));
      }
    } else if (const T fixed = operands == Operands::LeftIsScalar ? *a : *b; operands == Operands::LeftIsScalar) {
      for (std::int64_t i = 0; i < count; ++i) {
        results[i] = static_cast<Result>(apply(fixed, b[i]));
      }
    } else {
      for (std::int64_t i = 0; i < count; ++i) {
        results[i] = static_cast<Result>(apply(a[i], fixed));
      }
    }
  };
  if constexpr (std::is_same_v<T, float>) {
    runWide(loop);
  } else {
    loop();
  }
}

bool isSuffixOf(const Shape& part, const Shape& whole) {
  return part.rank() <= whole.rank() && whole.slice(whole.rank() - part.rank()) == part;
}

/// For a short operand that repeats, such as one value per colour channel.
void runRepeating(BinaryLoop loop, const Tensor& left, const Tensor& right, Tensor& out) {
  const std::int64_t period = right.size();
  const Tensor tile = broadcastTensor(
      right.reshaped({period}), {std::max<std::int64_t>(std::min<std::int64_t>(out.size(), 2048) / period, 1), period});
  for (std::int64_t at = 0; at < out.size(); at += tile.size()) {
    loop(left.raw() + at * itemSize(left.dtype()), tile.raw(), out.raw() + at * itemSize(out.dtype()),
         std::min(tile.size(), out.size() - at), Operands::BothVary);
  }
}

void runBinary(KernelCall& in, DType resultType, BinaryLoop loop) {
  Tensor& out = in.output();
  if (in[0].rank() == 0 && in[1].rank() == 0) {
    out.setUnsetScalar(resultType);
    loop(in[0].raw(), in[1].raw(), out.raw(), 1, Operands::BothVary);
    return;
  }
  const Shape shape = broadcastShapes(in[0].shape(), in[1].shape());
  const Tensor left = in[0].size() == 1 || in[0].shape() == shape ? in.take(0) : broadcastTensor(in[0], shape);
  const Tensor& right = in[1];
  out = left.dtype() == resultType && left.shape() == shape && left.isWritable() ? left : Tensor(resultType, shape);
  if (out.size() == 0) {
    return;
  }
  if (right.size() == 1 || left.size() == 1) {
    loop(left.raw(), right.raw(), out.raw(), out.size(),
         right.size() == 1 ? Operands::RightIsScalar : Operands::LeftIsScalar);
  } else if (right.size() < out.size() && isSuffixOf(right.shape(), shape)) {
    runRepeating(loop, left, right, out);
  } else {
    loop(left.raw(), broadcastTensor(right, shape).raw(), out.raw(), out.size(), Operands::BothVary);
  }
}

template <class T> void requireDivisor(T divisor) {
  if (divisor == 0) {
    invalid("integer division by zero");
  }
}

struct FloorMod {
  template <class T> T operator()(T a, T b) const {
    T remainder = 0;
    if constexpr (std::is_floating_point_v<T>) {
      remainder = std::fmod(a, b);
    } else {
      requireDivisor(b);
      remainder = std::is_signed_v<T> && b == T(-1) ? 0 : a % b;
    }
    if constexpr (std::is_signed_v<T>) {
      if (remainder != 0 && (remainder < 0) != (b < 0)) {
        remainder += b;
      }
    }
    return remainder;
  }
};

struct FloorDivide {
  template <class T> T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::floor(a / b);
    } else {
      requireDivisor(b);
      if constexpr (std::is_signed_v<T>) {
        return b == -1 ? T(0 - a) : T(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
      } else {
        return a / b;
      }
    }
  }
};

struct Power {
  template <class T> T operator()(T base, T exponent) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::pow(base, exponent);
    } else {
      if (std::cmp_less(exponent, 0)) {
        invalid("an integer cannot be raised to a negative power");
      }
      std::uint64_t result = 1;
      for (auto factor = static_cast<std::uint64_t>(base); exponent != 0; exponent /= 2, factor *= factor) {
        result *= exponent % 2 != 0 ? factor : 1;
      }
      return static_cast<T>(result);
    }
  }
};

struct Minimum {
  template <class T> T operator()(T a, T b) const { return b < a || std::isnan(b) ? b : a; }
};
struct Maximum {
  template <class T> T operator()(T a, T b) const { return a < b || std::isnan(b) ? b : a; }
};
struct DivideNoNan {
  template <class T> T operator()(T a, T b) const { return b == 0 ? 0 : a / b; }
};
struct ArcTangent {
  template <class T> T operator()(T y, T x) const { return std::atan2(y, x); }
};
struct ShiftLeft {
  template <class T> T operator()(T a, T b) const {
    return static_cast<T>(static_cast<std::uint64_t>(a) << std::clamp<T>(b, 0, 8 * sizeof(T) - 1));
  }
};
struct ShiftRight {
  template <class T> T operator()(T a, T b) const {
    return static_cast<T>(a >> std::clamp<T>(b, 0, 8 * sizeof(T) - 1));
  }
};

/// `step` does the same as `loop` for one pair, if they are numbers.
Operand emitBinary(const Operand& left, const Operand& right, DType resultType, BinaryLoop loop,
                   ScalarStep step = nullptr) {
  if (step != nullptr && left.shape().isScalar() && right.shape().isScalar()) {
    return emitMany({left, right}, {{resultType, {}}}, ScalarKernel{step, resultType}).front();
  }
  return emitMany({left, right}, {{resultType, broadcastShapes(left.shape(), right.shape())}},
                  [resultType, loop](KernelCall& in) { runBinary(in, resultType, loop); })
      .front();
}

template <class Operation, class Types = NumberTypes> Operand numeric(const Operand& left, const Operand& right) {
  // The four basic operations are those that have a vector loop.
  if constexpr (vectorLoopOf<Operation>.has_value()) {
    if (left.dtype() == DType::Complex64) {
      return emitBinary(left, right, DType::Complex64, binaryLoop<Operation, Complex>);
    }
  }
  return throughFloat32(left, [&](const Operand& a) {
    return visitDType(Types(), a.dtype(), [&]<class T>(T) {
      return emitBinary(a, castOperand(right, a.dtype()),
                        std::is_same_v<decltype(Operation()(T(), T())), bool> ? DType::Bool : a.dtype(),
                        binaryLoop<Operation, T>, binaryStep<Operation, T>);
    });
  });
}

template <class Operation> Operand onBools(const Operand& left, const Operand& right) {
  return emitBinary(left, right, DType::Bool, binaryLoop<Operation, std::uint8_t>, binaryStep<Operation, std::uint8_t>);
}

template <class Operation> Operand equality(const Operand& left, const Operand& right) {
  if (left.dtype() == DType::String) {
    return emitBinary(left, right, DType::Bool, binaryLoop<Operation, std::string_view>);
  }
  return left.dtype() == DType::Bool ? onBools<Operation>(left, right) : numeric<Operation>(left, right);
}

template <class Operation> Operand bitwise(const Operand& left, const Operand& right) {
  return left.dtype() == DType::Bool ? onBools<Operation>(left, right) : numeric<Operation, IntegerTypes>(left, right);
}

template <class Operation> Operand logical(const Operand& left, const Operand& right) {
  if (left.dtype() != DType::Bool) {
    invalid("the operands must be bool, not {}", left.dtype());
  }
  return bitwise<Operation>(left, right);
}

Operand addOperands(const Operand& left, const Operand& right) {
  if (left.dtype() != DType::String) {
    return numeric<std::plus<>>(left, right);
  }
  return emit({left, right}, {DType::String, broadcastShapes(left.shape(), right.shape())}, [](KernelCall& in) {
    const Shape shape = broadcastShapes(in[0].shape(), in[1].shape());
    const Tensor heads = broadcastTensor(in[0], shape);
    const Tensor tails = broadcastTensor(in[1], shape);
    StringsBuilder joined(heads.size());
    for (std::int64_t i = 0; i < heads.size(); ++i) {
      joined.add(std::string(heads.texts()[i]).append(tails.texts()[i]));
    }
    return joined.finish(shape);
  });
}

Operand asQuotientType(const Operand& x) {
  return !isInteger(x.dtype()) ? x : castOperand(x, itemSize(x.dtype()) <= 2 ? DType::Float32 : DType::Float64);
}

Operand trueDivide(const Operand& left, const Operand& right) {
  return numeric<std::divides<>, FloatTypes>(asQuotientType(left), asQuotientType(right));
}

using BinaryTracer = Operand (*)(const Operand&, const Operand&);

Value traceBinary(const Value& left, const Value& right, BinaryTracer trace) {
  const auto* ragged = left.as<RaggedValue>() != nullptr ? left.as<RaggedValue>() : right.as<RaggedValue>();
  if (left.as<SparseValue>() != nullptr || right.as<SparseValue>() != nullptr) {
    unsupported("arithmetic on sparse tensors is not supported; use tf.sparse.to_dense, or work on .values");
  }
  const auto flat = [](const Value& value) {
    return value.as<RaggedValue>() != nullptr ? Value(value.as<RaggedValue>()->flatValues) : value;
  };
  const std::vector<Operand> operands = toMatchingOperands({flat(left), flat(right)});
  if (ragged == nullptr) {
    return trace(operands[0], operands[1]);
  }
  const Value& other = left.as<RaggedValue>() != nullptr ? right : left;
  const auto* second = other.as<RaggedValue>();
  if (second != nullptr
          ? second->rowSplits.size() != ragged->rowSplits.size()
          : toOperand(other).rank() >= ragged->flatValues.rank() && toOperand(other).shape().count() != 1) {
    unsupported("broadcasting over the rows of a ragged tensor is not supported");
  }
  return ragged->withFlatValues(trace(operands[0], operands[1]));
}

void addBinary(Library& library, std::string_view names, std::string_view help, BinaryTracer trace) {
  library.add(names, "x, y", help, [trace](Call& call) { return traceBinary(call["x"], call["y"], trace); });
}

} // namespace

void registerArithmetic(Library& library) {
  addBinary(library, "tf.{,math.}add", "x + y; joins strings.", addOperands);
  addBinary(library, "tf.{,math.}subtract", "x - y.", numeric<std::minus<>>);
  addBinary(library, "tf.{,math.}multiply tf.{,math.}scalar_mul", "x * y.", numeric<std::multiplies<>>);
  addBinary(library, "tf.{,math.}{divide,truediv} tf.realdiv", "x / y, as floats.", trueDivide);
  addBinary(library, "tf.math.floordiv tf.compat.v1.{floordiv,floor_div}", "x // y.", numeric<FloorDivide>);
  addBinary(library, "tf.math.{floormod,mod} tf.compat.v1.{floormod,mod}", "x % y, with the sign of y.",
            numeric<FloorMod>);
  addBinary(library, "tf.compat.v1.div", "x // y for integers, else x / y.", [](const Operand& x, const Operand& y) {
    return isInteger(x.dtype()) ? numeric<FloorDivide>(x, y) : trueDivide(x, y);
  });
  addBinary(library, "tf.math.divide_no_nan", "x / y, or 0 where y is 0.", [](const Operand& x, const Operand& y) {
    return numeric<DivideNoNan, FloatTypes>(asQuotientType(x), asQuotientType(y));
  });
  addBinary(library, "tf.{,math.}pow", "x ** y.", numeric<Power>);
  addBinary(library, "tf.{,math.}minimum", "The lesser of each pair.", numeric<Minimum>);
  addBinary(library, "tf.{,math.}maximum", "The greater of each pair.", numeric<Maximum>);
  addBinary(library, "tf.math.squared_difference", "(x - y) ** 2.", [](const Operand& x, const Operand& y) {
    return invokeTensor("tf.square", {numeric<std::minus<>>(x, y)});
  });
  addBinary(library, "tf.{,math.}equal", "x == y.", equality<std::equal_to<>>);
  addBinary(library, "tf.{,math.}not_equal", "x != y.", equality<std::not_equal_to<>>);
  addBinary(library, "tf.{,math.}less", "x < y.", numeric<std::less<>>);
  addBinary(library, "tf.{,math.}less_equal", "x <= y.", numeric<std::less_equal<>>);
  addBinary(library, "tf.{,math.}greater", "x > y.",
            [](const Operand& x, const Operand& y) { return numeric<std::less<>>(y, x); });
  addBinary(library, "tf.{,math.}greater_equal", "x >= y.",
            [](const Operand& x, const Operand& y) { return numeric<std::less_equal<>>(y, x); });
  addBinary(library, "tf.{,math.}logical_and", "Both bools.", logical<std::bit_and<>>);
  addBinary(library, "tf.{,math.}logical_or", "Either bool.", logical<std::bit_or<>>);
  addBinary(library, "tf.math.logical_xor", "Exactly one bool.", logical<std::bit_xor<>>);
  addBinary(library, "tf.bitwise.bitwise_and", "x & y.", bitwise<std::bit_and<>>);
  addBinary(library, "tf.bitwise.bitwise_or", "The bits of either.", bitwise<std::bit_or<>>);
  addBinary(library, "tf.bitwise.bitwise_xor", "x ^ y.", bitwise<std::bit_xor<>>);
  addBinary(library, "tf.bitwise.left_shift", "x << y.", numeric<ShiftLeft, IntegerTypes>);
  addBinary(library, "tf.bitwise.right_shift", "x >> y.", numeric<ShiftRight, IntegerTypes>);
  library.add("tf.{,math.}atan2", "y, x", "The angle of each point.",
              [](Call& call) { return traceBinary(call["y"], call["x"], numeric<ArcTangent, FloatTypes>); });
  library.add("tf.clip_by_value", "t, clip_value_min, clip_value_max", "Keeps values within bounds.", [](Call& call) {
    return invoke("tf.maximum", {invoke("tf.minimum", {call["t"], call["clip_value_max"]}), call["clip_value_min"]});
  });
  library.add("tf.{,math.}add_n", "inputs", "The sum of a list of tensors.", [](Call& call) {
    Value total;
    for (const Value& term : call["inputs"].items()) {
      total = total.isNone() ? Value(toOperand(term)) : invoke("tf.add", {total, term});
    }
    return total;
  });
}

} // namespace millrace
