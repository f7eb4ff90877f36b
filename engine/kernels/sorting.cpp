#include "engine/kernels/support.h"
#include <cmath>
#include <numeric>

namespace millrace {

namespace {

/// The sorted values and their former positions. Equal values keep their order.
std::vector<Operand> emitSort(const Operand& input, std::int64_t axis, bool descending) {
  return emitMany({input}, {input.spec(), {DType::Int32, input.shape()}}, [=](KernelCall& in) {
    const Tensor& source = in[0];
    const AxisView view(source.shape(), axis);
    Tensor values(source.dtype(), source.shape());
    Tensor positions(DType::Int32, source.shape());
    const Tensor keys = castTensor(source, isFloating(source.dtype()) ? DType::Float64 : DType::Int64);
    std::vector<std::int32_t> order(view.length);
    for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
      const auto at = [&](std::int64_t position) { return view.lineStart(line) + position * view.inner; };
      const auto less = [&](std::int64_t a, std::int64_t b) {
        if (keys.dtype() == DType::Int64) {
          return keys.data<std::int64_t>()[a] < keys.data<std::int64_t>()[b];
        }
        return keys.data<double>()[a] < keys.data<double>()[b] ||
               (std::isnan(keys.data<double>()[b]) && !std::isnan(keys.data<double>()[a]));
      };
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](std::int32_t a, std::int32_t b) {
        return descending ? less(at(b), at(a)) : less(at(a), at(b));
      });
      for (std::int64_t i = 0; i < view.length; ++i) {
        values.copyFrom(at(i), source, at(order[i]), 1);
        positions.data<std::int32_t>()[at(i)] = order[i];
      }
    }
    in.output(0) = values;
    in.output(1) = positions;
  });
}

std::vector<Operand> traceSort(Call& call) {
  return emitSort(call.tensor("values"), call.integer("axis"),
                  call.choice("direction", {"ASCENDING", "DESCENDING"}) == 1);
}

Value traceUnique(Call& call, bool withCounts) {
  const Operand x = call.tensor("x");
  const DType dtype = call.dtype("out_idx");
  const auto parts =
      emitMany({x}, {{x.dtype(), {unknownDim}}, {dtype, x.shape().mergedWith({unknownDim})}, {dtype, {unknownDim}}},
               [dtype](KernelCall& in) {
                 const Tensor& source = in[0];
                 const std::int64_t item = itemSize(source.dtype());
                 std::unordered_map<std::string_view, std::int64_t> seen;
                 std::vector<std::int64_t> firsts;
                 std::vector<std::int64_t> indices;
                 std::vector<std::int64_t> counts;
                 for (std::int64_t i = 0; i < source.size(); ++i) {
                   const auto [entry, isNew] =
                       seen.emplace(source.dtype() == DType::String ? source.texts()[i]
                                                                    : std::string_view(source.raw() + i * item, item),
                                    firsts.size());
                   if (isNew) {
                     firsts.push_back(i);
                     counts.push_back(0);
                   }
                   ++counts[indices.emplace_back(entry->second)];
                 }
                 in.output(0) = gatherTensor(source.reshaped({source.size()}), 0, firsts);
                 in.output(1) = integersTensor(indices, dtype);
                 in.output(2) = integersTensor(counts, dtype);
               });
  return withCounts ? Value::record("UniqueWithCounts", {{"y", parts[0]}, {"idx", parts[1]}, {"count", parts[2]}})
                    : Value::record("Unique", {{"y", parts[0]}, {"idx", parts[1]}});
}

Value traceSearchSorted(Call& call) {
  const auto operands = toMatchingOperands({call["sorted_sequence"], call["values"]});
  const DType dtype = call.dtype("out_type");
  return emit(operands, {dtype, operands[1].shape()},
              [dtype, right = call.choice("side", {"left", "right"}) == 1](KernelCall& in) {
                if (in[0].rank() != 1) {
                  unsupported("sorted_sequence must be a vector, not of shape {}", in[0].shape());
                }
                const Tensor bounds = castTensor(in[0], DType::Float64);
                const auto sorted = bounds.values<double>();
                std::vector<std::int64_t> positions(in[1].size());
                for (std::int64_t i = 0; i < in[1].size(); ++i) {
                  positions[i] = (right ? std::upper_bound(sorted.begin(), sorted.end(), in[1].numberAt(i))
                                        : std::lower_bound(sorted.begin(), sorted.end(), in[1].numberAt(i))) -
                                 sorted.begin();
                }
                return integersTensor(positions, dtype).reshaped(in[1].shape());
              });
}

} // namespace

void registerSorting(Library& library) {
  library.add("tf.sort", "values, axis=-1, direction='ASCENDING'", "Sorts along an axis.",
              [](Call& call) -> Value { return traceSort(call)[0]; });
  library.add("tf.argsort", "values, axis=-1, direction='ASCENDING', stable=False", "The positions that would sort it.",
              [](Call& call) -> Value {
                call.accept({"stable"});
                return traceSort(call)[1];
              });
  library.add(
      "tf.{math,nn}.top_k", "input, k=1, sorted=True", "The greatest values and their positions.", [](Call& call) {
        const auto sorted = emitSort(call.tensor("input"), -1, true);
        const Value first = Value::tuple({Value::record("ellipsis", {}),
                                          Value::record("slice", {{"start", {}}, {"stop", call["k"]}, {"step", {}}})});
        const auto top = [&](const Operand& all) {
          return invoke("tf.ensure_shape", {invoke("Tensor.__getitem__", {all, first}),
                                            shapeValue(all.shape().withDim(-1, call.indices("k").asDim()))});
        };
        return Value::record("TopKV2", {{"values", top(sorted[0])}, {"indices", top(sorted[1])}});
      });
  library.add("tf.unique", "x, out_idx=tf.int32", "The distinct values, and where each input is among them.",
              [](Call& call) { return traceUnique(call, false); });
  library.add("tf.unique_with_counts", "x, out_idx=tf.int32", "The same, with how often each occurs.",
              [](Call& call) { return traceUnique(call, true); });
  library.add("tf.searchsorted", "sorted_sequence, values, side='left', out_type=tf.int32",
              "Where each value would be inserted.", traceSearchSorted);
}

} // namespace millrace
