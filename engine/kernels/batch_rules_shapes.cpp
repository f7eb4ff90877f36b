#include "engine/core/text.h"
#include "engine/kernels/batch_rules.h"

namespace millrace {

namespace {

/// `first` and then the integers of an argument, each raised by `shift`, as a Python list.
std::string prefixedList(BatchCall& call, std::string_view name, const std::string& first, std::int64_t shift = 0) {
  std::vector<std::string> items = {first};
  for (const std::int64_t item : toOperand(call.constant(name), DType::Int64).constant()->integers()) {
    items.push_back(std::to_string(item + shift));
  }
  return "[" + joined(items) + "]";
}

std::string batchReshape(BatchCall& call) {
  const std::string name(call.firstParameter());
  const BatchedArgument input = call.tensor(name);
  const Shape& shape = call.result().shape;
  call.constant("shape");
  call.require(shape.count() != 0 && std::ranges::count(shape, unknownDim) <= 1);
  if (input.isRagged && !shape.isFullyKnown()) {
    call.require(input.rank() == 1 && shape.rank() == 1);
    return input.code;
  }
  const bool countsRows = input.isRagged || !shape.isFullyKnown() || !input.shape.isFullyKnown();
  const std::string dims = shapeLiteral(shape, "-1");
  return fmt::format("tf.reshape({}, [{}{}{})",
                     input.isRagged ? stackedRows(input.code, Shape::ofRank(input.rank() + 1)) : input.code,
                     countsRows ? BatchCall::rowsOf(input) : "-1", shape.isScalar() ? "" : ", ", dims.substr(1));
}

std::string batchEnsureShape(BatchCall& call) {
  const BatchedArgument input = call.tensor("x");
  return input.isRagged
             ? batchReshape(call)
             : call.with({{"x", input.code}, {"shape", shapeLiteral(call.result().shape.withInserted(0, unknownDim))}});
}

std::string batchSqueeze(BatchCall& call) {
  const BatchedArgument input = call.dense("input");
  call.require(call.has("axis") || input.shape.isFullyKnown());
  std::vector<Value> ones;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] == 1) {
      ones.emplace_back(axis);
    }
  }
  return !call.has("axis") && ones.empty() ? input.code
                                           : withShiftedAxis(call, "axis", Value::list(ones), {{"input", input.code}});
}

std::string batchTranspose(BatchCall& call) {
  const BatchedArgument input = call.dense("a");
  Shape reversed = {0};
  for (int axis = input.rank(); axis > 0; --axis) {
    reversed.append(axis);
  }
  return call.with(
      {{"a", input.code}, {"perm", call.has("perm") ? prefixedList(call, "perm", "0", 1) : shapeLiteral(reversed)}});
}

std::string batchIndex(BatchCall& call) {
  const BatchedArgument input = call.tensor("self");
  if (call.varies("index")) {
    const BatchedArgument index = call.dense("index");
    call.require(!call.varies("self") && index.rank() == 0 && isInteger(index.dtype));
    return fmt::format("tf.gather({0}, tf.where({1} < 0, {1} + {2}, {1}))", input.code, index.code, input.shape[0]);
  }
  const Value index = call.constant("index", Value::tuple({Value()}));
  if (index.typeName() == "tuple") {
    call.require(!input.isRagged);
    std::vector<std::string> items;
    for (const Value& item : index.items()) {
      items.push_back(pythonLiteral(item));
    }
    return items.front() == "..." ? call.with({{"self", input.code}})
                                  : fmt::format("{}[:, {}]", input.code, joined(items));
  }
  call.require(index.isRecord("slice") || index.isRecord("ellipsis") || index.get<std::int64_t>() != nullptr);
  if (!input.isRagged || index.isRecord("slice")) {
    return fmt::format("{}[:, {}]", input.code, call.code("index"));
  }
  // The reshape fails if a row is too short, as indexing that row would.
  const std::int64_t at = index.toInteger();
  call.require(input.rank() == 1);
  return fmt::format("tf.reshape({0}[:, {1}:{2}].values, [{0}.nrows()])", input.code, at,
                     at == -1 ? "" : std::to_string(at + 1));
}

std::string batchJoin(BatchCall& call, bool takesRagged) {
  const std::vector<BatchedArgument> items = call.items("values");
  const BatchedArgument like = *std::ranges::find_if(items, &BatchedArgument::varies);
  std::vector<std::string> codes;
  bool isAsGiven = true;
  for (const BatchedArgument& item : items) {
    call.require(!item.isRagged || (takesRagged && item.rank() == 1));
    codes.push_back(call.spread(item, like));
    isAsGiven = isAsGiven && codes.back().starts_with('_');
  }
  return withShiftedAxis(call, "axis", 0, {{"values", isAsGiven ? call.code("values") : "[" + joined(codes) + "]"}});
}

/// Rows of `value`, as long as `length` says for each element.
std::string rowsFilledWith(const std::string& value, const std::string& length) {
  return fmt::format("tf.RaggedTensor.from_row_lengths(tf.fill([tf.reduce_sum({1})], {0}), tf.cast({1}, tf.int64))",
                     value, length);
}

std::string scalarCode(const std::string& value, DType dtype) {
  return fmt::format("tf.convert_to_tensor({}, {})", value, typeCode(dtype));
}

BatchRule filling(std::string shapeName, std::string value) {
  return [shapeName = std::move(shapeName), value = std::move(value)](BatchCall& call) {
    const std::vector<BatchedArgument> dims = call.leaves(shapeName);
    call.require(dims.size() == 1 && dims[0].varies && call.result().shape.rank() == 1);
    if (value.empty()) {
      call.constant("value");
    }
    return rowsFilledWith(value.empty() ? call.code("value")
                                        : fmt::format("tf.{}([], {})", value, typeCode(call.result().dtype)),
                          dims[0].code + (dims[0].rank() == 0 ? "" : "[:, 0]"));
  };
}

std::string batchPad(BatchCall& call) {
  const BatchedArgument input = call.tensor("tensor");
  if (!input.isRagged) {
    const Value rows = pythonValue(*toOperand(call.constant("paddings")).constant(), Text::Kind::Str);
    return call.with({{"tensor", input.code}, {"paddings", "[[0, 0], " + pythonLiteral(rows).substr(1)}});
  }
  const std::vector<BatchedArgument> sides = call.leaves("paddings");
  call.require(input.rank() == 1 && sides.size() == 2 &&
               asciiLower(call.constant("mode", "constant").toText()) == "constant");
  const std::string value = call.constant("constant_values").isNone()
                                ? fmt::format("tf.zeros([], {})", typeCode(input.dtype))
                                : scalarCode(call.code("constant_values"), input.dtype);
  if (call.isUniform() && !sides[0].varies && sides[1].varies) {
    // TensorFlow joins ragged tensors slowly. This fails too if the rows differ in length, or if one is too long.
    return fmt::format("tf.pad({0}.to_tensor({1}), [[0, 0], [{2}, tf.reshape(tf.unique({0}.row_lengths() + "
                       "tf.cast({3}, tf.int64))[0], []) - tf.reduce_max({0}.row_lengths())]], constant_values={1})",
                       input.code, value, sides[0].code, sides[1].code);
  }
  std::vector<std::string> parts;
  for (const BatchedArgument& side : sides) {
    parts.push_back(side.varies ? rowsFilledWith(value, side.code)
                                : fmt::format("tf.fill([{}, {}], {})", BatchCall::rowsOf(input), side.code, value));
  }
  return fmt::format("tf.concat([{}, {}, {}], axis=1)", parts[0], input.code, parts[1]);
}

std::string batchLength(BatchCall& call) {
  const BatchedArgument input = call.tensor("input");
  call.require(input.isRagged && input.rank() == 1);
  return fmt::format("tf.cast({}.row_lengths(), {}){}", input.code, typeCode(call.result().dtype),
                     call.result().shape.isScalar() ? "" : "[:, None]");
}

std::string batchMask(BatchCall& call) {
  const BatchedArgument input = call.tensor("tensor");
  const BatchedArgument mask = call.tensor("mask");
  call.require(input.varies && mask.varies && input.rank() == 1 && mask.rank() == 1 && input.isRagged == mask.isRagged);
  call.requireSameRows({input, mask});
  return fmt::format("tf.ragged.boolean_mask({}, {})", input.code, mask.code);
}

} // namespace

void registerShapeBatchRules(Library& library) {
  library.setBatchRule("tf.reshape", batchReshape);
  library.setBatchRule("tf.ensure_shape", batchEnsureShape);
  library.setBatchRule("tf.compat.v1.placeholder_with_default", [](BatchCall& call) {
    return call.with({{"input", call.dense("input").code},
                      {"shape", shapeLiteral(call.result().shape.withInserted(0, unknownDim))}});
  });
  library.setBatchRule("tf.broadcast_to", [](BatchCall& call) {
    const BatchedArgument input = call.dense("input");
    const std::vector<std::string> axes(call.result().shape.rank() - input.rank(), "None");
    return call.with({{"input", axes.empty() ? input.code : fmt::format("{}[:, {}]", input.code, joined(axes))},
                      {"shape", prefixedList(call, "shape", BatchCall::rowsOf(input))}});
  });
  library.setBatchRule("tf.strided_slice", [](BatchCall& call) {
    call.dense("input_");
    // With the number of rows for an end, TensorFlow would forget the whole shape.
    BatchCall::Changes changes = {{"begin", prefixedList(call, "begin", "0")},
                                  {"end", prefixedList(call, "end", "tf.int32.max")}};
    if (call.has("strides")) {
      changes.emplace_back("strides", prefixedList(call, "strides", "1"));
    }
    return call.with(changes);
  });
  library.setBatchRule("tf.squeeze", batchSqueeze);
  library.setBatchRule("tf.transpose", batchTranspose);
  library.setBatchRule("Tensor.__getitem__", batchIndex);
  library.setBatchRule("tf.concat", [](BatchCall& call) { return batchJoin(call, true); });
  library.setBatchRule("tf.stack", [](BatchCall& call) { return batchJoin(call, false); });
  library.setBatchRule("tf.pad", batchPad);
  library.setBatchRule("tf.{size,shape}", batchLength);
  library.setBatchRule("tf.boolean_mask", batchMask);
  library.setBatchRule("tf.zeros", filling("shape", "zeros"));
  library.setBatchRule("tf.ones", filling("shape", "ones"));
  library.setBatchRule("tf.fill", filling("dims", ""));
  library.setBatchRule("tf.tile", [](BatchCall& call) {
    return call.with({{"input", call.dense("input").code}, {"multiples", prefixedList(call, "multiples", "1")}});
  });
  library.setBatchRule("tf.slice", [](BatchCall& call) {
    return call.with({{"input_", call.dense("input_").code},
                      {"begin", prefixedList(call, "begin", "0")},
                      {"size", prefixedList(call, "size", "-1")}});
  });
  library.setBatchRule("tf.repeat", [](BatchCall& call) {
    const BatchedArgument input = call.dense("input");
    call.require(call.has("axis") || input.rank() == 1);
    return withShiftedAxis(call, "axis", 0, {{"input", input.code}});
  });
}

} // namespace millrace
