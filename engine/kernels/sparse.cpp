#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

SparseValue& sparseArgument(Call& call, std::string_view name = "self") {
  return call.object<SparseValue>(name, "a sparse tensor");
}

Value makeSparse(const Operand& indices, const Operand& values, const Operand& denseShape) {
  const Shape shape = denseShape.asShape();
  // Batching indexes by these sizes, so they are checked here.
  const Operand checked =
      emit({indices, values, denseShape}, {DType::Int64, {values.shape().dim(0), shape.rank()}}, [](KernelCall& in) {
        if (in[1].rank() != 1 || in[2].rank() != 1 ||
            (in[0].shape() != Shape{in[1].size(), in[2].size()} && (in[0].size() != 0 || in[1].size() != 0))) {
          invalid("indices of shape {} do not fit values of shape {} and a rank of {}", in[0].shape(), in[1].shape(),
                  in[2].size());
        }
        return castTensor(in[0], DType::Int64).reshaped({in[1].size(), in[2].size()});
      });
  return std::make_shared<SparseValue>(checked, values, castOperand(denseShape, DType::Int64), shape);
}

Value traceToDense(Call& call) {
  call.accept({"validate_indices"});
  const SparseValue& sparse = sparseArgument(call, "sp_input");
  const DType dtype = sparse.values.dtype();
  const Operand background =
      invokeTensor("tf.fill", {sparse.denseShape, call.has("default_value") ? call.tensorOf("default_value", dtype)
                                                                            : Operand(Tensor::zeros(dtype, {}))});
  return invoke("tf.ensure_shape", {invoke("tf.tensor_scatter_nd_update", {background, sparse.indices, sparse.values}),
                                    shapeValue(sparse.shape)});
}

Value traceReorder(Call& call) {
  const SparseValue& sparse = sparseArgument(call, "sp_input");
  const Operand order = emit({sparse.indices}, {DType::Int64, sparse.values.shape()}, [](KernelCall& in) {
    std::vector<std::int64_t> entries(in[0].dim(0));
    std::iota(entries.begin(), entries.end(), 0);
    const auto row = [&](std::int64_t entry) { return in[0].data<std::int64_t>() + entry * in[0].dim(1); };
    std::stable_sort(entries.begin(), entries.end(), [&](std::int64_t a, std::int64_t b) {
      return std::lexicographical_compare(row(a), row(a + 1), row(b), row(b + 1));
    });
    return Tensor::vector(entries);
  });
  return std::make_shared<SparseValue>(invokeTensor("tf.gather", {sparse.indices, order}),
                                       invokeTensor("tf.gather", {sparse.values, order}), sparse.denseShape,
                                       sparse.shape);
}

} // namespace

void registerSparse(Library& library) {
  library.add("tf.{,sparse.}SparseTensor", "indices, values, dense_shape", "A sparse tensor.", [](Call& call) {
    return makeSparse(call.indices("indices"), call.tensor("values"), call.indices("dense_shape"));
  });
  library.addProperty("SparseTensor.indices", "The coordinates of the entries.",
                      [](Call& call) -> Value { return sparseArgument(call).indices; });
  library.addProperty("SparseTensor.values", "The entries.",
                      [](Call& call) -> Value { return sparseArgument(call).values; });
  library.addProperty("SparseTensor.dense_shape", "The shape, as a tensor.",
                      [](Call& call) -> Value { return sparseArgument(call).denseShape; });
  library.addProperty("SparseTensor.shape", "The shape, as far as it is known before running.",
                      [](Call& call) { return shapeValue(sparseArgument(call).shape); });
  library.addProperty("SparseTensor.dtype", "The type of the entries.",
                      [](Call& call) -> Value { return sparseArgument(call).values.dtype(); });
  library.add(
      "SparseTensor.with_values", "self, new_values", "The same coordinates, with other entries.", [](Call& call) {
        return makeSparse(sparseArgument(call).indices, call.tensor("new_values"), sparseArgument(call).denseShape);
      });
  library.add("tf.sparse.to_dense tf.compat.v1.sparse_tensor_to_dense",
              "sp_input, default_value=None, validate_indices=True",
              "A dense tensor, with a default between the entries.", traceToDense);
  library.add("tf.sparse.reorder", "sp_input", "Sorts the entries in row-major order.", traceReorder);
  library.add("tf.sparse.from_dense", "tensor", "The values that are not zero or empty.", [](Call& call) {
    const Operand dense = call.tensor("tensor");
    const Operand indices =
        invokeTensor("tf.where", {invoke("tf.not_equal", {dense, Operand(Tensor::zeros(dense.dtype(), {}))})});
    return makeSparse(indices, invokeTensor("tf.gather_nd", {dense, indices}),
                      invokeTensor("tf.shape", {dense, DType::Int64}));
  });
}

} // namespace millrace
