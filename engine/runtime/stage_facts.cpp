#include "engine/runtime/stage_facts.h"

#include "engine/runtime/dataset_graph.h"

namespace millrace {

namespace {

/// The stages of the datasets that its functions use but do not build.
std::vector<DatasetPtr> capturedStagesOf(const Dataset& stage) {
  std::vector<StageArgument> arguments = stage.arguments();
  for (const auto& site : stage.site().innerSites) {
    arguments.insert(arguments.end(), site->arguments.begin(), site->arguments.end());
  }
  std::vector<DatasetPtr> captured;
  for (const StageArgument& argument : arguments) {
    for (const Tensor& value : argument.function ? argument.function->constants : argument.values) {
      if (const DatasetPtr dataset = value.dtype() == DType::Variant
                                         ? std::dynamic_pointer_cast<const Dataset>(value.owner().variant())
                                         : nullptr) {
        std::ranges::copy(stagesOf(dataset), std::back_inserter(captured));
      }
    }
  }
  return captured;
}

} // namespace

bool anyPartOf(const Dataset& stage, const std::function<bool(const StageDescriptor&)>& test) {
  return test(stage.descriptor()) ||
         std::ranges::any_of(stage.site().innerSites, [&](const auto& site) { return test(*site->descriptor); });
}

std::optional<std::int64_t> statedSizeOf(const Dataset& stage) {
  const std::string_view name = flowOf(stage).sizeArgument;
  return stage.has(name) ? std::optional(stage.integer(name)) : std::nullopt;
}

bool isBatching(const Dataset& stage) {
  const auto gathers = [](const StageDescriptor& part) { return part.flow.count == Count::Gathers; };
  return gathers(stage.descriptor()) || (flowOf(stage).count == Count::Groups && anyPartOf(stage, gathers));
}

bool givesBatches(const Dataset& stage) {
  return isBatching(stage) || flowOf(stage).count == Count::Regathers ||
         (flowOf(stage).count != Count::Splits && !stage.inputs().empty() && givesBatches(stage.input()));
}

bool isPerElement(const Dataset& stage) {
  const StageFlow& flow = flowOf(stage);
  return (flow.count == Count::Keeps || flow.count == Count::Drops) && flow.order == Order::Keeps &&
         !flow.dependsOnPosition && flow.buffering <= Buffering::Ahead;
}

bool isBlindToValues(const Dataset& stage) {
  return flowOf(stage).handling == Handling::Passes && stage.inputs().size() == 1;
}

bool selectsByPosition(const Dataset& stage) {
  const StageFlow& flow = flowOf(stage);
  return flow.dependsOnPosition && (flow.count == Count::Cuts || flow.count == Count::Drops);
}

bool readsFiles(const Dataset& stage) {
  return anyPartOf(stage, [](const StageDescriptor& part) { return part.traits.isReader; });
}

bool callsRandomFunction(const Dataset& stage) {
  return std::ranges::any_of(stage.arguments(), [](const StageArgument& argument) {
    return argument.function && !argument.function->statefulOps.empty();
  });
}

bool drawsInFunctions(const Dataset& stage) {
  return callsRandomFunction(stage) ||
         std::ranges::any_of(stage.site().innerSites, [](const auto& site) { return site->descriptor->flow.draws; }) ||
         std::ranges::any_of(capturedStagesOf(stage), [](const DatasetPtr& other) { return drawsOnEachPass(*other); });
}

bool drawsOnEachPass(const Dataset& stage) {
  return drawsInFunctions(stage) || (flowOf(stage).draws && stage.flag("reshuffle_each_iteration", true));
}

Ending endingOf(const Dataset& stage) {
  if (stage.cardinality() != unknownCardinality || stage.inputs().empty()) {
    return stage.cardinality() == infiniteCardinality ? Ending::Never : Ending::Ends;
  }
  std::vector<Ending> inputs;
  for (const DatasetPtr& input : stage.inputs()) {
    inputs.push_back(endingOf(*input));
  }
  switch (flowOf(stage).count) {
  case Count::Cuts: {
    const std::optional<std::int64_t> size = statedSizeOf(stage);
    return !size ? std::min(inputs.front(), Ending::MayEnd) : *size < 0 ? inputs.front() : Ending::Ends;
  }
  case Count::Pairs:
    return std::ranges::min(inputs);
  case Count::Chooses:
    return std::ranges::min(inputs) == Ending::Never
               ? Ending::Never
               : std::min(*std::max_element(inputs.begin(), inputs.end() - 1), Ending::MayEnd);
  default:
    return std::ranges::max(inputs);
  }
}

} // namespace millrace
