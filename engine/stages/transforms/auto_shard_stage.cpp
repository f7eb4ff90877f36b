#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/shard_rewrite.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

/// In the order of their numbers, which start at -1.
const std::vector<std::string>& shardPolicyNames() {
  static const std::vector<std::string> names = {"OFF", "AUTO", "FILE", "DATA", "HINT"};
  return names;
}

class AutoShardIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override { return input().next(out); }
};

/// Stands after the rewritten pipeline, so that profiles and checkpoints find the stage there.
const StageDescriptor& shardedPipelineStage() {
  static const StageDescriptor stage = {
      .op = "auto_shard",
      .category = StageCategory::GroupAndOrder,
      .parameters = {inputParameter()},
      .flow = {.count = Count::Keeps, .handling = Handling::Inspects, .dependsOnPosition = true},
      .traits = {.passesShardSearch = true},
      .define = sameAsInput,
      .cardinality = inputCardinality,
      .iterate = iterateWith<AutoShardIterator>};
  return stage;
}

DatasetPtr builtDataset(const DatasetValue& dataset) {
  if (Trace::current().graph != nullptr) {
    unsupported("auto-sharding cannot be used inside a function");
  }
  return Dataset::fromTensor(*dataset.requireHandle().constant());
}

/// A run keeps caches and shuffle orders by site, so the rewritten stages must not share theirs with the originals.
DatasetPtr withOwnSites(const DatasetPtr& rewritten, const DatasetPtr& original) {
  const std::vector<DatasetPtr> before = stagesOf(original);
  const std::set<DatasetPtr> unchanged(before.begin(), before.end());
  PipelineTrace& trace = PipelineTrace::current();
  return rewriteStages(rewritten, [&](const DatasetPtr& stage) {
    if (unchanged.contains(stage)) {
      return stage;
    }
    const auto site = trace.addSite(stage->descriptor(), stage->spec());
    site->isTopLevel = true;
    site->innerSites = stage->site().innerSites;
    if (!stage->has("must_cover")) {
      site->identity = stage->site().identity;
      site->position = stage->site().position;
    }
    return trace.sites->datasets[site->ordinal] = std::make_shared<Dataset>(site, stage->inputs(), stage->arguments());
  });
}

Value expandAutoShard(Call& call) {
  const DatasetPtr input = builtDataset(call.object<DatasetValue>("self", "a dataset"));
  const auto policy = static_cast<ShardPolicy>(static_cast<int>(call.choice("policy", shardPolicyNames())) - 1);
  const ShardedDataset sharded = insertShards(input, {call.integer("num_workers"), call.integer("index"), policy,
                                                      call.has("num_replicas") ? call.integer("num_replicas") : 0});
  if (sharded.isShardedTwice()) {
    Trace::current().environment().warn({.kind = "auto_loses_records", .text = std::string(shardedTwiceWarning)});
  }
  auto result = std::make_shared<DatasetValue>();
  result->handle = Tensor::variant(withOwnSites(sharded.dataset, input));
  result->spec = sharded.dataset->spec();
  return callStage(shardedPipelineStage(), {{result}});
}

Value callAutoShard(const Value& dataset, const Value& workers, const Value& index, std::int64_t policy,
                    const Value& replicas) {
  if (policy < -1 || policy + 1 >= std::ssize(shardPolicyNames())) {
    invalid("there is no auto-shard policy {}", policy);
  }
  return addStage("auto_shard", {dataset, workers, index, shardPolicyNames()[policy + 1], replicas});
}

/// What the dataset's own `with_options` calls have set.
ShardPolicy attachedShardPolicy(const Value& value) {
  proto::Options options;
  if (const auto* dataset = value.as<DatasetValue>(); dataset != nullptr && !dataset->problem) {
    for (const DatasetPtr& stage : stagesOf(builtDataset(*dataset))) {
      if (stage->descriptor().op == ops::withOptions) {
        options.MergeFromString(std::string(stage->text("options")));
      }
    }
  }
  return options.distribute_options().auto_shard_policy();
}

} // namespace

StageDescriptor autoShardStage() {
  using enum ParameterType;
  return {
      .op = "auto_shard",
      .title = "Auto-shard",
      .category = StageCategory::GroupAndOrder,
      .help = "One worker's part of the pipeline, split by file at the reader where that is possible.",
      .parameters =
          {inputParameter(),
           {"num_workers", Integer, "", "The number of workers.", 1, "2"},
           {"index", Integer, "", "This worker, counting from 0.", 0, "0"},
           {.name = "policy",
            .type = Text,
            .defaultText = "'AUTO'",
            .help = "FILE splits file names, DATA elements; AUTO tries both in turn. HINT fills in each shard(-1, …).",
            .choices = shardPolicyNames()},
           {"num_replicas", Integer, "None", "Replicas on all workers. Only DATA after a rebatch needs it."}},
      .flow = {.count = Count::Drops, .handling = Handling::Inspects, .dependsOnPosition = true, .canFail = true},
      .rawOps = "AutoShardDataset",
      .traits = {.takesName = false},
      .expand = expandAutoShard};
}

void registerAutoShard(Library& library) {
  library.add("tf.python.data.experimental.ops.distribute._AutoShardDataset{,V1}",
              "input_dataset, num_workers, index, num_replicas=None",
              "The auto_shard stage, with the policy of the dataset's options.", [](Call& call) {
                return callAutoShard(call["input_dataset"], call["num_workers"], call["index"],
                                     attachedShardPolicy(call["input_dataset"]), call["num_replicas"]);
              });
  library.add(
      "tf.python.distribute.input_ops.auto_shard_dataset", "dataset, num_shards, index, num_replicas_in_sync=None",
      "The auto_shard stage, with the policy of the dataset's options.", [](Call& call) {
        return callAutoShard(call["dataset"], call["num_shards"], call["index"], attachedShardPolicy(call["dataset"]),
                             call.has("num_replicas_in_sync") ? call["num_replicas_in_sync"] : Value(1));
      });
  library.add("tf.raw_ops.{,Experimental}AutoShardDataset",
              "input_dataset, num_workers, index, output_types, output_shapes, auto_shard_policy=0, num_replicas=None",
              "The auto_shard stage, with the policy's number.", [](Call& call) {
                call.accept({"output_types", "output_shapes"});
                return callAutoShard(call["input_dataset"], call["num_workers"], call["index"],
                                     call.integer("auto_shard_policy"), call["num_replicas"]);
              });
  library.add("tf.data.experimental.to_variant", "dataset", "A dataset as the raw ops take it.",
              [](Call& call) { return call["dataset"]; });
  library.add("tf.data.experimental.from_variant", "variant, structure", "The dataset that a raw op gave.",
              [](Call& call) {
                call.accept({"structure"});
                return call["variant"];
              });
  library.addProperty("Dataset._flat_structure", "The output_types and output_shapes that the raw ops take.",
                      [](Call& call) -> Value {
                        std::vector<Value> types;
                        std::vector<Value> shapes;
                        for (const LeafSpec& leaf : call.object<DatasetValue>("self", "a dataset").spec.leaves) {
                          types.emplace_back(leaf.dtype);
                          shapes.push_back(shapeValue(leaf.shape));
                        }
                        auto structure = std::make_shared<Dict>();
                        structure->set("output_types", Value::list(types));
                        structure->set("output_shapes", Value::list(shapes));
                        return structure;
                      });
}

} // namespace millrace
