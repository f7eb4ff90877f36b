#include "engine/profile/tensorflow_estimate.h"

#include "engine/core/text.h"
#include "engine/listings/listing_facts.h"
#include "engine/options/option_fields.h"
#include "engine/profile/tensorflow_costs.h"
#include "engine/profile/throughput_model.h"
#include "engine/profile/verdict.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/marks.h"
#include "engine/stages/transforms/element_wise.h"
#include <cmath>

namespace millrace {

namespace {

bool gathersElements(const StageDescriptor& stage) { return stage.flow.count == Count::Gathers; }
bool opensDatasets(const StageDescriptor& stage) {
  return stage.flow.count == Count::Expands && !stage.traits.isReader;
}
bool reducesGroups(const Dataset& stage) { return flowOf(stage).count == Count::Groups && stage.has("reduce_func"); }

DatasetPtr asTensorFlowRewritesIt(const Plan& plan) {
  proto::Options options = plan.options;
  for (const FieldPath& path : settingsOf(options)) {
    if (isOnlyInVersion1(path)) {
      clearSetting(options, path);
    }
  }
  return applyRewrites(withoutOptionsStages(plan.requireOutput()), options).dataset;
}

double innerBatchSize(const StageSite& site, const Function& maker) {
  for (const Node& node : maker.nodes) {
    if (node.position.line == site.position.line && node.position.column == site.position.column &&
        node.inputs.size() > 1 && node.inputs[1].slot < 0) {
      const Tensor& size = maker.constants[~node.inputs[1].slot];
      if (isInteger(size.dtype()) && size.size() == 1) {
        return static_cast<double>(size.integer());
      }
    }
  }
  return 1;
}

/// Lays the costs of TensorFlow's iterators on the threads and pools that would bear them, from the output up.
class TensorFlowModel {
public:
  TensorFlowModel(const Plan& plan, const Profile& profile) : profile_(profile), resources_(1) {
    const DatasetPtr output = asTensorFlowRewritesIt(plan);
    const auto elements = static_cast<double>(profile.elements);
    resources_.front().work[positionOf(output->identity())] = elements * overheads_.consumer;
    visit(*output, elements, 0, false);
    for (const Resource& resource : resources_) {
      for (const auto& [position, seconds] : resource.work) {
        stages_[position].seconds += seconds;
      }
    }
  }

  TensorFlowEstimate result() const {
    const auto elements = static_cast<double>(profile_.elements);
    Resource allCores{.width = std::max(profile_.cores, 1)};
    for (std::size_t position = 0; position < stages_.size(); ++position) {
      allCores.work[position] = stages_[position].seconds;
    }
    const auto secondsOf = [](const Resource& resource) {
      return (totalOf(resource.work) + totalOf(resource.storage)) / static_cast<double>(resource.width);
    };
    const Resource& busiest = *std::ranges::max_element(resources_, {}, secondsOf);
    // Where a thread and the cores are both near their limits, each gets in the other's way.
    constexpr double sharpness = 6;
    const double inputSeconds =
        std::pow(std::pow(secondsOf(busiest), sharpness) + std::pow(secondsOf(allCores), sharpness), 1 / sharpness);
    const double consumerSeconds = secondsOf(resources_.front()) + elements * profile_.stepSeconds;
    TensorFlowEstimate estimate{elements / std::max(inputSeconds, consumerSeconds), {stages_.rbegin(), stages_.rend()}};
    estimate.bottleneckId = stages_[largestPartOf({secondsOf(busiest) > secondsOf(allCores) ? busiest : allCores})].id;
    double callSeconds = 0;
    for (StageEstimate& stage : estimate.stages) {
      callSeconds += stage.callSeconds;
      stage.seconds /= elements;
      stage.callSeconds /= elements;
      stage.calls /= elements;
    }
    const StageEstimate& caller = *std::ranges::max_element(estimate.stages, {}, &StageEstimate::callSeconds);
    double builtinSeconds = 0;
    for (const StageProfile& stage : profile_.stages) {
      builtinSeconds += stage.workSeconds;
    }
    // One call for each element of the output is the least that a pipeline with a function can make.
    if (caller.calls >= 2 && callSeconds > 2 * builtinSeconds && 3 * callSeconds > totalOf(allCores.work)) {
      estimate.callBoundId = caller.id;
    }
    return estimate;
  }

private:
  /// Where a stage's measured work goes, and what TensorFlow's differs from it by.
  struct Measured {
    std::size_t position = 0;
    std::size_t resource = 0;
    std::vector<const Function*> functions;
    std::optional<double> factor;
    /// The part of the work that does not grow with the data.
    double fixedSeconds = 0;
  };

  std::size_t positionOf(const StageIdentity& identity) {
    const auto found = std::ranges::find(stages_, identity.id, &StageEstimate::id);
    if (found != stages_.end()) {
      return found - stages_.begin();
    }
    stages_.push_back({identity.id, identity.name});
    return stages_.size() - 1;
  }

  std::size_t addResource(std::int64_t width) {
    resources_.push_back({.width = std::max<std::int64_t>(width, 1)});
    return resources_.size() - 1;
  }

  std::int64_t poolWidth(std::int64_t calls) const {
    const std::int64_t threads =
        std::min(profile_.cores, profile_.poolThreads > 0 ? profile_.poolThreads : profile_.cores);
    return calls == autotune ? threads : std::min(calls, threads);
  }

  /// A stage that the profile lacks is taken to pass its input on.
  double countOf(const Dataset& stage) const {
    if (stage.descriptor().op == ops::window) {
      // Its counter takes in the members of the windows too.
      return countOf(stage.input()) / static_cast<double>(stage.integerOr("shift", stage.integer("size")));
    }
    const StageProfile* measured = profile_.findStage(stage.identity().id);
    return measured != nullptr      ? static_cast<double>(measured->elements)
           : stage.inputs().empty() ? 0
                                    : countOf(stage.input());
  }

  /// How many elements `part` read from `input` to give `count`. Only whole stages are counted in a profile.
  double countFrom(const Dataset& part, const Dataset& input, double count) const {
    const StageDescriptor& kind = part.descriptor();
    if (input.identity().id != part.identity().id) {
      return countOf(input);
    }
    return kind.flow.count == Count::Expands ? 0
           : gathersElements(kind)           ? count * static_cast<double>(statedSizeOf(part).value_or(1))
                                             : count;
  }

  /// `thread` pulls `count` elements from `part`. `isFused` marks the map of a fused map and batch.
  void visit(const Dataset& part, double count, std::size_t thread, bool isFused) {
    if (!visited_.insert(&part).second) {
      return;
    }
    const StageDescriptor& kind = part.descriptor();
    const std::size_t position = positionOf(part.identity());
    const double taken = part.inputs().empty() ? count : countFrom(part, part.input(), count);
    const std::int64_t calls = part.integerOr("num_parallel_calls", 0);
    std::size_t worker = thread;
    std::size_t reader = thread;
    double call = overheads_.sequentialCall;
    if (kind.flow.buffering == Buffering::Ahead && part.integerOr("buffer_size", autotune) != 0) {
      constexpr std::int64_t shortBuffer = 8;
      const std::int64_t size = part.integerOr("buffer_size", autotune);
      const double cost =
          thread == 0 || (size > 0 && size <= shortBuffer) ? overheads_.wakingHandOver : overheads_.handOver;
      reader = addResource(1);
      resources_[thread].work[position] += count * cost / 2;
      resources_[reader].work[position] += count * cost / 2;
    } else if (opensDatasets(kind) && calls != 0) {
      const std::int64_t cycle =
          part.integerOr("cycle_length", autotune) == autotune ? profile_.cores : part.integer("cycle_length");
      worker = reader = addResource(calls == autotune ? cycle : std::min(calls, cycle));
      resources_[thread].work[position] += count * overheads_.interleavedHandOver / 2;
      resources_[worker].work[position] += count * overheads_.interleavedHandOver / 2;
    } else if (calls != 0 || isFused) {
      worker = addResource(poolWidth(calls));
      reader = addResource(1);
      // One thread starts all the calls, which bounds small ones however many cores there are.
      constexpr double startingShare = 0.25;
      call = isFused ? overheads_.fusedCall : overheads_.parallelCall;
      resources_[reader].work[position] += (gathersElements(kind) ? count : taken) * call * startingShare;
      call *= 1 - startingShare;
    }

    Measured measured{position, worker};
    const bool isCompressed = !part.text("compression_type").empty();
    addIterator(part.site(), gathersElements(kind) || reducesGroups(part) ? taken : count, isCompressed,
                gathersElements(kind) ? reader : worker, measured);
    for (const StageArgument& argument : part.arguments()) {
      const bool isPerWindow = argument.name == "reduce_func" || argument.name == "window_size_func";
      addCalls(argument, isPerWindow ? count : taken, call, measured);
    }
    if ((opensDatasets(kind) &&
         std::ranges::any_of(part.arguments(),
                             [](const StageArgument& argument) { return argument.function != nullptr; })) ||
        reducesGroups(part)) {
      addInnerStages(part, count, opensDatasets(kind) ? taken : count, measured);
    }
    // Of a stage's parts, one that reads, copies or computes is the best guess at where its work goes.
    if (measured.factor || !measured.functions.empty()) {
      addWork(measured);
    }
    for (const DatasetPtr& input : part.inputs()) {
      visit(*input, countFrom(part, *input, count), reader, gathersElements(kind) && part.flag(marks::fused));
    }
    addWork(measured);
  }

  void addIterator(const StageSite& site, double count, bool isCompressed, std::size_t resource, Measured& measured) {
    const StageDescriptor& kind = *site.descriptor;
    const TensorFlowCost cost = costOfStage(kind, isCompressed);
    const bool copies = gathersElements(kind) || kind.flow.count == Count::Splits || kind.op == ops::fromTensorSlices ||
                        kind.op == ops::csv;
    const double components = copies ? static_cast<double>(site.spec.leaves.size()) - 1 : 0;
    resources_[resource].work[measured.position] += count * (cost.fixedSeconds + components * overheads_.component);
    measured.fixedSeconds += count * cost.builtinFixedSeconds;
    if (gathersElements(kind) || site.descriptor->traits.isReader) {
      measured.factor = std::max(measured.factor.value_or(0), cost.workFactor);
    }
  }

  void addCalls(const StageArgument& argument, double count, double callSeconds, Measured& measured) {
    if (!argument.function) {
      return;
    }
    const Function& function = *argument.function;
    const TensorFlowCost ops = costOfOps(function);
    measured.fixedSeconds += count * ops.builtinFixedSeconds;
    // TensorFlow runs nothing for a function that only passes its arguments on.
    const double seconds = function.nodes.empty() ? 0 : count * (callSeconds + ops.fixedSeconds);
    resources_[measured.resource].work[measured.position] += seconds;
    stages_[measured.position].callSeconds += seconds;
    stages_[measured.position].calls += count;
    if (function.resultSpec.leaves.empty() || !function.resultSpec.leaves.front().element) {
      measured.functions.push_back(&function);
    }
  }

  /// The datasets that the part's function makes. No rewrite reaches them, and their settings are constants of it.
  void addInnerStages(const Dataset& part, double count, double opened, Measured& holder) {
    const std::string& id = part.identity().id;
    const Function& maker = reducesGroups(part) ? part.function("reduce_func") : elementFunction(part);
    const bool isCompressed = std::ranges::any_of(maker.constants, [](const Tensor& constant) {
      return constant == Tensor::string("GZIP") || constant == Tensor::string("ZLIB");
    });
    resources_[holder.resource].work[holder.position] += opened * overheads_.opening;
    for (auto next = part.site().innerSites.rbegin(); next != part.site().innerSites.rend(); ++next) {
      const StageSite& site = **next;
      if ((site.identity->id != id && site.identity->enclosingId != id) || !visitedSites_.insert(&site).second) {
        continue;
      }
      const bool isNamed = site.identity->id != id;
      Measured named{positionOf(*site.identity), holder.resource};
      Measured& measured = isNamed ? named : holder;
      if (const StageProfile* counted = profile_.findStage(site.identity->id);
          counted != nullptr && isNamed && !worked_.contains(named.position)) {
        count = static_cast<double>(counted->elements);
      }
      count *= gathersElements(*site.descriptor) ? innerBatchSize(site, maker) : 1;
      addIterator(site, count, isCompressed, holder.resource, measured);
      for (const StageArgument& argument : site.arguments) {
        addCalls(argument, count, overheads_.sequentialCall, measured);
      }
      if (isNamed) {
        addWork(named);
      }
      count = site.descriptor->traits.isReader ? opened : count;
    }
  }

  /// Does nothing for the later parts of a stage that has several.
  void addWork(const Measured& measured) {
    const StageProfile* stage = profile_.findStage(stages_[measured.position].id);
    if (stage == nullptr || !worked_.insert(measured.position).second) {
      return;
    }
    const double factor =
        measured.functions.empty() ? measured.factor.value_or(1) : workFactorOf(measured.functions, stage->lineCosts);
    // Fixed times are calibrated on warm caches and one thread. Any excess would be multiplied, hence the margin.
    constexpr double margin = 2;
    resources_[measured.resource].work[measured.position] +=
        std::max(stage->workSeconds - margin * measured.fixedSeconds, 0.0) * factor;
    resources_[measured.resource].storage[measured.position] += stage->storageWaitSeconds;
  }

  const Profile& profile_;
  const TensorFlowOverheads& overheads_ = tensorFlowOverheads();
  /// The first is the consumer's thread.
  std::vector<Resource> resources_;
  /// With totals over the profile, the output first.
  std::vector<StageEstimate> stages_;
  std::set<const Dataset*> visited_;
  std::set<const StageSite*> visitedSites_;
  std::set<std::size_t> worked_;
};

} // namespace

const StageEstimate* TensorFlowEstimate::findStage(std::string_view id) const {
  const auto found = std::ranges::find(stages, id, &StageEstimate::id);
  return found != stages.end() ? &*found : nullptr;
}

TensorFlowEstimate estimateTensorFlow(const Plan& plan, const Profile& builtin) {
  // The run may have been of another output than the plan's first.
  Plan measured = plan;
  for (const StageProfile& stage : builtin.stages) {
    const PlannedStage* planned = plan.findStage(stage.id);
    if (planned != nullptr && planned->dataset && plan.output &&
        builtin.findStage(plan.output->identity().id) == nullptr) {
      measured.output = planned->dataset;
    }
  }
  if (builtin.elements == 0 || builtin.tensorflow || !plan.output) {
    return {};
  }
  TensorFlowEstimate estimate = TensorFlowModel(measured, builtin).result();
  estimate.unit = rateUnitOf(builtin);
  for (const DatasetPtr& stage : stagesOf(measured.output)) {
    if (callsRandomFunction(*stage) && stage->integerOr("num_parallel_calls", 0) == 0 &&
        (plan.globalSeed || ownSeedsOf(*stage) > 0)) {
      estimate.seededStage = stage->identity().name;
      return estimate;
    }
  }
  // TensorFlow takes no more than this from Python, however small the elements are.
  constexpr double mostHandedOver = 2e5;
  estimate.engineGain = estimate.elementsPerSecond > 0
                            ? std::min(builtin.elementsPerSecond(), mostHandedOver) / estimate.elementsPerSecond
                            : 0;
  return estimate;
}

Verdict verdictForTraining(const Profile& builtin, const TensorFlowEstimate& estimate) {
  // Well outside the model's error.
  constexpr double clearly = 1.5;
  const Verdict& own = builtin.verdict;
  const StageEstimate* there = estimate.findStage(estimate.bottleneckId);
  const StageEstimate* here = estimate.findStage(own.bottleneckId);
  // A batch's time here is mostly the system's, for fresh memory, and says little of its time there.
  const StageProfile* measured = builtin.findStage(estimate.bottleneckId);
  if (there == nullptr || here == nullptr || (measured != nullptr && measured->op == ops::batch) ||
      own.limit == Verdict::Limit::Storage || own.limit == Verdict::Limit::ShuffleFilling ||
      estimate.elementsPerSecond * builtin.stepSeconds * clearly > 1 ||
      (!own.keepsUp && there->seconds < clearly * here->seconds)) {
    return own;
  }
  double seconds = 0;
  for (const StageEstimate& stage : estimate.stages) {
    seconds += stage.seconds;
  }
  return {.bottleneckId = there->id,
          .bottleneckName = there->name,
          .headline = fmt::format("In TensorFlow, “{}” should be the bottleneck, with about {:.0f}% of the work.",
                                  there->name, 100 * there->seconds / seconds),
          .detail = "On the built-in engine: " + own.headline + describeEpochs(builtin)};
}

std::string describeEngineGain(const TensorFlowEstimate& estimate) {
  constexpr double leastGain = 1.2;
  if (!estimate.seededStage.empty()) {
    return fmt::format("For millrace.accelerate, the seeded “{}” must be parallel.", estimate.seededStage);
  }
  if (estimate.engineGain <= 0) {
    return "";
  }
  return estimate.engineGain < leastGain
             ? "With millrace.accelerate, your job would gain little."
             : fmt::format("With millrace.accelerate, your job should get its data about {} times as fast.",
                           estimate.engineGain < 10 ? fmt::format("{:.1f}", estimate.engineGain)
                                                    : formatQuantity(std::round(estimate.engineGain)));
}

std::string describeEstimate(const TensorFlowEstimate& estimate) {
  if (estimate.elementsPerSecond <= 0) {
    return "";
  }
  // More than two digits would claim a precision that the model lacks.
  const double unit = std::pow(10, std::floor(std::log10(estimate.elementsPerSecond)) - 1);
  std::string text = fmt::format("Estimate for TensorFlow: about {}.",
                                 estimate.unit.brief(std::round(estimate.elementsPerSecond / unit) * unit));
  const StageEstimate* caller = estimate.findStage(estimate.callBoundId);
  if (caller == nullptr) {
    return text;
  }
  double seconds = 0;
  for (const StageEstimate& stage : estimate.stages) {
    seconds += stage.seconds;
  }
  return text + fmt::format(" It is quick here but slow there: “{}” is called {} times for each {}, and starting "
                            "those calls takes {:.0f}% of the time.",
                            caller->name, formatQuantity(std::round(caller->calls)), estimate.unit.singular,
                            100 * caller->callSeconds / seconds);
}

} // namespace millrace
