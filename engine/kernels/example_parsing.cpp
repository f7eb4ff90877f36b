#include "engine/kernels/example_parser.h"
#include "engine/kernels/support.h"

namespace millrace {

namespace {

using FeatureKind = FeatureRequest::Kind;

FeatureRequest readRequest(const std::string& name, const Value& feature, ExamplePart part) {
  static const std::array<std::string_view, 4> types = {"VarLenFeature", "FixedLenFeature", "FixedLenSequenceFeature",
                                                        "RaggedFeature"};
  const auto* type =
      std::find_if(types.begin(), types.end(), [&](std::string_view candidate) { return feature.isRecord(candidate); });
  if (type == types.end()) {
    feature.failOnType("a feature such as tf.io.FixedLenFeature");
  }
  FeatureRequest request{name, static_cast<FeatureKind>(type - types.begin()), toDType(feature.field("dtype"))};
  if (request.dtype != DType::String && request.dtype != DType::Float32 && request.dtype != DType::Int64) {
    invalid("a feature holds string, float32 or int64 values, not {}; parse it as one of those, then cast",
            request.dtype);
  }
  if (request.kind == FeatureKind::Ragged && !feature.field("value_key").isNone()) {
    request.key = feature.field("value_key").toText();
  }
  if (request.kind == FeatureKind::VarLen || request.kind == FeatureKind::Ragged) {
    return request;
  }

  request.shape = toShape(feature.field("shape"));
  if (!request.shape.isFullyKnown()) {
    invalid("the shape {} must be fully known; for a varying length use FixedLenSequenceFeature or VarLenFeature",
            request.shape);
  }
  request.allowsMissing = request.kind == FeatureKind::FixedSequence && feature.field("allow_missing").toInteger() != 0;
  if (part == ExamplePart::FeatureLists && request.kind == FeatureKind::Fixed) {
    invalid("a feature list needs FixedLenSequenceFeature, not FixedLenFeature");
  }
  if (part == ExamplePart::Features && request.kind == FeatureKind::FixedSequence && !request.allowsMissing) {
    invalid("FixedLenSequenceFeature needs allow_missing=True here");
  }
  if (!feature.field("default_value").isNone()) {
    const Operand fallback = toOperand(feature.field("default_value"), request.dtype);
    if (fallback.constant() == nullptr || fallback.dtype() != request.dtype) {
      invalid("default_value must be a constant {}, not {} {}", request.dtype, fallback.dtype(), fallback.shape());
    }
    request.fallback = fallback.constant()->reshaped(request.kind == FeatureKind::Fixed ? request.shape : Shape());
  }
  return request;
}

Value rowOf(const Value& batch) {
  const auto* sparse = batch.as<SparseValue>();
  if (sparse == nullptr) {
    return invoke("tf.squeeze", {batch, 0});
  }
  return std::make_shared<SparseValue>(
      invokeTensor("tf.slice", {sparse->indices, integerList({0, 1}), integerList({-1, -1})}), sparse->values,
      invokeTensor("tf.slice", {sparse->denseShape, integerList({1}), integerList({-1})}), sparse->shape.slice(1));
}

/// Gives a varying feature its form, from its flat values and their splits.
Value assembleFeature(const FeatureRequest& request, const Value& description, const Operand& records,
                      std::vector<Operand> parts) {
  const bool isSingle = records.rank() == 0;
  const bool isList = parts.size() == 3;
  Operand values = parts.front();
  parts.erase(parts.begin());
  if (request.kind == FeatureKind::FixedSequence) {
    values = invokeTensor("tf.reshape", {values, integerList((Shape{unknownDim} + request.shape).toVector())});
    parts = {isList ? parts[0]
                    : invokeTensor("tf.math.floordiv", {parts[0], std::max<std::int64_t>(request.shape.count(), 1)})};
  }
  if (isSingle && request.kind != FeatureKind::VarLen) {
    parts.erase(parts.begin());
  }
  if (parts.empty()) {
    return values;
  }
  const auto ragged = std::make_shared<RaggedValue>(
      values, parts, Shape::ofRank(std::ssize(parts) + 1).withDim(0, isSingle ? unknownDim : records.shape().dim(0)));
  if (request.kind == FeatureKind::VarLen) {
    return isSingle ? rowOf(raggedToSparse(*ragged)) : raggedToSparse(*ragged);
  }
  if (request.kind == FeatureKind::FixedSequence) {
    return invoke("RaggedTensor.to_tensor", {ragged, request.fallback ? Value(Operand(*request.fallback)) : Value()});
  }
  ragged->splitsType = toDType(description.field("row_splits_dtype"));
  return ragged;
}

/// `lengths` gets the number of steps of each fixed feature list.
Value parseFeatures(const Operand& records, const Value& features, ExamplePart part, Dict* lengths = nullptr) {
  auto result = std::make_shared<Dict>();
  if (features.isNone()) {
    return result;
  }
  if (features.as<Dict>() == nullptr) {
    features.failOnType("a dict of features");
  }
  // TensorFlow's dict has the sparse features first, then the dense, then the ragged, each sorted by name.
  std::map<std::pair<int, std::string>, FeatureRequest> ordered;
  for (const auto& [name, feature] : features.as<Dict>()->items()) {
    try {
      const FeatureRequest request = readRequest(name.toText(), feature, part);
      ordered.emplace(std::pair((static_cast<int>(request.kind) + 1) / 2, name.toText()), request);
    } catch (Error& error) {
      error.message = fmt::format("feature {}: {}", name.repr(), error.message);
      throw;
    }
  }
  std::vector<FeatureRequest> requests;
  requests.reserve(ordered.size());
  for (const auto& [key, request] : ordered) {
    requests.push_back(request);
  }
  const auto parser = std::make_shared<const ExampleParser>(std::move(requests), part);

  std::vector<TensorSpec> specs;
  for (const FeatureRequest& request : parser->requests()) {
    const int count = parser->outputCount(request);
    specs.push_back({request.dtype, count == 1 ? records.shape() + request.shape : Shape{unknownDim}});
    specs.insert(specs.end(), count - 1, {DType::Int64, {unknownDim}});
  }
  const std::vector<Operand> outputs = emitMany({records}, specs, [parser, part](KernelCall& in) {
    parser->parse(in[0], &in.output());
    const KernelServices* services = in.evaluation().services;
    if (services != nullptr && services->noteExample && part == ExamplePart::Features) {
      countFeatures(in[0], *services);
    }
  });
  auto next = outputs.begin();
  for (const auto& [key, request] : ordered) {
    const std::vector<Operand> parts(next, next + parser->outputCount(request));
    next += std::ssize(parts);
    result->set(key.second, parts.size() == 1
                                ? Value(parts[0])
                                : assembleFeature(request, features.as<Dict>()->at(key.second), records, parts));
    if (lengths != nullptr && request.kind == FeatureKind::FixedSequence) {
      const Value steps = invoke("RaggedTensor.row_lengths",
                                 {std::make_shared<RaggedValue>(parts[0], std::vector{parts[1]}, Shape::ofRank(2))});
      lengths->set(key.second, records.rank() == 0 ? rowOf(steps)
                                                   : invoke("tf.ensure_shape", {steps, shapeValue(records.shape())}));
    }
  }
  return result;
}

Operand recordsArgument(Call& call, bool single) {
  const Operand records = call.tensorOf("serialized", DType::String);
  if (single && records.rank() > 0) {
    invalid("serialized must be one record, but it has shape {}; for a batch use tf.io.parse_example", records.shape());
  }
  return records.rank() < 0 ? invokeTensor("tf.ensure_shape", {records, shapeValue(Shape::ofRank(single ? 0 : 1))})
                            : records;
}

Value traceParseExample(Call& call, bool single) {
  call.accept({"example_names"});
  if (!call.has("features") ||
      (call["features"].as<Dict>() != nullptr && call["features"].as<Dict>()->items().empty())) {
    invalid("features must not be empty");
  }
  return parseFeatures(recordsArgument(call, single), call["features"], ExamplePart::Features);
}

Value traceParseSequenceExample(Call& call, bool single) {
  const Operand records = recordsArgument(call, single);
  const auto lengths = std::make_shared<Dict>();
  std::vector<Value> parts = {
      parseFeatures(records, call["context_features"], ExamplePart::Features),
      parseFeatures(records, call["sequence_features"], ExamplePart::FeatureLists, lengths.get())};
  if (!single) {
    parts.emplace_back(lengths);
  }
  return Value::tuple(std::move(parts));
}

void addFeatureType(Library& library, const std::string& type, std::string_view signature, std::string_view help,
                    std::vector<const char*> fields) {
  library.add("tf.{io,compat.v1}." + type, signature, help, [type, fields = std::move(fields)](Call& call) {
    std::vector<std::pair<std::string, Value>> values;
    values.reserve(fields.size());
    for (const char* field : fields) {
      values.emplace_back(field, call[field]);
    }
    return Value::record(type, values);
  });
}

} // namespace

void registerExampleParsing(Library& library) {
  addFeatureType(library, "FixedLenFeature", "shape, dtype, default_value=None", "A feature of one shape.",
                 {"shape", "dtype", "default_value"});
  addFeatureType(library, "FixedLenSequenceFeature", "shape, dtype, allow_missing=False, default_value=None",
                 "Any number of steps of one shape.", {"shape", "dtype", "allow_missing", "default_value"});
  addFeatureType(library, "VarLenFeature", "dtype", "Any number of values, as a sparse tensor.", {"dtype"});
  addFeatureType(library, "RaggedFeature", "dtype, value_key=None, partitions=(), row_splits_dtype=tf.int32",
                 "Any number of values, as a ragged tensor.", {"dtype", "value_key", "row_splits_dtype"});
  library.add("tf.{io,compat.v1}.parse_single_example", "serialized, features, example_names=None",
              "The features of one tf.train.Example.", [](Call& call) { return traceParseExample(call, true); });
  library.add("tf.{io,compat.v1}.parse_example", "serialized, features, example_names=None",
              "The features of a batch of Examples.", [](Call& call) { return traceParseExample(call, false); });
  library.add("tf.{io,compat.v1}.parse_single_sequence_example",
              "serialized, context_features=None, sequence_features=None",
              "The context and feature lists of one SequenceExample.",
              [](Call& call) { return traceParseSequenceExample(call, true); });
  library.add("tf.io.parse_sequence_example", "serialized, context_features=None, sequence_features=None",
              "The same for a batch, with the lists' lengths.",
              [](Call& call) { return traceParseSequenceExample(call, false); });
}

} // namespace millrace
