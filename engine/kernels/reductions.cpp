#include "engine/kernels/reductions.h"

#include "engine/core/vector_loops.h"
#include <cmath>
#include <numeric>

namespace millrace {

namespace {

enum class Fold : std::uint8_t { Sum, Mean, Product, Least, Greatest };

template <class T, class Total, class Combine>
void foldLines(const Tensor& input, Total start, Combine combine, std::int64_t divisor, T* out) {
  constexpr std::int64_t vectorItems = 32;
  const std::int64_t inner = input.dim(2);
  const std::int64_t items = input.dim(1) * inner;
  // Short rows are folded several at a time, so that the loop fills vectors.
  const std::int64_t width =
      inner > 0 && items >= 2 * vectorItems ? std::max<std::int64_t>(vectorItems / inner, 1) * inner : inner;
  std::vector<Total> partials(width);
  const auto finished = [divisor](Total total) {
    return static_cast<T>(divisor == 1                            ? total
                          : std::is_integral_v<T> && divisor == 0 ? 0
                                                                  : total / static_cast<Total>(divisor));
  };
  const auto foldAll = [=, totals = partials.data(), lines = input.dim(0), first = input.data<T>()] {
    const auto foldInto = [=](Total* __restrict into, const auto* __restrict values, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        into[i] = combine(into[i], static_cast<Total>(values[i]));
      }
    };
    for (std::int64_t line = 0; line < lines; ++line) {
      const T* from = first + line * items;
      if (width == 1) {
        out[line] = finished(std::accumulate(from, from + items, start, combine));
        continue;
      }
      std::fill_n(totals, width, start);
      for (std::int64_t at = 0; at < items; at += width) {
        foldInto(totals, from + at, std::min(width, items - at));
      }
      for (std::int64_t at = inner; at < width; at += inner) {
        foldInto(totals, totals + at, inner);
      }
      std::transform(totals, totals + inner, out + line * inner, finished);
    }
  };
  if constexpr (std::is_same_v<T, float>) {
    runWide(foldAll);
  } else {
    foldAll();
  }
}

Tensor foldTensor(const Tensor& input, Fold fold) {
  Tensor result(input.dtype(), {input.dim(0), input.dim(2)});
  visitDType(NumberTypes(), input.dtype(), [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                     std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;
    const T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    if (fold == Fold::Least) {
      foldLines(
          input, top, [](T best, T value) { return value < best || std::isnan(value) ? value : best; }, 1,
          result.data<T>());
    } else if (fold == Fold::Greatest) {
      foldLines(
          input, Limits::has_infinity ? T(0 - top) : Limits::lowest(),
          [](T best, T value) { return value > best || std::isnan(value) ? value : best; }, 1, result.data<T>());
    } else if (fold == Fold::Product) {
      foldLines(input, Total(1), std::multiplies<Total>(), 1, result.data<T>());
    } else {
      foldLines(input, Total(0), std::plus<Total>(), fold == Fold::Mean ? input.dim(1) : 1, result.data<T>());
    }
  });
  return result;
}

Value traceFold(const Value& input, const Reduction& reduction, Fold fold, bool takesBools = false) {
  const DType dtype =
      input.as<RaggedValue>() != nullptr ? input.as<RaggedValue>()->flatValues.dtype() : toOperand(input).dtype();
  if (takesBools && dtype != DType::Bool) {
    return traceFold(invoke("tf.cast", {input, DType::Bool}), reduction, fold, true);
  }
  if (takesBools != (dtype == DType::Bool) || dtype >= DType::Complex64) {
    failOnDType(dtype);
  }
  const DType working = takesBools ? DType::UInt8 : dtype == DType::Float16 ? DType::Float32 : dtype;
  return reduction.apply(input, dtype, [=](const Tensor& lines) {
    return castTensor(foldTensor(castTensor(lines, working), fold), dtype);
  });
}

Value variance(Call& call) {
  const Operand x = call.tensor("input_tensor");
  if (!isFloating(x.dtype())) {
    failOnDType(x.dtype());
  }
  return traceFold(invoke("tf.math.squared_difference", {x, invoke("tf.reduce_mean", {x, call["axis"], true})}),
                   Reduction(call), Fold::Mean);
}

Value tracePosition(Call& call, bool greatest) {
  const Operand input = call.tensor("input");
  const DType dtype = call.dtype("output_type");
  return Reduction(std::vector{call.has("axis") ? call.integer("axis") : 0}, false)
      .apply(input, dtype, [=](const Tensor& lines) {
        const AxisView view(lines.shape(), 1);
        if (view.length == 0) {
          invalid("the axis is empty");
        }
        std::vector<std::int64_t> positions(view.outer * view.inner);
        visitDType(RealTypes(), lines.dtype(), [&]<class T>(T) {
          for (std::int64_t line = 0; line < std::ssize(positions); ++line) {
            const T* values = lines.data<T>() + view.lineStart(line);
            std::int64_t& best = positions[line];
            for (std::int64_t i = 1; i < view.length; ++i) {
              best = (greatest ? values[i * view.inner] > values[best * view.inner]
                               : values[i * view.inner] < values[best * view.inner])
                         ? i
                         : best;
            }
          }
        });
        return integersTensor(positions, dtype);
      });
}

Value traceRunningTotal(Call& call, bool multiplies) {
  return throughFloat32(call.tensor("x"), [&](const Operand& x) {
    return emit({x}, x.spec(),
                [multiplies, axis = call.integer("axis"), exclusive = call.flag("exclusive"),
                 reverse = call.flag("reverse")](KernelCall& in) {
                  const AxisView view(in[0].shape(), axis);
                  Tensor out(in[0].dtype(), in[0].shape());
                  visitDType(NumberTypes(), out.dtype(), [&]<class T>(T) {
                    for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
                      T total = multiplies ? 1 : 0;
                      for (std::int64_t i = 0; i < view.length; ++i) {
                        const std::int64_t at = view.lineStart(line) + (reverse ? view.length - 1 - i : i) * view.inner;
                        const T before = std::exchange(total, static_cast<T>(multiplies ? total * in[0].data<T>()[at]
                                                                                        : total + in[0].data<T>()[at]));
                        out.data<T>()[at] = exclusive ? before : total;
                      }
                    }
                  });
                  return out;
                });
  });
}

void registerNormalizations(Library& library) {
  library.add(
      "tf.{nn,math}.softmax", "logits, axis=None", "Exponentials that add up to 1 along an axis.", [](Call& call) {
        const Value axis = call.has("axis") ? call["axis"] : Value(-1);
        const Value powers = invoke(
            "tf.exp", {invoke("tf.subtract", {call["logits"], invoke("tf.reduce_max", {call["logits"], axis, true})})});
        return invoke("tf.divide", {powers, invoke("tf.reduce_sum", {powers, axis, true})});
      });
  library.add("tf.{math,nn,linalg}.l2_normalize", "x, axis=None, epsilon=1e-12", "Scales to length 1.", [](Call& call) {
    const Value squares = invoke("tf.reduce_sum", {invoke("tf.square", {call["x"]}), call["axis"], true});
    return invoke("tf.multiply",
                  {call["x"], invoke("tf.math.rsqrt", {invoke("tf.maximum", {squares, call["epsilon"]})})});
  });
  library.add("tf.{,linalg.}norm", "tensor, ord='euclidean', axis=None, keepdims=None", "The Euclidean length.",
              [](Call& call) {
                return invoke("tf.sqrt",
                              {traceFold(invoke("tf.square", {call["tensor"]}), Reduction(call), Fold::Sum)});
              });
  library.add("tf.nn.moments", "x, axes, shift=None, keepdims=False", "The mean and the variance.", [](Call& call) {
    const std::vector<Value> arguments = {call["x"], call["axes"], call["keepdims"]};
    return Value::tuple({invoke("tf.reduce_mean", arguments), invoke("tf.math.reduce_variance", arguments)});
  });
}

} // namespace

Reduction::Reduction(Call& call)
    : Reduction(call.has("axis") ? std::optional(call.integers("axis")) : std::nullopt, call.flag("keepdims")) {}

std::vector<std::int64_t> Reduction::axesFor(const Shape& input) const {
  std::vector<std::int64_t> axes(input.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes_) {
    axes = *axes_;
  }
  for (std::int64_t& axis : axes) {
    axis = input.normalizedAxis(axis);
  }
  std::sort(axes.begin(), axes.end());
  if (std::adjacent_find(axes.begin(), axes.end()) != axes.end()) {
    invalid("an axis is named twice");
  }
  return axes;
}

Shape Reduction::resultShape(const Shape& input) const {
  if (!input.hasRank()) {
    return axes_ || keepsDims_ ? input : Shape();
  }
  Shape result = input;
  const std::vector<std::int64_t> axes = axesFor(input);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    result = keepsDims_ ? result.withDim(*axis, 1) : result.withoutAxis(*axis);
  }
  return result;
}

Tensor Reduction::arranged(const Tensor& input) const {
  const std::vector<std::int64_t> axes = axesFor(input.shape());
  const int count = static_cast<int>(axes.size());
  const int first = axes.empty() ? 0 : static_cast<int>(axes.front());
  const auto grouped = [count](const Tensor& tensor, int start) {
    const Shape& shape = tensor.shape();
    return tensor.reshaped(
        {shape.count(0, start), shape.count(start, start + count), shape.count(start + count, shape.rank())});
  };
  if (axes.empty() || axes.back() - first + 1 == count) {
    return grouped(input, first);
  }
  std::vector<std::int64_t> order = axes;
  for (std::int64_t axis = 0; axis < input.rank(); ++axis) {
    if (!std::binary_search(axes.begin(), axes.end(), axis)) {
      order.push_back(axis);
    }
  }
  return grouped(transposeTensor(input, order), 0);
}

Value Reduction::apply(const Value& input, DType result, const std::function<Tensor(const Tensor&)>& reduce) const {
  if (const auto* ragged = input.as<RaggedValue>()) {
    if (!axes_ && !keepsDims_) {
      return apply(ragged->flatValues, result, reduce);
    }
    const std::int64_t levels = std::ssize(ragged->rowSplits);
    if (!axes_ || keepsDims_ || axes_->size() != 1 || ragged->shape().normalizedAxis(axes_->front()) < levels) {
      unsupported("a ragged tensor can be reduced whole, or along one of its innermost axes");
    }
    if (const std::int64_t axis = ragged->shape().normalizedAxis(axes_->front()) - levels; axis > 0) {
      return ragged->withFlatValues(
          toOperand(Reduction(std::vector{axis}, false).apply(ragged->flatValues, result, reduce)));
    }
    return reduceRaggedRows(*ragged, result, [reduce](const Tensor& row) {
      return reduce(row.reshaped({1, row.dim(0), row.shape().count(1, row.rank())}));
    });
  }
  const Operand x = toOperand(input);
  return emit({x}, {result, resultShape(x.shape())}, [self = *this, reduce](KernelCall& in) {
    return reduce(self.arranged(in[0])).reshaped(self.resultShape(in[0].shape()));
  });
}

void registerReductions(Library& library) {
  constexpr std::string_view signature = "input_tensor, axis=None, keepdims=False";
  const auto addFold = [&](std::string_view names, std::string_view help, Fold fold, bool takesBools = false) {
    library.add(names, signature, help,
                [=](Call& call) { return traceFold(call["input_tensor"], Reduction(call), fold, takesBools); });
  };
  addFold("tf.{,math.}reduce_sum", "The sum.", Fold::Sum);
  addFold("tf.{,math.}reduce_mean", "The mean, in the input's type.", Fold::Mean);
  addFold("tf.{,math.}reduce_prod", "The product.", Fold::Product);
  addFold("tf.{,math.}reduce_min", "The least value.", Fold::Least);
  addFold("tf.{,math.}reduce_max", "The greatest value.", Fold::Greatest);
  addFold("tf.{,math.}reduce_all", "Whether all are true.", Fold::Least, true);
  addFold("tf.{,math.}reduce_any", "Whether any is true.", Fold::Greatest, true);
  library.add("tf.math.reduce_variance", signature, "The variance.", variance);
  library.add("tf.math.reduce_std", signature, "The standard deviation.",
              [](Call& call) { return invoke("tf.sqrt", {variance(call)}); });
  library.add("tf.math.count_nonzero", "input, axis=None, keepdims=None, dtype=tf.int64",
              "How many values are not zero or empty.", [](Call& call) {
                const Operand x = call.tensor("input");
                return traceFold(invoke("tf.cast", {invoke("tf.not_equal", {x, Operand(Tensor::zeros(x.dtype(), {}))}),
                                                    call["dtype"]}),
                                 Reduction(call), Fold::Sum);
              });
  library.add("tf.{,math.}argmax", "input, axis=None, output_type=tf.int64", "The position of the greatest value.",
              [](Call& call) { return tracePosition(call, true); });
  library.add("tf.{,math.}argmin", "input, axis=None, output_type=tf.int64", "The position of the least value.",
              [](Call& call) { return tracePosition(call, false); });
  library.add("tf.{,math.}cumsum", "x, axis=0, exclusive=False, reverse=False", "Running sums.",
              [](Call& call) { return traceRunningTotal(call, false); });
  library.add("tf.math.cumprod", "x, axis=0, exclusive=False, reverse=False", "Running products.",
              [](Call& call) { return traceRunningTotal(call, true); });
  registerNormalizations(library);
}

} // namespace millrace
