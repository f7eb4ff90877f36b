#include "engine/rewrites/rewrite_passes.h"

#include "engine/rewrites/map_vectorization.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/marks.h"
#include "engine/stages/registry.h"
#include "engine/stages/transforms/element_wise.h"

namespace millrace {

namespace {

std::optional<bool> switchValue(const proto::Options& options, std::string_view name) {
  const proto::OptimizationOptions& switches = options.optimization_options();
  const auto* field = proto::OptimizationOptions::descriptor()->FindFieldByName(std::string(name));
  const auto& reflection = *proto::OptimizationOptions::GetReflection();
  return reflection.HasField(switches, field) ? std::optional(reflection.GetBool(switches, field)) : std::nullopt;
}

bool onByDefault(const proto::Options& options, std::string_view name) {
  return switchValue(options, name).value_or(switchValue(options, "apply_default_optimizations").value_or(true));
}
bool offByDefault(const proto::Options& options, std::string_view name) {
  return switchValue(options, name).value_or(false);
}
template <auto IsOn> bool withAutotune(const proto::Options& options, std::string_view name) {
  return IsOn(options, name) && (!options.autotune_options().has_enabled() || options.autotune_options().enabled());
}

template <DatasetPtr (*Rule)(const DatasetPtr&, Rewriting&)>
DatasetPtr everyStage(const DatasetPtr& dataset, Rewriting& rewriting) {
  return rewriteStages(dataset, [&](const DatasetPtr& stage) { return Rule(stage, rewriting); });
}

std::string quotedName(const DatasetPtr& stage) { return "“" + stage->identity().name + "”"; }
const DatasetPtr& inputOf(const DatasetPtr& stage) { return stage->inputs().front(); }
bool follows(const DatasetPtr& stage, std::string_view op, std::string_view inputOp) {
  return isOp(*stage, op) && isOp(stage->input(), inputOp);
}
bool isParallel(const Dataset& stage) { return stage.has("num_parallel_calls"); }
bool isStateless(const Dataset& stage) {
  return elementFunction(stage).statefulOps.empty() || stage.flag(marks::hoistedDraw);
}
DatasetPtr marked(const DatasetPtr& stage, std::string_view mark) {
  return stage->withArgument(std::string(mark), Tensor::scalar(true));
}

DatasetPtr fusedWithInput(const DatasetPtr& stage, Rewriting& rewriting) {
  rewriting.note({inputOf(stage), stage},
                 fmt::format("{} and {} became one stage.", quotedName(inputOf(stage)), quotedName(stage)));
  return marked(stage, marks::fused);
}

DatasetPtr madeParallel(const DatasetPtr& stage, Rewriting& rewriting) {
  rewriting.note({stage}, quotedName(stage) + " became parallel, with AUTOTUNE, and keeps its order.");
  return marked(marked(stage, marks::madeParallel), "deterministic")
      ->withArgument("num_parallel_calls", Tensor::scalar(autotune));
}

DatasetPtr withPrefetch(const DatasetPtr& stage, const std::string& name, Rewriting& rewriting) {
  rewriting.note({stage}, fmt::format("An AUTOTUNE prefetch was added after {}.", quotedName(stage)));
  return appendStage(stage, stageNamed(ops::prefetch),
                     std::make_shared<StageIdentity>(StageIdentity{"#" + name, name, "prefetch"}),
                     {{"buffer_size", {Tensor::scalar(autotune)}}});
}

bool isIdentityMap(const Dataset& stage) {
  const Function& function = elementFunction(stage);
  bool same = function.nodes.empty() && std::ssize(function.results) == function.parameterCount &&
              stage.spec().toString() == stage.input().spec().toString();
  for (int i = 0; same && i < function.parameterCount; ++i) {
    same = function.results[i].slot == i;
  }
  return same;
}

DatasetPtr dropNoOp(const DatasetPtr& stage, Rewriting& rewriting) {
  if (!doesNothing(*stage)) {
    return stage;
  }
  rewriting.note({stage}, quotedName(stage) + " does nothing, and was dropped.");
  return inputOf(stage);
}

DatasetPtr fuseShuffleAndRepeat(const DatasetPtr& stage, Rewriting& rewriting) {
  return follows(stage, ops::repeat, ops::shuffle) ? fusedWithInput(stage, rewriting) : stage;
}

DatasetPtr hoistDraw(const DatasetPtr& stage, std::string_view op, Rewriting& rewriting) {
  if (!isOp(*stage, op) || isParallel(*stage) ||
      elementFunction(*stage).statefulOps != std::vector<std::string_view>{"tf.random.uniform"}) {
    return stage;
  }
  rewriting.note(
      {stage},
      fmt::format("The uniform draw in {} takes its seed from the element's position, so the function has no state.",
                  quotedName(stage)));
  return marked(stage, marks::hoistedDraw);
}
DatasetPtr hoistDrawOfMap(const DatasetPtr& stage, Rewriting& rewriting) {
  return hoistDraw(stage, ops::map, rewriting);
}
DatasetPtr hoistDrawOfFilter(const DatasetPtr& stage, Rewriting& rewriting) {
  return hoistDraw(stage, ops::filter, rewriting);
}

DatasetPtr parallelizeMap(const DatasetPtr& stage, Rewriting& rewriting) {
  return isOp(*stage, ops::map) && !isParallel(*stage) && !stage->flag("synchronous") && isStateless(*stage)
             ? madeParallel(stage, rewriting)
             : stage;
}

DatasetPtr fuseMaps(const DatasetPtr& stage, Rewriting& rewriting) {
  if (!follows(stage, ops::map, ops::map)) {
    return stage;
  }
  const auto kind = [](const Dataset& map) {
    return std::pair(map.integerOr("num_parallel_calls", 0), isParallel(map) ? map.integerOr("deterministic", -1) : 0);
  };
  return kind(*stage) == kind(stage->input()) && kind(*stage).first <= 0 ? fusedWithInput(stage, rewriting) : stage;
}

DatasetPtr fuseFilters(const DatasetPtr& stage, Rewriting& rewriting) {
  return follows(stage, ops::filter, ops::filter) ? fusedWithInput(stage, rewriting) : stage;
}

DatasetPtr fuseMapAndFilter(const DatasetPtr& stage, Rewriting& rewriting) {
  return follows(stage, ops::filter, ops::map) && !isParallel(stage->input()) ? fusedWithInput(stage, rewriting)
                                                                              : stage;
}

DatasetPtr fuseMapAndBatch(const DatasetPtr& stage, Rewriting& rewriting) {
  return follows(stage, ops::batch, ops::map) && !isParallel(*stage) ? fusedWithInput(stage, rewriting) : stage;
}

DatasetPtr parallelizeFilter(const DatasetPtr& stage, Rewriting& rewriting) {
  if (!isOp(*stage, ops::filter)) {
    return stage;
  }
  // Draws go by position, which dropped and failed elements shift differently on workers.
  const std::vector<DatasetPtr> chain = fusedChain(stage);
  const bool canMove = std::all_of(chain.begin(), chain.end(), [](const DatasetPtr& link) {
    return isOp(*link, ops::filter) && elementFunction(*link).statefulOps.empty();
  });
  return canMove ? madeParallel(stage, rewriting) : stage;
}

DatasetPtr copyBatchInParallel(const DatasetPtr& stage, Rewriting& rewriting) {
  if ((!isOp(*stage, ops::batch) && !isOp(*stage, ops::paddedBatch)) || isParallel(*stage) ||
      stage->flag(marks::fused)) {
    return stage;
  }
  rewriting.note({stage}, quotedName(stage) + " copies a batch of 1 MiB or more on several threads.");
  return marked(stage, marks::parallelCopy);
}

DatasetPtr prefetchInnerDatasets(const DatasetPtr& stage, Rewriting& rewriting) {
  if (!isOp(*stage, ops::interleave) || !isParallel(*stage) || !stage->flag("deterministic")) {
    return stage;
  }
  rewriting.note({stage}, quotedName(stage) + " reads its datasets in turn, each through a prefetch of its own.");
  return marked(stage, marks::prefetchesInner);
}

DatasetPtr prefetchAfterTunedStages(const DatasetPtr& dataset, Rewriting& rewriting) {
  const auto buffered = [&](const DatasetPtr& stage) {
    return stage->integerOr("num_parallel_calls", 0) == autotune
               ? withPrefetch(stage, stage->identity().name + "_buffer", rewriting)
               : stage;
  };
  return buffered(rewriteStages(dataset, [&](const DatasetPtr& stage) {
    if (isOp(*stage, ops::prefetch) || stage->flag(marks::fused)) {
      return stage;
    }
    std::vector<DatasetPtr> inputs = stage->inputs();
    std::transform(inputs.begin(), inputs.end(), inputs.begin(), buffered);
    return stage->withInputs(std::move(inputs));
  }));
}

/// Searches backwards, through the stages that TensorFlow looks through.
DatasetPtr withSlack(const DatasetPtr& stage, std::int64_t period, Rewriting& rewriting) {
  if (isOp(*stage, ops::prefetch) && !isAddedStage(stage->identity())) {
    rewriting.note({stage},
                   fmt::format("{} holds back when it is far ahead, with a period of {}.", quotedName(stage), period));
    return stage->withArgument(std::string(marks::slackPeriod), Tensor::scalar(period));
  }
  if (!stage->descriptor().traits.passesSlackSearch || isParallel(*stage)) {
    rewriting.warnings.push_back(
        {.kind = "no_slack",
         .text = fmt::format(
             "slack has no effect: the search for the last prefetch ends at \"{}\"; end the pipeline with a prefetch",
             stage->identity().name)});
    return stage;
  }
  std::vector<DatasetPtr> inputs;
  for (const DatasetPtr& input : stage->inputs()) {
    inputs.push_back(withSlack(input, period, rewriting));
  }
  return stage->withInputs(std::move(inputs));
}

DatasetPtr addSlack(const DatasetPtr& dataset, Rewriting& rewriting) {
  const proto::DistributeOptions& devices = rewriting.options.distribute_options();
  if (devices.has_num_devices() && devices.num_devices() < 1) {
    invalid("slack needs the option num_devices to be at least 1, not {}", devices.num_devices());
  }
  return withSlack(dataset, std::max(devices.num_devices(), 1), rewriting);
}

DatasetPtr injectPrefetch(const DatasetPtr& dataset, Rewriting& rewriting) {
  const Dataset* last = dataset.get();
  while (dropsErrors(*last)) {
    last = &last->input();
  }
  const bool worksAhead = flowOf(*last).buffering == Buffering::Ahead || isParallel(*last) ||
                          (isOp(*last, ops::batch) && last->flag(marks::fused));
  return worksAhead ? dataset : withPrefetch(dataset, "inject_prefetch", rewriting);
}

DatasetPtr recordLatencyOnAllEdges(const DatasetPtr& dataset, Rewriting& rewriting) {
  const auto recorded = [&](const DatasetPtr& stage) {
    const std::string tag = "record_latency::" + stage->identity().name;
    rewriting.note({stage}, fmt::format("The latency of {} is recorded as {}.", quotedName(stage), tag));
    return appendStage(stage, stageNamed(ops::latencyStats), stage->site().identity, {{"tag", {Tensor::string(tag)}}});
  };
  return recorded(rewriteStages(dataset, [&](const DatasetPtr& stage) {
    std::vector<DatasetPtr> inputs = stage->inputs();
    for (DatasetPtr& input : inputs) {
      input = stage->flag(marks::fused) || input->site().identity == stage->site().identity ? input : recorded(input);
    }
    return stage->withInputs(std::move(inputs));
  }));
}

} // namespace

void Rewriting::note(const std::vector<DatasetPtr>& stages, std::string text) {
  RewriteChange& change = changes.emplace_back(RewriteChange{.text = std::move(text)});
  for (const DatasetPtr& stage : stages) {
    change.stageIds.push_back(stage->identity().id);
  }
}

bool doesNothing(const Dataset& stage) {
  return (isOp(stage, ops::take) && stage.integer("count") < 0) ||
         (isOp(stage, ops::skip) && stage.integer("count") == 0) ||
         (isOp(stage, ops::repeat) && stage.integerOr("count", -1) == 1) ||
         (isOp(stage, ops::shard) && stage.integer("num_shards") == 1) ||
         (isOp(stage, ops::map) && isIdentityMap(stage));
}

bool isAddedStage(const StageIdentity& identity) { return identity.id == "#" + identity.name; }

const std::vector<RewritePass>& rewritePasses() {
  static const std::vector<RewritePass> passes = {
      {"noop_elimination", "Drops stages that do nothing.", onByDefault, everyStage<dropNoOp>},
      {"shuffle_and_repeat_fusion", "Joins a shuffle and the repeat after it.", onByDefault,
       everyStage<fuseShuffleAndRepeat>},
      {"map_vectorization", "Moves a map after its batch, rewritten for whole batches.",
       [](const proto::Options& options, std::string_view) {
         return options.optimization_options().map_vectorization().enabled();
       },
       everyStage<vectorizeMapBefore>},
      {"hoist_random_uniform", "Frees a map with one uniform draw of its state.", offByDefault,
       everyStage<hoistDrawOfMap>},
      {"filter_with_random_uniform_fusion", "Turns a filter with one uniform draw into sampling without state.",
       offByDefault, everyStage<hoistDrawOfFilter>},
      {"map_parallelization", "Makes maps without state parallel.", withAutotune<onByDefault>,
       everyStage<parallelizeMap>},
      {"map_fusion", "Joins two sequential maps, or two AUTOTUNE maps.", withAutotune<offByDefault>,
       everyStage<fuseMaps>},
      {"filter_fusion", "Joins two filters.", offByDefault, everyStage<fuseFilters>},
      {"map_and_filter_fusion", "Joins a sequential map and the filter after it.", offByDefault,
       everyStage<fuseMapAndFilter>},
      {"map_and_batch_fusion", "Joins a map and the batch after it.", onByDefault, everyStage<fuseMapAndBatch>},
      {"filter_parallelization", "Makes filters without state parallel.", withAutotune<offByDefault>,
       everyStage<parallelizeFilter>},
      {"parallel_batch", "Copies large batches on several threads.", onByDefault, everyStage<copyBatchInParallel>},
      {"seq_interleave_prefetch", "Gives each dataset of an ordered parallel interleave a prefetch instead.",
       offByDefault, everyStage<prefetchInnerDatasets>},
      {"slack", "Holds the last prefetch back when it is far ahead.",
       [](const proto::Options& options, std::string_view) { return options.slack(); }, addSlack},
      {"autotune_buffers", "Adds a prefetch after each AUTOTUNE stage.", withAutotune<offByDefault>,
       prefetchAfterTunedStages},
      {"inject_prefetch", "Adds a last prefetch unless the last stage works ahead.", withAutotune<onByDefault>,
       injectPrefetch},
      {"latency_all_edges", "Records the latency of every stage, if there is an aggregator.",
       [](const proto::Options& options, std::string_view) {
         return options.stats_options().aggregator() && options.stats_options().latency_all_edges();
       },
       recordLatencyOnAllEdges},
  };
  return passes;
}

} // namespace millrace
