#include "engine/stages/stages.h"

namespace millrace {

namespace {

Operand pickByBucket(const std::vector<std::int64_t>& values, const Value& bucket) {
  return emit({toOperand(bucket)}, {DType::Int64, {}}, [values](KernelCall& in) {
    if (in[0].integer() >= std::ssize(values)) {
      invalid("with pad_to_bucket_boundary, every element must be shorter than the last boundary");
    }
    return Tensor::scalar(values[in[0].integer()]);
  });
}

/// Each unknown dimension becomes `length`.
Value shapesPaddedTo(const Operand& length, const ElementSpec& spec, const Value& requested) {
  std::vector<Value> shapes = valuesPerLeaf(requested, spec.structure);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::vector<Value> dims;
    for (const std::int64_t dim : shapes[i].isNone() ? spec.leaves[i].shape : toShape(shapes[i])) {
      dims.push_back(dim < 0 ? Value(length) : Value(dim));
    }
    shapes[i] = Value::list(std::move(dims));
  }
  return packStructure(spec.structure, shapes);
}

Value expandBuckets(Call& call) {
  const std::vector<std::int64_t> boundaries = call.integers("bucket_boundaries");
  const std::vector<std::int64_t> sizes = call.integers("bucket_batch_sizes");
  if (sizes.size() != boundaries.size() + 1) {
    invalid("{} boundaries need {} batch sizes, not {}", boundaries.size(), boundaries.size() + 1, sizes.size());
  }
  const Value bucketOf = Value::function([&](const Arguments& element) -> Value {
    return emit({toOperand(call["element_length_func"].call(element))}, {DType::Int64, {}},
                [boundaries](KernelCall& in) {
                  return Tensor::scalar<std::int64_t>(
                      std::find_if(boundaries.begin(), boundaries.end(),
                                   [&](std::int64_t boundary) { return in[0].integer() < boundary; }) -
                      boundaries.begin());
                });
  });
  const Value sizeOf =
      Value::function([&](const Arguments& bucket) -> Value { return pickByBucket(sizes, bucket.positional[0]); });
  const Value batch = Value::function([&](const Arguments& arguments) {
    const Value& bucket = arguments.positional[0];
    const Value& members = arguments.positional[1];
    if (call.flag("no_padding")) {
      return addStage("batch", {members, pickByBucket(sizes, bucket), call["drop_remainder"]});
    }
    Value shapes = call["padded_shapes"];
    if (call.flag("pad_to_bucket_boundary")) {
      shapes = shapesPaddedTo(invokeTensor("tf.subtract", {pickByBucket(boundaries, bucket), 1}),
                              members.as<DatasetValue>()->spec, shapes);
    }
    return addStage("padded_batch",
                    {members, pickByBucket(sizes, bucket), shapes, call["padding_values"], call["drop_remainder"]});
  });
  return addStage("group_by_window", {call["self"], bucketOf, batch, Value(), sizeOf});
}

} // namespace

StageDescriptor bucketBySequenceLengthStage() {
  return {
      .op = "bucket_by_sequence_length",
      .title = "Bucket by length",
      .category = StageCategory::GroupAndOrder,
      .help = "Batches elements of similar length together, to pad less.",
      .parameters = {inputParameter(),
                     functionParameter("element_length_func", "Takes the parts of an element and returns its length.",
                                       "lambda first, *rest: tf.size(first)"),
                     {.name = "bucket_boundaries",
                      .type = ParameterType::Expression,
                      .help = "The lengths at which a new bucket starts.",
                      .initialText = "[16, 64]"},
                     {.name = "bucket_batch_sizes",
                      .type = ParameterType::Expression,
                      .help = "The batch size of each bucket; one more than the boundaries.",
                      .initialText = "[64, 32, 16]"},
                     paddedShapesParameter(),
                     paddingValuesParameter(),
                     {"pad_to_bucket_boundary", ParameterType::Flag, "False",
                      "Pad to one less than the bucket's boundary."},
                     {"no_padding", ParameterType::Flag, "False", "Batch without padding."},
                     dropRemainderParameter()},
      .flow = {.count = Count::Gathers,
               .handling = Handling::Changes,
               .order = Order::Mixes,
               .buffering = Buffering::Some,
               .dependsOnPosition = true,
               .canFail = true},
      .traits = {.version1Transformation = "bucket_by_sequence_length"},
      .expand = expandBuckets};
}

} // namespace millrace
