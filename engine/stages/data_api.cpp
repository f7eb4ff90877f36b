#include "engine/stages/data_api.h"

#include "engine/runtime/op_names.h"
#include "engine/stages/options_value.h"
#include "engine/stages/registry.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/service.h"

namespace millrace {

namespace {

/// The older API: a function that returns a transformation for `Dataset.apply`.
Value transformation(std::function<Value(const Value&)> body) {
  return Value::function([body = std::move(body)](const Arguments& arguments) {
    if (arguments.positional.size() != 1) {
      invalid("a transformation takes one dataset");
    }
    return body(arguments.positional.front());
  });
}

Value curried(const char* op, Arguments arguments) {
  return transformation([op, arguments = std::move(arguments)](const Value& dataset) {
    Arguments all = arguments;
    all.positional.insert(all.positional.begin(), dataset);
    return callStage(stageNamed(op), all);
  });
}

Value traceZip(Call& call) {
  Arguments arguments = spreadArguments(call);
  if (arguments.positional.size() > 1) {
    arguments.positional = {Value::tuple(arguments.positional)};
  }
  return callStage(stageNamed(ops::zip), arguments);
}

Value traceRange(Call& call) {
  Arguments arguments = spreadArguments(call);
  if (arguments.positional.size() == 1) {
    arguments.positional.insert(arguments.positional.begin(), 0);
  }
  return callStage(stageNamed(ops::range), arguments);
}

/// A transformation that can be traced adds its own stages; any other arrives as one marked stage.
Value traceApply(Call& call) {
  Arguments arguments = spreadArguments(call);
  if (arguments.positional.size() == 1 && arguments.named.size() == 1) {
    arguments = {{arguments.positional[0], arguments.named[0].second}};
  }
  if (arguments.positional.size() != 2 || arguments.positional[1].as<Unsupported>() != nullptr) {
    return callStage(stageNamed(ops::apply), arguments);
  }
  const ScopedValue name(Trace::current().functionName, "");
  return arguments.positional[1].call({{arguments.positional[0]}});
}

Value leafSpecValue(const LeafSpec& leaf) {
  return Value::record(std::string(leaf.className()) + "Spec",
                       {{"shape", shapeValue(leaf.shape)}, {"dtype", leaf.dtype}});
}

/// A function and a property that give `describe` of each part of an element, in the element's structure.
void addDescription(Library& library, std::string_view function, std::string_view property, std::string_view help,
                    const std::function<Value(const LeafSpec&)>& describe) {
  const auto tracerOf = [&](const char* parameter) {
    return [parameter, describe](Call& call) {
      const auto& dataset = call.object<DatasetValue>(parameter, "a dataset");
      dataset.requireHandle();
      std::vector<Value> leaves;
      leaves.reserve(dataset.spec.leaves.size());
      for (const LeafSpec& leaf : dataset.spec.leaves) {
        // A dataset inside an element is always described by its spec.
        leaves.push_back(leaf.kind == LeafSpec::Kind::Dataset ? leafSpecValue(leaf) : describe(leaf));
      }
      return packStructure(dataset.spec.structure, leaves);
    };
  };
  library.add(function, "dataset_or_iterator", help, tracerOf("dataset_or_iterator"));
  library.addProperty(property, help, tracerOf("self"));
}

Operand cardinalityOf(const DatasetValue& dataset) {
  return emit({dataset.requireHandle()}, {DType::Int64, {}},
              [](KernelCall& in) { return Tensor::scalar(in[0].as<Dataset>().cardinality()); });
}

void registerStages(Library& library) {
  const std::map<std::string, Library::Tracer> specialForms = {
      {"zip", traceZip}, {"range", traceRange}, {"apply", traceApply}};
  for (const StageDescriptor& stage : allStages()) {
    const auto special = specialForms.find(stage.op);
    if (stage.traits.isOnlyTransformation) {
      continue;
    }
    library.add(
        stage.isMethod() ? "{Dataset,tf.data.Dataset}." + stage.op : stage.functionNames, "*args, **kwargs", stage.help,
        special != specialForms.end() ? special->second
                                      : [&stage](Call& call) { return callStage(stage, spreadArguments(call)); });
  }
}

void registerOlderTransformations(Library& library) {
  const std::array<std::pair<const char*, const char*>, 13> forms = {
      {{"latency_stats", "latency_stats"},
       {"bytes_produced_stats", "bytes_produced_stats"},
       {"assert_cardinality", "assert_cardinality"},
       {"ignore_errors", "ignore_errors"},
       {"unbatch", "unbatch"},
       {"unique", "unique"},
       {"scan", "scan"},
       {"take_while", "take_while"},
       {"enumerate_dataset", "enumerate"},
       {"group_by_window", "group_by_window"},
       {"bucket_by_sequence_length", "bucket_by_sequence_length"},
       {"dense_to_ragged_batch", "ragged_batch"},
       {"dense_to_sparse_batch", "sparse_batch"}}};
  for (const auto& form : forms) {
    library.add(std::string("tf.{data.experimental,contrib.data}.") + form.first, "*args, **kwargs",
                fmt::format("The {} stage, for Dataset.apply.", form.second),
                [op = form.second](Call& call) { return curried(op, spreadArguments(call)); });
  }
  library.add("tf.{data.experimental,contrib.data}.map_and_batch",
              "map_func, batch_size, num_parallel_batches=None, drop_remainder=False, num_parallel_calls=None",
              "A parallel map, then a batch.", [](Call& call) {
                const Value calls =
                    call.has("num_parallel_calls")
                        ? call["num_parallel_calls"]
                        : Value(call.integer("batch_size") *
                                (call.has("num_parallel_batches") ? call.integer("num_parallel_batches") : 1));
                return transformation([calls, function = call["map_func"], size = call["batch_size"],
                                       drop = call["drop_remainder"]](const Value& dataset) {
                  return addStage("batch", {addStage("map", {dataset, function, calls}), size, drop});
                });
              });
  library.add(
      "tf.{data.experimental,contrib.data}.parallel_interleave",
      "map_func, cycle_length, block_length=1, sloppy=False, buffer_output_elements=None, prefetch_input_elements=None",
      "An interleave that reads its whole cycle in parallel.", [](Call& call) {
        call.accept({"buffer_output_elements", "prefetch_input_elements"});
        return curried("interleave",
                       {{call["map_func"], call["cycle_length"], call["block_length"], call["cycle_length"],
                         call.has("sloppy") ? Value(!call.flag("sloppy")) : Value()}});
      });
  library.add("tf.{data.experimental,contrib.data}.shuffle_and_repeat", "buffer_size, count=None, seed=None",
              "A shuffle, then a repeat.", [](Call& call) {
                return transformation(
                    [size = call["buffer_size"], count = call["count"], seed = call["seed"]](const Value& dataset) {
                      return addStage("repeat", {addStage("shuffle", {dataset, size, seed}), count});
                    });
              });
}

} // namespace

void registerDataApi(Library& library) {
  library.startFamily("");
  registerStages(library);
  library.startFamily("Datasets");
  registerOlderTransformations(library);
  library.add("tf.data.experimental.service.distribute", "*args, **kwargs", "The service stage, for Dataset.apply.",
              [](Call& call) { return curried("service", spreadArguments(call)); });
  for (const std::string& policy : servicePolicyNames()) {
    library.addConstant("tf.data.experimental.service.ShardingPolicy." + policy, policy);
  }
  registerOptions(library);
  registerAutoShard(library);
  registerRecordOptions(library);
  library.setAfterVersion1("tf.data.experimental.{AutoShardPolicy,SHARD_HINT,assert_cardinality,dense_to_ragged_batch,"
                           "service} tf.raw_ops.AutoShardDataset");
  library.add("tf.{io,compat.v1}.matching_files", "pattern", "The sorted names that match; at least one must.",
              [](Call& call) -> Value { return matchingFiles(call["pattern"]); });
  library.addConstant("tf.{data,data.experimental,contrib.data}.AUTOTUNE tf.data.experimental.SHARD_HINT", autotune);
  library.addConstant("tf.data.{,experimental.}INFINITE_CARDINALITY", infiniteCardinality);
  library.addConstant("tf.data.{,experimental.}UNKNOWN_CARDINALITY", unknownCardinality);
  library.add("Dataset.cardinality tf.data.{Dataset,experimental}.cardinality", "dataset",
              "The number of elements; -1 if endless, -2 if unknown.",
              [](Call& call) -> Value { return cardinalityOf(call.object<DatasetValue>("dataset", "a dataset")); });
  library.add("Dataset.__len__", "self", "The number of elements, which must be known.", [](Call& call) -> Value {
    const std::int64_t count = Value(cardinalityOf(call.object<DatasetValue>("self", "a dataset"))).toInteger();
    if (count < 0) {
      invalid("the dataset's length is {}", count == infiniteCardinality ? "infinite" : "unknown");
    }
    return count;
  });
}

void registerElementDescriptions(Library& library, Value (*classNamed)(const std::string&)) {
  addDescription(library, "tf.data.experimental.get_structure", "Dataset.element_spec",
                 "The type and shape of each part of an element.", leafSpecValue);
  addDescription(library, "tf.{,compat.v1.}data.get_output_shapes", "Dataset.output_shapes",
                 "The shape of each part of an element.", [](const LeafSpec& leaf) { return shapeValue(leaf.shape); });
  addDescription(library, "tf.{compat.v1.,}data.get_output_types", "Dataset.output_types",
                 "The type of each part of an element.", [](const LeafSpec& leaf) { return Value(leaf.dtype); });
  addDescription(library, "tf.{compat.v1.,}data.get_output_classes", "Dataset.output_classes",
                 "The class of each part of an element; of a ragged part, its spec.", [=](const LeafSpec& leaf) {
                   return leaf.kind == LeafSpec::Kind::Ragged ? leafSpecValue(leaf)
                                                              : classNamed(fmt::format("tf.{}", leaf.className()));
                 });
}

} // namespace millrace
