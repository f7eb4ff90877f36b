#include "engine/core/vector_loops.h"
#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

constexpr std::int64_t blockRows = 8;

Shape productShape(const Shape& a, const Shape& b) {
  if ((a.hasRank() && a.rank() < 2) || (b.hasRank() && b.rank() < 2) ||
      !Shape{a.dim(-1)}.isCompatibleWith({b.dim(-2)})) {
    invalid("cannot multiply matrices of shapes {} and {}", a, b);
  }
  return broadcastShapes(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2)) + Shape{a.dim(-2), b.dim(-1)};
}

/// The rows of a matrix outside which a vector of its columns holds only zeros.
struct Band {
  std::int64_t first;
  std::int64_t end;
};

/// For each vector of columns; none if little could be skipped. A filter bank is mostly zeros.
template <class T> std::vector<Band> bandsOf(const T* matrix, std::int64_t depth, std::int64_t columns) {
  std::vector<Band> bands;
  std::int64_t total = 0;
  for (std::int64_t column = 0; column < columns; column += Wide<T>::count) {
    const auto isEmpty = [&](std::int64_t k) {
      const std::span values(matrix + k * columns + column, std::min(Wide<T>::count, columns - column));
      return std::ranges::all_of(values, [](T value) { return value == 0; });
    };
    Band& band = bands.emplace_back(0, depth);
    while (band.first < band.end && isEmpty(band.first)) {
      ++band.first;
    }
    while (band.first < band.end && isEmpty(band.end - 1)) {
      --band.end;
    }
    total += band.end - band.first;
  }
  return 2 * total < depth * std::ssize(bands) ? bands : std::vector<Band>();
}

/// Eight rows, by one vector of columns at a time, so that the sums stay in registers. `right` may be read up to a
/// vector past its end.
template <class T>
void multiplyRows(const T* left, const T* right, std::int64_t rows, std::int64_t depth, std::int64_t columns,
                  std::span<const Band> bands, T* out) {
  runWide([=] {
    using Lanes = typename Wide<T>::Lanes;
    // Zero times infinity is NaN, so only finite values may skip the zeros.
    int needsAll = bands.empty() ? 1 : 0;
    for (const T value : std::span(left, bands.empty() ? 0 : rows * depth)) {
      needsAll |= std::abs(value) <= std::numeric_limits<T>::max() ? 0 : 1;
    }
    std::array<const T*, blockRows> factors;
    for (std::int64_t row = 0; row < blockRows; ++row) {
      factors[row] = left + std::min(row, rows - 1) * depth;
    }
    for (std::int64_t column = 0; column < columns; column += Wide<T>::count) {
      Lanes sums[blockRows] = {};
      const Band band = needsAll != 0 ? Band{0, depth} : bands[column / Wide<T>::count];
      for (std::int64_t k = band.first; k < band.end; ++k) {
        Lanes values;
        std::memcpy(&values, right + k * columns + column, sizeof values);
#pragma GCC unroll 8
        for (std::int64_t row = 0; row < blockRows; ++row) {
          sums[row] += values * factors[row][k];
        }
      }
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < blockRows; ++row) {
        const Lanes sum = sums[row];
        for (std::int64_t i = 0; row < rows && i < std::min(Wide<T>::count, columns - column); ++i) {
          out[row * columns + column + i] = sum[i];
        }
      }
    }
  });
}

Tensor multiplyMatrices(KernelCall& in) {
  const Shape shape = productShape(in[0].shape(), in[1].shape());
  const Shape batch = shape.slice(0, shape.rank() - 2);
  const std::int64_t rows = shape.dim(-2);
  const std::int64_t columns = shape.dim(-1);
  const std::int64_t depth = in[0].dim(-1);
  const Tensor a = broadcastTensor(in[0], batch + Shape{rows, depth});
  const bool sharesRight = in[1].rank() == 2;
  const Tensor b = sharesRight ? in[1] : broadcastTensor(in[1], batch + Shape{depth, columns});
  Tensor result(a.dtype(), shape);
  visitDType(TypeList<float, double, std::int32_t, std::int64_t>(), a.dtype(), [&]<class T>(T) {
    std::vector<T> right(b.size() + Wide<T>::count);
    std::ranges::copy(b.values<T>(), right.begin());
    const std::vector<Band> bands =
        sharesRight && std::floating_point<T> ? bandsOf(right.data(), depth, columns) : std::vector<Band>();
    splitWork(in.evaluation().splitter(), batch.count() * rows, result.rawSize() * depth,
              [&](std::int64_t first, std::int64_t end) {
                for (std::int64_t row = first, count = 0; row < end; row += count) {
                  checkStop(*in.evaluation().stop);
                  count = std::min({blockRows, end - row, sharesRight ? blockRows : rows - row % rows});
                  multiplyRows(a.data<T>() + row * depth, &right[sharesRight ? 0 : row / rows * depth * columns], count,
                               depth, columns, bands, result.data<T>() + row * columns);
                }
              });
  });
  return result;
}

Operand matrixProduct(const Operand& left, const Operand& right) {
  return throughFloat32(left, [&](const Operand& a) {
    return emit({a, castOperand(right, a.dtype())}, {a.dtype(), productShape(a.shape(), right.shape())},
                multiplyMatrices);
  });
}

Operand swapLastAxes(const Operand& x) {
  return emit({x}, {x.dtype(), x.shape().withDim(-1, x.shape().dim(-2)).withDim(-2, x.shape().dim(-1))},
              [](KernelCall& in) {
                std::vector<std::int64_t> order(in[0].rank());
                std::iota(order.begin(), order.end(), 0);
                std::swap(order[in[0].shape().normalizedAxis(-1)], order[in[0].shape().normalizedAxis(-2)]);
                return transposeTensor(in[0], order);
              });
}

Value traceTensorDot(Call& call) {
  const auto operands = toMatchingOperands({call["a"], call["b"]});
  const std::vector<std::int64_t> axes = call.integers("axes");
  const bool lastWithFirst = axes == std::vector<std::int64_t>{1} ||
                             (axes.size() == 2 && axes[1] == 0 && (axes[0] == -1 || axes[0] == operands[0].rank() - 1));
  if (!lastWithFirst || operands[1].rank() < 1 || operands[1].rank() > 2) {
    unsupported("axes must pair the last axis of a with the first of a vector or matrix b");
  }
  const bool isVector = operands[1].rank() == 1;
  const Operand product = matrixProduct(invokeTensor("tf.expand_dims", {operands[0], -2}),
                                        isVector ? invokeTensor("tf.expand_dims", {operands[1], -1}) : operands[1]);
  return invoke("tf.squeeze", {product, isVector ? integerList({-2, -1}) : Value(-2)});
}

/// Gauss-Jordan elimination with partial pivoting. Each of `rows` has the matrix and then the right side.
void eliminate(std::vector<std::vector<double>>& rows) {
  for (std::size_t step = 0; step < rows.size(); ++step) {
    const auto rest = std::span(rows).subspan(step);
    std::swap(rows[step], *std::ranges::max_element(rest, {}, [&](const auto& row) { return std::abs(row[step]); }));
    const double pivot = rows[step][step];
    if (pivot == 0) {
      invalid("the matrix is not invertible");
    }
    std::ranges::transform(rows[step], rows[step].begin(), [&](double value) { return value / pivot; });
    for (std::size_t other = 0; other < rows.size(); ++other) {
      const double factor = other == step ? 0 : rows[other][step];
      std::ranges::transform(rows[other], rows[step], rows[other].begin(),
                             [&](double value, double above) { return value - factor * above; });
    }
  }
}

Operand solveFor(const Operand& matrix, const Operand& right) {
  if (!isFloating(matrix.dtype())) {
    failOnDType(matrix.dtype());
  }
  return emit({matrix, right}, right.spec(), [](KernelCall& in) {
    const int last = in[0].rank() - 1;
    if (last < 1 || in[0].dim(-1) != in[0].dim(-2) || in[1].shape().withDim(-1, in[0].dim(-1)) != in[0].shape()) {
      invalid("expected square matrices and their right sides, not shapes {} and {}", in[0].shape(), in[1].shape());
    }
    const std::int64_t size = in[0].dim(-1);
    const std::int64_t width = in[1].dim(-1);
    const Tensor both = castTensor(concatTensors(std::array{in[0], in[1]}, last), DType::Float64);
    Tensor out(DType::Float64, in[1].shape());
    for (std::int64_t first = 0; first < in[0].shape().count(0, last); first += size) {
      std::vector<std::vector<double>> rows;
      for (std::int64_t row = first; row < first + size; ++row) {
        rows.emplace_back(both.data<double>() + row * (size + width), both.data<double>() + (row + 1) * (size + width));
      }
      eliminate(rows);
      for (std::int64_t row = 0; row < size; ++row) {
        std::copy_n(rows[row].begin() + size, width, out.data<double>() + (first + row) * width);
      }
    }
    return castTensor(out, in[1].dtype());
  });
}

} // namespace

void registerLinearAlgebra(Library& library) {
  library.add("tf.linalg.solve", "matrix, rhs", "Solves linear equations.", [](Call& call) -> Value {
    const auto operands = toMatchingOperands({call["matrix"], call["rhs"]});
    return solveFor(operands[0], operands[1]);
  });
  library.add("tf.linalg.inv", "input", "The inverse of a matrix.", [](Call& call) -> Value {
    const Operand matrix = call.tensor("input");
    const Value shape = invoke("tf.shape", {matrix});
    const Value identity = invoke("tf.eye", {invoke("Tensor.__getitem__", {shape, -1})}, {{"dtype", matrix.dtype()}});
    return solveFor(matrix, invokeTensor("tf.broadcast_to", {identity, shape}));
  });
  library.add("tf.{,linalg.}matmul", "a, b, transpose_a=False, transpose_b=False", "The matrix product.",
              [](Call& call) -> Value {
                const auto operands = toMatchingOperands({call["a"], call["b"]});
                return matrixProduct(call.flag("transpose_a") ? swapLastAxes(operands[0]) : operands[0],
                                     call.flag("transpose_b") ? swapLastAxes(operands[1]) : operands[1]);
              });
  library.add("tf.linalg.matrix_transpose", "a", "Swaps the last two axes.",
              [](Call& call) -> Value { return swapLastAxes(call.tensor("a")); });
  library.add("tf.{,linalg.}tensordot", "a, b, axes", "Sums over the last axis of a and the first of b.",
              traceTensorDot);
  library.add("tf.{,linalg.}eye", "num_rows, num_columns=None, batch_shape=None, dtype=tf.float32",
              "An identity matrix.", [](Call& call) {
                return invoke("tf.one_hot",
                              {invoke("tf.range", {call["num_rows"]}),
                               call.has("num_columns") ? call["num_columns"] : call["num_rows"]},
                              {{"dtype", call["dtype"]}});
              });
}

} // namespace millrace
