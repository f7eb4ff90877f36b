#include "engine/kernels/random.h"

#include "engine/core/draw_key.h"
#include "engine/kernels/pinned_draws.h"
#include <cmath>
#include <numbers>
#include <numeric>

namespace millrace {

namespace {

template <class T> T unitUniform(PhiloxStream& stream) {
  if constexpr (std::is_same_v<T, float>) {
    return stream.uniformFloat();
  } else {
    return stream.uniformDouble();
  }
}

/// The third value of a stateful seed says whether its draws are pinned.
template <class T> void spreadIfPinned(const Tensor& seed, std::span<T> values) {
  if (seed.size() == 3 && seed.integerAt(2) != 0 && !values.empty()) {
    std::ranges::fill(values, T(values.front()));
  }
}

/// The Box-Muller transform.
template <class T> std::array<T, 2> normalPair(PhiloxStream& stream) {
  const T radius = std::sqrt(-2 * std::log(std::max(unitUniform<T>(stream), T(1e-7))));
  const auto angle = static_cast<T>(2 * std::numbers::pi * unitUniform<T>(stream));
  return {std::sin(angle) * radius, std::cos(angle) * radius};
}

/// `fill(stream, values)` gives floats, which are then scaled and shifted.
template <class Fill>
Operand emitReals(const Operand& seed, const Value& shape, DType dtype, const Value& scale, const Value& shift,
                  Fill fill) {
  const Operand dims = toOperand(shape, DType::Int64);
  const DType drawn = dtype == DType::Float16 ? DType::Float32 : dtype;
  const Operand values = visitDType(FloatTypes(), drawn, [&]<class T>(T) {
    return emit({seed, dims}, {drawn, dims.asShape()}, [fill](KernelCall& in) {
      Tensor out(dtypeOf<T>(), shapeFrom(in[1]));
      PhiloxStream stream = streamFor(in[0]);
      fill(stream, out.mutableValues<T>());
      spreadIfPinned(in[0], out.mutableValues<T>());
      return out;
    });
  });
  return invokeTensor("tf.add", {invoke("tf.multiply", {castOperand(values, dtype), scale}), shift});
}

Operand emitUniformIntegers(const Operand& seed, const Operand& dims, const std::vector<Operand>& bounds, DType dtype) {
  std::vector<Operand> inputs = {seed, dims};
  inputs.insert(inputs.end(), bounds.begin(), bounds.end());
  return emit(inputs, {dtype, dims.asShape()}, [dtype](KernelCall& in) {
    const bool bounded = in.size() == 4;
    if (bounded && in[2].integer() >= in[3].integer()) {
      invalid("minval must be below maxval, but they are {} and {}", in[2].integer(), in[3].integer());
    }
    const auto range = bounded ? static_cast<std::uint64_t>(in[3].integer() - in[2].integer()) : 0;
    Tensor out(DType::Int64, shapeFrom(in[1]));
    PhiloxStream stream = streamFor(in[0]);
    for (std::int64_t& value : out.mutableValues<std::int64_t>()) {
      const std::uint64_t bits = itemSize(dtype) == 8 ? stream.next64() : stream.next();
      value = bounded ? in[2].integer() + static_cast<std::int64_t>(bits % range) : static_cast<std::int64_t>(bits);
    }
    spreadIfPinned(in[0], out.mutableValues<std::int64_t>());
    return castTensor(out, dtype);
  });
}

Value traceNormal(Call& call, bool isStateless, bool truncates) {
  return emitReals(seedArgument(call, isStateless), call["shape"], call.dtype("dtype"), call["stddev"], call["mean"],
                   [truncates]<class T>(PhiloxStream& stream, std::span<T> values) {
                     // Where draws may be rejected, TensorFlow starts each group of outputs at a fixed place in the
                     // stream.
                     const std::size_t group = !truncates ? values.size() : std::is_same_v<T, float> ? 4 : 2;
                     for (std::size_t first = 0; first < values.size(); first += group) {
                       stream.seek(first * 256);
                       const std::size_t end = std::min(first + group, values.size());
                       for (std::size_t at = first; at < end;) {
                         for (const T value : normalPair<T>(stream)) {
                           if (at < end && (!truncates || std::abs(value) < 2)) {
                             values[at++] = value;
                           }
                         }
                       }
                     }
                   });
}

/// Marsaglia and Tsang's method, drawing in TensorFlow's order: in pairs, of which the second is used first.
double drawGamma(double alpha, PhiloxStream& stream) {
  if (!(alpha > 0) || std::isinf(alpha)) {
    return std::numeric_limits<double>::quiet_NaN();
  }

  std::array<std::vector<double>, 2> spare;
  const auto draw = [&](bool normal) {
    std::vector<double>& values = spare[normal ? 1 : 0];
    if (values.empty()) {
      const auto pair =
          normal ? normalPair<double>(stream) : std::array{stream.uniformDouble(), stream.uniformDouble()};
      values.assign(pair.begin(), pair.end());
    }
    const double value = values.back();
    values.pop_back();
    return value;
  };
  if (alpha == 1) {
    return -std::log(1 - draw(false));
  }
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  while (true) {
    const double x = draw(true);
    const double v = std::pow(1 + x / (3 * std::sqrt(d)), 3);
    if (v > 0 && std::log(draw(false)) < 0.5 * x * x + d * (1 - v + std::log(v))) {
      return alpha < 1 ? d * v * std::pow(draw(false), 1 / alpha) : d * v;
    }
  }
}

Value traceGamma(Call& call, bool isStateless) {
  const DType dtype = call.dtype("dtype");
  const Operand beta = call.has("beta") ? call.tensorOf("beta", dtype) : Operand(numberTensor(1, dtype));
  const Operand alpha = invokeTensor("tf.add", {call.tensorOf("alpha", dtype), invoke("tf.zeros_like", {beta})});
  const Operand dims = call.indices("shape");
  // The stateless form's shape already ends in that of alpha.
  const Operand draws =
      emit({seedArgument(call, isStateless), dims, alpha},
           {dtype, isStateless ? dims.asShape() : dims.asShape() + alpha.shape()}, [=](KernelCall& in) {
             Tensor out(DType::Float64, isStateless ? shapeFrom(in[1]) : shapeFrom(in[1]) + in[2].shape());
             if (broadcastShapes(out.shape(), in[2].shape()) != out.shape()) {
               invalid("shape {} must end in the shape of alpha, {}", out.shape(), in[2].shape());
             }
             PhiloxStream stream = streamFor(in[0]);
             const std::int64_t alphas = in[2].size();
             for (std::int64_t i = 0; i < out.size(); ++i) {
               stream.seek((i % alphas * (out.size() / alphas) + i / alphas) * 1024);
               out.data<double>()[i] = drawGamma(in[2].numberAt(i % alphas), stream);
             }
             spreadIfPinned(in[0], out.mutableValues<double>());
             return castTensor(out, dtype);
           });
  return invoke("tf.maximum", {invoke("tf.divide", {draws, beta}), dtype == DType::Float64
                                                                       ? std::numeric_limits<double>::min()
                                                                       : double{std::numeric_limits<float>::min()}});
}

Value traceShuffle(Call& call) {
  const Operand x = call.tensor("value");
  return emit({seedArgument(call, false), x}, x.spec(), [](KernelCall& in) {
    if (in[1].rank() == 0) {
      return in[1];
    }
    PhiloxStream stream = streamFor(in[0]);
    std::vector<std::int64_t> order(in[1].dim(0));
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 0; i + 1 < order.size(); ++i) {
      std::swap(order[i], order[i + stream.next() % (order.size() - i)]);
    }
    return gatherTensor(in[1], 0, order);
  });
}

Value traceCategorical(Call& call, bool isStateless) {
  const Operand logits = call.tensor("logits");
  const Operand count = call.indices("num_samples");
  const DType dtype = call.optionalDtype("dtype").value_or(DType::Int64);
  return emit({seedArgument(call, isStateless), logits, count}, {dtype, {logits.shape().dim(0), count.asDim()}},
              [dtype](KernelCall& in) {
                if (in[1].rank() != 2 || in[1].dim(1) == 0) {
                  invalid("logits must be [batch, classes], not of shape {}", in[1].shape());
                }
                PhiloxStream stream = streamFor(in[0]);
                Tensor out(DType::Int64, {in[1].dim(0), in[2].integer()});
                for (std::int64_t row = 0; row < out.dim(0); ++row) {
                  const Tensor wide = castTensor(in[1].row(row), DType::Float64);
                  std::vector<double> totals(wide.values<double>().begin(), wide.values<double>().end());
                  const double largest = *std::max_element(totals.begin(), totals.end());
                  for (double sum = 0; double& total : totals) {
                    total = sum += std::isfinite(total) ? std::exp(total - largest) : 0;
                  }
                  for (std::int64_t i = 0; i < out.dim(1); ++i) {
                    out.data<std::int64_t>()[row * out.dim(1) + i] =
                        std::upper_bound(totals.begin(), totals.end(), stream.uniformDouble() * totals.back()) -
                        totals.begin();
                  }
                }
                return castTensor(out, dtype);
              });
}

/// Stands for the variable that a Keras layer steps to get a new seed for each call.
struct SeedGenerator final : Object {
  std::string typeName() const override { return "Generator"; }

  std::int64_t seed = 0;
  std::int64_t calls = 0;
};

/// Two generators with one seed draw alike, call for call: that is how an image and its mask get the same rotation.
Value traceGeneratedSeed(Call& call) {
  auto& generator = call.object<SeedGenerator>("self", "a generator");
  if (Trace::current().graph == nullptr) {
    unsupported("a generator draws only inside a stage's function");
  }
  const auto key = static_cast<std::int64_t>(mixKeys(generator.seed, generator.calls++));
  const Operand seed = emit(
      {}, {DType::Int64, {3}},
      [key, pinned = PinnedDraws::seed()](KernelCall& in) {
        const auto place = static_cast<std::int64_t>(in.evaluation().randomKey & passBitsOfKey);
        return Tensor::vector<std::int64_t>({pinned.value_or(key), pinned ? 0 : place, 0});
      },
      Purity::Random);
  return emitUniform(seed, call["shape"], {}, {}, call.dtype("dtype"));
}

void registerDistributions(Library& library, bool isStateless) {
  const auto add = [&](const std::string& name, const std::string& olderName, const std::string& first,
                       const std::string& rest, std::string_view help, Library::Tracer trace) {
    library.add(isStateless ? "tf.random.stateless_" + name : "tf.random." + name + olderName,
                first + (isStateless ? ", seed, " + rest : ", " + rest + ", seed=None"), help, std::move(trace));
  };
  add("uniform", " tf.compat.v1.random_uniform", "shape", "minval=0, maxval=None, dtype=tf.float32",
      "Numbers from minval up to, but not including, maxval.", [=](Call& call) -> Value {
        return emitUniform(seedArgument(call, isStateless), call["shape"], call["minval"], call["maxval"],
                           call.dtype("dtype"));
      });
  const std::string normal = "mean=0.0, stddev=1.0, dtype=tf.float32";
  add("normal", " tf.compat.v1.random_normal", "shape", normal, "Normally distributed numbers.",
      [=](Call& call) { return traceNormal(call, isStateless, false); });
  add("truncated_normal", " tf.compat.v1.truncated_normal", "shape", normal,
      "The same, within two deviations of the mean.", [=](Call& call) { return traceNormal(call, isStateless, true); });
  add("gamma", " tf.compat.v1.random_gamma", "shape", "alpha, beta=None, dtype=tf.float32",
      "Gamma-distributed numbers.", [=](Call& call) { return traceGamma(call, isStateless); });
  add("categorical", "", "logits, num_samples", "dtype=None", "Class numbers, drawn by their log-probabilities.",
      [=](Call& call) { return traceCategorical(call, isStateless); });
}

} // namespace

Operand seedArgument(Call& call, bool isStateless) {
  if (isStateless) {
    const Operand seed = call.tensor("seed");
    if (!isInteger(seed.dtype()) || !seed.shape().isCompatibleWith({2})) {
      invalid("seed must be two integers, not {} {}", seed.dtype(), seed.shape());
    }
    return invokeTensor("tf.ensure_shape", {seed, integerList({2})});
  }
  Trace& trace = Trace::current();
  const SeedPair pair = trace.seedPair(call.has("seed") ? std::optional(call.integer("seed")) : std::nullopt);
  const bool isSeeded = pair != SeedPair(0, 0);
  const std::optional<std::int64_t> pinned = PinnedDraws::seed();
  // Three values tell `streamFor` to take the first two as they are.
  if (trace.graph == nullptr) {
    return Tensor::vector<std::int64_t>(
        {isSeeded ? pair.first : pinned.value_or(static_cast<std::int64_t>(freshSeed())), pair.second, 0});
  }
  if (pinned) {
    return emit(
        {}, {DType::Int64, {3}}, [seed = Tensor::vector<std::int64_t>({*pinned, 0, 1})](KernelCall&) { return seed; },
        Purity::Random);
  }
  // Calls with one seed draw alike, as in TensorFlow: that is how an image and its mask get the same flip.
  const std::uint64_t key = isSeeded ? mixKeys(pair.first, pair.second) : trace.graph->nextRandomCall();
  return emit(
      {}, {DType::Int64, {3}},
      [key, isSeeded](KernelCall& in) {
        return Tensor::vector<std::int64_t>(
            {static_cast<std::int64_t>(isSeeded ? key : mixKeys(in.evaluation().runSeed, key)),
             static_cast<std::int64_t>(in.evaluation().randomKey & (isSeeded ? passBitsOfKey : ~std::uint64_t{0})), 0});
      },
      Purity::Random);
}

PhiloxStream streamFor(const Tensor& seed) {
  return seed.size() == 2 ? PhiloxStream::stateless(seed.integerAt(0), seed.integerAt(1))
                          : PhiloxStream(seed.integerAt(0), seed.integerAt(1));
}

Operand emitUniform(const Operand& seed, const Value& shape, const Value& least, const Value& greatest, DType dtype) {
  if (isInteger(dtype) && greatest.isNone() && !least.isNone()) {
    invalid("maxval must be given for integers");
  }
  const auto bounds =
      isInteger(dtype) && greatest.isNone()
          ? std::vector<Operand>()
          : toMatchingOperands({least.isNone() ? Value(0) : least, greatest.isNone() ? Value(1) : greatest}, dtype);
  if (!bounds.empty() && bounds[0].dtype() != dtype) {
    invalid("minval and maxval must be {}, not {}", dtype, bounds[0].dtype());
  }
  if (isInteger(dtype)) {
    return emitUniformIntegers(seed, toOperand(shape, DType::Int64), bounds, dtype);
  }
  return emitReals(seed, shape, dtype, invoke("tf.subtract", {bounds[1], bounds[0]}), bounds[0],
                   []<class T>(PhiloxStream& stream, std::span<T> values) {
                     for (T& value : values) {
                       value = unitUniform<T>(stream);
                     }
                   });
}

void registerRandom(Library& library) {
  library.add("tf.random.set_seed tf.compat.v1.{,random.}set_random_seed", "seed", "Sets the global seed.",
              [](Call& call) {
                Trace::current().setGlobalSeed(call.has("seed") ? std::optional(call.integer("seed")) : std::nullopt);
                return Value();
              });
  library.add("tf.keras.utils.set_random_seed", "seed", "Sets the global seed, and Python's.", [](Call& call) {
    invoke("random.seed", {call["seed"]});
    return invoke("tf.random.set_seed", {call["seed"]});
  });
  library.add("tf.random.Generator.from_seed", "seed", "A source of seeds that goes on from epoch to epoch.",
              [](Call& call) -> Value {
                const auto generator = std::make_shared<SeedGenerator>();
                generator->seed = call.integer("seed");
                return generator;
              });
  library.add("Generator.uniform_full_int", "self, shape, dtype=tf.uint64",
              "New integers for each call, such as a seed.", traceGeneratedSeed);
  registerDistributions(library, false);
  registerDistributions(library, true);
  library.add("tf.random.shuffle tf.compat.v1.random_shuffle", "value, seed=None", "The rows in a random order.",
              traceShuffle);
  library.add("tf.random.split tf.random.experimental.stateless_split", "seed, num=2", "New seeds from one.",
              [](Call& call) -> Value {
                const Operand seed = seedArgument(call, true);
                return emitUniform(seed, Value::list({call["num"], 2}), {}, {}, seed.dtype());
              });
  library.add("tf.random.fold_in tf.random.experimental.stateless_fold_in", "seed, data",
              "A new seed from a seed and an integer.", [](Call& call) -> Value {
                const Operand data = call.tensor("data");
                return stackOperands(
                    {emitUniform(seedArgument(call, true), Value::list({}), {}, {}, data.dtype()), data}, 0);
              });
}

} // namespace millrace
