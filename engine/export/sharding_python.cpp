#include "engine/export/sharding_python.h"

#include "engine/document/outputs.h"
#include "engine/pipeline/inner_order.h"
#include "engine/pipeline/script_index.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/stages/shard_rewrite.h"

namespace millrace {

namespace {

std::vector<DatasetPtr> stagesBeforeShards(const Plan& plan, const DatasetPtr& output) {
  const ShardPolicy policy = plan.options.distribute_options().auto_shard_policy();
  std::vector<DatasetPtr> stages;
  try {
    for (const InsertedShard& inserted : insertShards(output, {2, 0, policy}).shards) {
      std::ranges::copy(stagesOf(inserted.shard), std::back_inserter(stages));
    }
  } catch (const Error&) {
    // TensorFlow cannot shard it either, or only TensorFlow can tell.
    return {};
  }
  return stages;
}

} // namespace

SharedOrder sharedOrderFor(const Document& document, const Plan& plan) {
  SharedOrder order;
  std::vector<DatasetPtr> stages;
  for (const proto::Output& output : outputsOf(document)) {
    if (const PlannedStage* last = plan.findStage(output.stage()); last != nullptr && last->dataset) {
      std::ranges::copy(stagesBeforeShards(plan, last->dataset), std::back_inserter(stages));
    }
  }
  const bool keepsOrder = !plan.options.has_deterministic() || plan.options.deterministic();
  for (const DatasetPtr& part : stages) {
    const proto::Stage* stage = findDocumentStage(document, part->identity().id);
    const auto set = [&](const auto& isWanted, const std::string& value) {
      const auto& parameters = stage != nullptr ? stageNamed(stage->op()).parameters : std::vector<StageParameter>();
      const auto parameter = std::ranges::find_if(parameters, isWanted);
      if (parameter != parameters.end()) {
        order.arguments.try_emplace({stage->id(), parameter->name}, value);
      }
      return parameter != parameters.end();
    };
    bool isShared = !makesUnorderedDatasets(*part, *plan.sites);
    if (isUnseeded(*part)) {
      // Two shuffles with one seed would stay in step.
      isShared = set([](const StageParameter& each) { return each.type == ParameterType::Seed; },
                     std::to_string(order.arguments.size() + 1)) &&
                 isShared;
    }
    if (part->has("num_parallel_calls") && !part->flag("deterministic", keepsOrder)) {
      isShared = set([](const StageParameter& each) { return each.name == "deterministic"; }, "True") && isShared;
    }
    if (!isShared) {
      order.obstacle = fmt::format("the order of \"{}\" is left to chance", part->identity().name);
    }
  }
  if (const Draws draws = stages.empty() ? Draws() : drawsWhileBuilding(document);
      draws.reorders && draws.anyUnseeded()) {
    order.obstacle = "the data is shuffled without a seed while the pipeline is built";
  }
  if (!order.obstacle.empty()) {
    order.obstacle += ", so workers would lose some elements and repeat others; give it a seed and a fixed order";
  }
  return order;
}

std::string autoShardFunction(const std::string& name) {
  return "def " + name + R"python((dataset, num_workers, index, policy="AUTO", num_replicas=None):
    """One worker's share, by the rewrite that tf.distribute uses: of the files if it can, else of the elements."""
    variant = tf.raw_ops.AutoShardDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        num_workers=num_workers,
        index=index,
        auto_shard_policy={"OFF": -1, "AUTO": 0, "FILE": 1, "DATA": 2, "HINT": 3}[policy],
        num_replicas=num_replicas,
        **dataset._flat_structure,
    )
    return tf.data.experimental.from_variant(variant, dataset.element_spec))python";
}

std::string version1AutoShardFunction(const std::string& name) {
  return "def " + name + R"python((dataset, num_workers, index, policy="AUTO", num_replicas=None):
    """One worker's share, by the rewrite that tf.distribute uses: of the files if it can, else of the elements."""
    from tensorflow.python.data.experimental.ops import distribute

    if policy in ("AUTO", "FILE"):
        return distribute._AutoShardDataset(dataset, num_workers, index)
    return {"DATA": dataset.shard(num_workers, index), "OFF": dataset}[policy])python";
}

std::string shardByFileFunction(const std::string& name) {
  return "def " + name + R"python((names):
    """Auto-sharding does not know CsvDataset, so show it a reader that it knows. No file is opened."""

    def keep(*parts):
        element = parts[0] if len(parts) == 1 else parts
        nothing = tf.data.TextLineDataset("/dev/null").take(0).map(lambda line: element)
        return nothing.concatenate(tf.data.Dataset.from_tensors(element))

    return names.flat_map(keep, name="shard_by_file"))python";
}

bool needsShardByFile(const Document& document, const Plan& plan, const proto::Stage& stage) {
  const ShardPolicy policy = document.options().distribute_options().auto_shard_policy();
  const bool mayShardFiles =
      policy == proto::DistributeOptions::AUTO || policy == proto::DistributeOptions::FILE ||
      std::ranges::any_of(document.stages(), [](const proto::Stage& other) { return other.op() == ops::autoShard; });
  const PlannedStage* planned = plan.findStage(stage.id());
  if (!mayShardFiles || planned == nullptr || !planned->dataset) {
    return false;
  }
  if (stage.op() == ops::csv) {
    return isCsvOfSeveralFiles(*planned->dataset);
  }
  if (findArgument(stage, "map_func") == nullptr ||
      planned->dataset->input().identity().name.starts_with("shard_by_file")) {
    return false;
  }
  return std::ranges::any_of(plan.sites->sites, [&](const auto& site) {
    return site->descriptor->op == ops::csv &&
           (site->identity->id == stage.id() || site->identity->enclosingId == stage.id());
  });
}

} // namespace millrace
