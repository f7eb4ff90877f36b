#include "engine/kernels/slicing.h"
#include "engine/kernels/support.h"
#include <numeric>

namespace millrace {

namespace {

using RowSplits = std::vector<std::int64_t>;

RaggedValue& raggedArgument(Call& call, std::string_view name = "self") {
  return call.object<RaggedValue>(name, "a ragged tensor");
}

/// `values` may be ragged itself.
Value withOuterSplits(const Value& values, const Operand& splits) {
  const Shape outer = {splits.shape().dim(0) > 0 ? splits.shape().dim(0) - 1 : unknownDim, unknownDim};
  const auto* inner = values.as<RaggedValue>();
  std::vector<Operand> levels = inner != nullptr ? inner->rowSplits : std::vector<Operand>();
  levels.insert(levels.begin(), splits);
  return std::make_shared<RaggedValue>(inner != nullptr ? inner->flatValues : toOperand(values), levels,
                                       inner != nullptr ? outer + inner->outerShape.slice(1) : outer);
}

Value withoutOuterSplits(const RaggedValue& ragged) {
  if (ragged.rowSplits.size() == 1) {
    return ragged.flatValues;
  }
  return std::make_shared<RaggedValue>(ragged.flatValues,
                                       std::vector(ragged.rowSplits.begin() + 1, ragged.rowSplits.end()),
                                       ragged.outerShape.slice(1).withDim(0, unknownDim));
}

Operand rowCountOf(const Value& values) {
  const auto* ragged = values.as<RaggedValue>();
  if (ragged != nullptr && ragged->outerShape[0] != unknownDim) {
    return int64Operand(ragged->outerShape[0]);
  }
  const Operand holder = ragged != nullptr ? ragged->rowSplits.front() : toOperand(values);
  return emit({holder}, {DType::Int64, {}},
              [less = ragged != nullptr ? 1 : 0](KernelCall& in) { return Tensor::scalar(in[0].dim(0) - less); });
}

/// Kernels index by the splits, so those that a user supplies are checked.
Value fromUserSplits(const Value& values, const Operand& splits) {
  return withOuterSplits(values, emit({splits, rowCountOf(values)},
                                      {DType::Int64, splits.shape().mergedWith({unknownDim})}, [](KernelCall& in) {
                                        const RowSplits all = in[0].integers();
                                        if (all.empty() || all.front() != 0 || all.back() != in[1].integer() ||
                                            !std::is_sorted(all.begin(), all.end())) {
                                          invalid("the rows must divide up exactly the {} values", in[1].integer());
                                        }
                                        return Tensor::vector(all);
                                      }));
}

Value fromRowLengths(const Value& values, const Operand& lengths) {
  return fromUserSplits(values, invokeTensor("tf.pad", {invoke("tf.cumsum", {castOperand(lengths, DType::Int64)}),
                                                        Value::list({integerList({1, 0})})}));
}

Operand rowLengthsOf(const Operand& splits) {
  return emit({splits}, {DType::Int64, {splits.shape().dim(0) > 0 ? splits.shape().dim(0) - 1 : unknownDim}},
              [](KernelCall& in) {
                RowSplits lengths = in[0].integers();
                std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
                return Tensor::vector(lengths).rows(1, std::ssize(lengths));
              });
}

void collectRaggedLevels(const Value& value, std::size_t depth, std::size_t levels, std::vector<RowSplits>& splits,
                         std::vector<Value>& leaves) {
  if (depth == levels) {
    leaves.insert(leaves.end(), value.items().begin(), value.items().end());
    return;
  }
  for (const Value& row : value.items()) {
    const Value list = row.as<Symbol>() != nullptr ? invoke("ndarray.tolist", {row}) : row;
    splits[depth].push_back(splits[depth].back() + std::ssize(list.items()));
    collectRaggedLevels(list, depth + 1, levels, splits, leaves);
  }
}

std::int64_t listDepth(const Value& value) {
  const NestingGuard guard;
  if (value.as<Sequence>() == nullptr) {
    return value.as<Symbol>() != nullptr ? value.as<Symbol>()->shape.rank() : 0;
  }
  std::int64_t deepest = 0;
  for (const Value& item : value.items()) {
    deepest = std::max(deepest, listDepth(item));
  }
  return deepest + 1;
}

Value traceRaggedConstant(Call& call) {
  const std::int64_t levels = call.has("ragged_rank") ? call.integer("ragged_rank") : listDepth(call["pylist"]) - 1;
  if (levels < 1 || levels >= limits::rank) {
    return invoke("tf.constant", {call["pylist"], call["dtype"]});
  }
  std::vector<RowSplits> splits(levels, {0});
  std::vector<Value> leaves;
  collectRaggedLevels(call["pylist"], 0, levels, splits, leaves);
  Value result = invoke("tf.constant", {Value::list(leaves), call["dtype"]});
  for (auto level = splits.rbegin(); level != splits.rend(); ++level) {
    result = withOuterSplits(result, Tensor::vector(*level));
  }
  return result;
}

Value raggedFromDense(const Operand& dense) {
  const auto parts = emitMany(
      {dense},
      {{dense.dtype(), Shape{unknownDim} + dense.shape().slice(2)}, {DType::Int64, {addDims(dense.shape().dim(0), 1)}}},
      [](KernelCall& in) {
        RowSplits splits(in[0].dim(0) + 1);
        for (std::int64_t i = 0; i < std::ssize(splits); ++i) {
          splits[i] = i * in[0].dim(1);
        }
        in.output(0) = in[0].reshaped(Shape{splits.back()} + in[0].shape().slice(2));
        in.output(1) = Tensor::vector(splits);
      });
  return withOuterSplits(parts[0], parts[1]);
}

/// A new tensor of one ragged level. `pick(in, splits, row, positions)` appends the flat positions of an output row.
template <class Pick>
Value pickRows(const Operand& values, std::vector<Operand> inputs, std::int64_t rowCount, Pick pick) {
  inputs.insert(inputs.begin(), values);
  const auto parts = emitMany(
      inputs, {{values.dtype(), values.shape().withDim(0, unknownDim)}, {DType::Int64, {addDims(rowCount, 1)}}},
      [pick](KernelCall& in) {
        RowSplits positions;
        RowSplits splits = {0};
        for (std::int64_t row = 0; pick(in, row, positions); ++row) {
          splits.push_back(std::ssize(positions));
        }
        in.output(0) = gatherTensor(in[0], 0, positions);
        in.output(1) = Tensor::vector(splits);
      });
  return withOuterSplits(parts[0], parts[1]);
}

RaggedValue oneLevel(const Value& value) {
  const Value ragged = value.as<RaggedValue>() != nullptr ? value : raggedFromDense(toOperand(value));
  if (ragged.as<RaggedValue>()->rowSplits.size() != 1) {
    unsupported("this is supported for tensors with one ragged dimension only");
  }
  return *ragged.as<RaggedValue>();
}

void appendRange(RowSplits& positions, std::int64_t first, std::int64_t last) {
  for (; first < last; ++first) {
    positions.push_back(first);
  }
}

Value traceRaggedItem(Call& call) {
  const RaggedValue ragged = oneLevel(call["self"]);
  std::vector<Value> index = call["index"].typeName() == "tuple" ? call["index"].items() : std::vector{call["index"]};
  if (index.empty() || index.size() > 2 ||
      (index[0].isRecord("slice") && index.size() == 2 && !index[1].isRecord("slice"))) {
    unsupported("a ragged tensor takes a row or a slice of rows, then a slice of each");
  }
  const Operand rows = invokeTensor(
      "tf.reshape",
      {invoke("Tensor.__getitem__", {invoke("tf.range", {rowCountOf(call["self"])}), index[0]}), integerList({-1})});
  const bool slicesRows = index.size() == 2 && index[1].isRecord("slice");
  const auto bound = [&](const char* name) {
    return slicesRows && !index[1].field(name).isNone() ? std::optional(index[1].field(name).toInteger())
                                                        : std::nullopt;
  };
  Value picked = pickRows(ragged.flatValues, {ragged.rowSplits[0], rows}, rows.shape().dim(0),
                          [start = bound("start"), stop = bound("stop"),
                           step = bound("step").value_or(1)](KernelCall& in, std::int64_t row, RowSplits& positions) {
                            if (row == in[2].size()) {
                              return false;
                            }
                            const std::int64_t first = in[1].integerAt(in[2].integerAt(row));
                            const SliceRange range =
                                resolveSlice(start, stop, step, in[1].integerAt(in[2].integerAt(row) + 1) - first);
                            for (std::int64_t i = 0; i < range.count; ++i) {
                              positions.push_back(first + range.start + i * range.step);
                            }
                            return true;
                          });
  if (index[0].isRecord("slice")) {
    const std::int64_t width = ragged.outerShape[1];
    picked.as<RaggedValue>()->outerShape[1] =
        width < 0 ? width : resolveSlice(bound("start"), bound("stop"), bound("step").value_or(1), width).count;
    return picked;
  }
  const Operand& row = picked.as<RaggedValue>()->flatValues;
  return index.size() == 2 && !slicesRows ? invoke("Tensor.__getitem__", {row, index[1]}) : Value(row);
}

Value traceRaggedConcat(Call& call) {
  const auto& values = call["values"].items();
  const DType dtype = oneLevel(*std::find_if(values.begin(), values.end() - 1, [](const Value& value) {
                        return value.as<RaggedValue>() != nullptr;
                      })).flatValues.dtype();
  std::vector<Value> flats;
  std::vector<Operand> splits;
  for (const Value& value : values) {
    const RaggedValue part = oneLevel(value.as<RaggedValue>() != nullptr ? value : Value(toOperand(value, dtype)));
    flats.emplace_back(part.flatValues);
    splits.push_back(part.rowSplits[0]);
  }
  const Operand all = invokeTensor("tf.concat", {Value::list(flats), 0});
  const int axis = Shape::ofRank(all.rank() + 1).normalizedAxis(call.integer("axis"));
  if (axis > 1) {
    unsupported("ragged tensors can be joined along axis 0 or 1");
  }
  if (axis == 0) {
    std::vector<Value> lengths;
    lengths.reserve(splits.size());
    for (const Operand& level : splits) {
      lengths.emplace_back(rowLengthsOf(level));
    }
    return fromRowLengths(all, invokeTensor("tf.concat", {Value::list(lengths), 0}));
  }
  std::int64_t rows = unknownDim;
  for (const Operand& level : splits) {
    rows = std::max(rows, level.shape().dim(0) - 1);
  }
  return pickRows(all, splits, rows, [](KernelCall& in, std::int64_t row, RowSplits& positions) {
    for (std::size_t i = 1, offset = 0; i < in.size(); offset += in[i].integerAt(in[i].size() - 1), ++i) {
      if (in[i].size() != in[1].size()) {
        invalid("cannot join tensors of {} and {} rows along axis 1", in[1].size() - 1, in[i].size() - 1);
      }
      if (row + 1 < in[i].size()) {
        appendRange(positions, static_cast<std::int64_t>(offset) + in[i].integerAt(row),
                    static_cast<std::int64_t>(offset) + in[i].integerAt(row + 1));
      }
    }
    return row + 1 < in[1].size();
  });
}

Value maskRagged(const Value& data, const Value& mask) {
  const RaggedValue ragged = oneLevel(data);
  return pickRows(ragged.flatValues, {ragged.rowSplits[0], oneLevel(mask).flatValues}, ragged.outerShape[0],
                  [](KernelCall& in, std::int64_t row, RowSplits& positions) {
                    if (in[2].size() != in[0].dim(0)) {
                      invalid("the mask has {} values but the data has {}", in[2].size(), in[0].dim(0));
                    }
                    if (row + 1 == in[1].size()) {
                      return false;
                    }
                    for (std::int64_t i = in[1].integerAt(row); i < in[1].integerAt(row + 1); ++i) {
                      if (in[2].integerAt(i) != 0) {
                        positions.push_back(i);
                      }
                    }
                    return true;
                  });
}

/// Keeps or drops whole rows.
Value maskOuterRows(const Value& data, const Operand& mask) {
  const auto* ragged = data.as<RaggedValue>();
  if (ragged == nullptr) {
    return invoke("tf.boolean_mask", {data, mask});
  }
  const Operand lengths = rowLengthsOf(ragged->rowSplits[0]);
  const Operand keptLengths = invokeTensor("tf.boolean_mask", {lengths, mask});
  return fromRowLengths(maskOuterRows(withoutOuterSplits(*ragged), invokeTensor("tf.repeat", {mask, lengths})),
                        keptLengths);
}

Value traceRaggedMask(Call& call) {
  if (call["mask"].as<RaggedValue>() == nullptr && call.tensorOf("mask", DType::Bool).rank() == 1) {
    return maskOuterRows(call["data"], call.tensor("mask"));
  }
  return maskRagged(call["data"], call["mask"]);
}

Value traceFromTensor(Call& call) {
  const Operand dense = call.tensor("tensor");
  if (call.has("lengths")) {
    return maskRagged(dense, invoke("tf.sequence_mask",
                                    {call["lengths"], invoke("Tensor.__getitem__", {invoke("tf.shape", {dense}), 1})}));
  }
  if (!call.has("padding")) {
    Value rows = raggedFromDense(dense);
    rows.as<RaggedValue>()->outerShape[1] = dense.shape().dim(1);
    return rows;
  }
  if (dense.rank() != 2) {
    unsupported("padding is supported for matrices only");
  }
  // Only the padding at the end of a row goes.
  const Value isValue = invoke("tf.cast", {invoke("tf.not_equal", {dense, call["padding"]}), DType::Int32});
  return maskRagged(dense, invoke("tf.cumsum", {isValue, 1, false, true}));
}

void registerRaggedMembers(Library& library) {
  const auto inSplitsType = [](Call& call, const Operand& value) -> Value {
    return castOperand(value, raggedArgument(call).splitsType);
  };
  library.addProperty("RaggedTensor.values", "The rows, joined.",
                      [](Call& call) { return withoutOuterSplits(raggedArgument(call)); });
  library.addProperty("RaggedTensor.flat_values", "The innermost values.",
                      [](Call& call) -> Value { return raggedArgument(call).flatValues; });
  library.addProperty("RaggedTensor.row_splits", "Where each row starts, and the last ends.",
                      [=](Call& call) { return inSplitsType(call, raggedArgument(call).rowSplits[0]); });
  library.addProperty("RaggedTensor.shape", "The shape, with None for ragged dimensions.",
                      [](Call& call) { return shapeValue(raggedArgument(call).shape()); });
  library.addProperty("RaggedTensor.dtype", "The type of the values.",
                      [](Call& call) -> Value { return raggedArgument(call).flatValues.dtype(); });
  library.addProperty("RaggedTensor.ragged_rank", "The number of ragged dimensions.",
                      [](Call& call) -> Value { return std::ssize(raggedArgument(call).rowSplits); });
  library.add("RaggedTensor.row_lengths", "self, axis=1", "The length of each row.",
              [=](Call& call) { return inSplitsType(call, rowLengthsOf(raggedArgument(call).rowSplits[0])); });
  library.add("RaggedTensor.nrows", "self", "The number of rows.",
              [=](Call& call) { return inSplitsType(call, rowCountOf(call["self"])); });
  library.add("RaggedTensor.value_rowids", "self", "The row of each value.", [=](Call& call) {
    return inSplitsType(call, invokeTensor("tf.repeat", {invoke("tf.range", {rowCountOf(call["self"])}),
                                                         rowLengthsOf(raggedArgument(call).rowSplits[0])}));
  });
  library.add("RaggedTensor.with_flat_values", "self, new_values", "The same rows, of other values.", [](Call& call) {
    const RaggedValue& ragged = raggedArgument(call);
    invoke("tf.debugging.assert_equal",
           {rowCountOf(call["new_values"]), rowCountOf(ragged.flatValues), "the number of values must stay the same"});
    return ragged.withFlatValues(call.tensor("new_values"));
  });
  library.add("RaggedTensor.merge_dims", "self, outer_axis, inner_axis", "Merges the outermost dimensions.",
              [](Call& call) {
                const Shape shape = raggedArgument(call).shape();
                const int inner = shape.normalizedAxis(call.integer("inner_axis"));
                if (shape.normalizedAxis(call.integer("outer_axis")) != 0 ||
                    inner > std::ssize(raggedArgument(call).rowSplits)) {
                  unsupported("only ragged dimensions can be merged, and only into axis 0");
                }
                Value result = call["self"];
                for (int level = 0; level < inner; ++level) {
                  result = withoutOuterSplits(*result.as<RaggedValue>());
                }
                return result;
              });
  library.add("RaggedTensor.__getitem__", "self, index", "A row or a slice of rows, then a slice of each.",
              traceRaggedItem);
}

} // namespace

Value reduceRaggedRows(const RaggedValue& ragged, DType result, const std::function<Tensor(const Tensor&)>& reduce) {
  const std::int64_t rows = ragged.rowSplits.size() == 1 ? ragged.outerShape[0] : unknownDim;
  const Operand reduced = emit({ragged.flatValues, ragged.rowSplits.back()},
                               {result, ragged.flatValues.shape().withDim(0, rows)}, [=](KernelCall& in) {
                                 Tensor out(result, in[0].shape().withDim(0, in[1].size() - 1));
                                 for (std::int64_t row = 0; row < out.dim(0); ++row) {
                                   const Tensor value =
                                       reduce(in[0].rows(in[1].integerAt(row), in[1].integerAt(row + 1)));
                                   out.copyFrom(row * value.size(), value, 0, value.size());
                                 }
                                 return out;
                               });
  if (ragged.rowSplits.size() == 1) {
    return reduced;
  }
  return std::make_shared<RaggedValue>(reduced, std::vector(ragged.rowSplits.begin(), ragged.rowSplits.end() - 1),
                                       ragged.outerShape.withoutAxis(-1));
}

Value nestUnder(const Value& source, const Operand& values, const Operand& splits) {
  const auto* ragged = source.as<RaggedValue>();
  const Operand dense = ragged != nullptr ? ragged->flatValues : toOperand(source);
  if (dense.rank() == 0) {
    return values;
  }
  if (dense.rank() < 0) {
    invalid("the rank of the input must be known; state it with tf.ensure_shape");
  }
  std::vector<Operand> levels = ragged != nullptr ? ragged->rowSplits : std::vector<Operand>();
  for (Operand rest = dense; rest.rank() > 1;) {
    const Value level = raggedFromDense(rest);
    levels.push_back(level.as<RaggedValue>()->rowSplits[0]);
    rest = level.as<RaggedValue>()->flatValues;
  }
  levels.push_back(splits);
  return std::make_shared<RaggedValue>(values, levels,
                                       (ragged != nullptr ? ragged->shape() : dense.shape()) + Shape{unknownDim});
}

void registerRagged(Library& library) {
  registerRaggedMembers(library);
  library.add("tf.ragged.constant", "pylist, dtype=None, ragged_rank=None", "A ragged tensor from nested lists.",
              traceRaggedConstant);
  library.add("tf.RaggedTensor.from_row_splits", "values, row_splits", "Rows between offsets.", [](Call& call) {
    Value rows = fromUserSplits(call["values"], call.indices("row_splits"));
    // A plain list gives int64, as in TensorFlow.
    const auto* splits = call["row_splits"].as<Symbol>();
    rows.as<RaggedValue>()->splitsType =
        splits != nullptr && splits->dtype == DType::Int32 ? DType::Int32 : DType::Int64;
    return rows;
  });
  library.add("tf.RaggedTensor.from_row_lengths", "values, row_lengths", "Rows of given lengths.",
              [](Call& call) { return fromRowLengths(call["values"], call.indices("row_lengths")); });
  library.add("tf.RaggedTensor.from_value_rowids", "values, value_rowids, nrows=None",
              "Rows from each value's row number.", [](Call& call) {
                return fromRowLengths(call["values"],
                                      invokeTensor("tf.math.bincount", {call["value_rowids"], Value(), call["nrows"],
                                                                        Value(), DType::Int64}));
              });
  library.add("tf.RaggedTensor.from_tensor", "tensor, lengths=None, padding=None",
              "The rows of a dense tensor, cut to lengths or at their padding.", traceFromTensor);
  library.add("tf.RaggedTensor.from_sparse", "st_input", "The rows of a sparse matrix.", [](Call& call) {
    const auto& sparse = call.object<SparseValue>("st_input", "a sparse tensor");
    return invoke("tf.RaggedTensor.from_value_rowids",
                  {sparse.values, invoke("tf.gather", {sparse.indices, 0}, {{"axis", 1}}),
                   invoke("tf.gather", {sparse.denseShape, 0})});
  });
  library.add("tf.ragged.concat", "values, axis", "What tf.concat does with ragged tensors.", traceRaggedConcat);
  library.add("tf.ragged.boolean_mask", "data, mask", "The rows, or the values of each row, where a mask is true.",
              traceRaggedMask);
  library.add("tf.ragged.map_flat_values", "op, *args, **kwargs", "Applies a function to the innermost values.",
              [](Call& call) {
                Arguments arguments = spreadArguments(call);
                Value ragged;
                for (Value& argument : arguments.positional) {
                  if (argument.as<RaggedValue>() != nullptr) {
                    ragged = argument;
                    argument = ragged.as<RaggedValue>()->flatValues;
                  }
                }
                const Value result = call["op"].call(arguments);
                return ragged.isNone() ? result : invoke("RaggedTensor.with_flat_values", {ragged, result});
              });
}

} // namespace millrace
