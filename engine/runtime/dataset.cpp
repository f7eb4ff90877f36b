#include "engine/runtime/dataset.h"

namespace millrace {

Dataset::Dataset(std::shared_ptr<const StageSite> site, std::vector<DatasetPtr> inputs,
                 std::vector<StageArgument> arguments)
    : site_(std::move(site)), inputs_(std::move(inputs)), arguments_(std::move(arguments)) {
  constexpr int longestChain = 1000;
  for (const DatasetPtr& input : inputs_) {
    depth_ = std::max(depth_, input->depth_ + 1);
  }
  if (depth_ > longestChain) {
    fail(ErrorCode::ResourceExhausted, "a chain of stages is past the limit of {} in a row", longestChain);
  }
  checkMinimums();
  if (descriptor().cardinality != nullptr) {
    cardinality_ = descriptor().cardinality(*this);
  }
  if (descriptor().makeState != nullptr && !site_->isTopLevel) {
    state_ = descriptor().makeState();
  }
}

void Dataset::checkMinimums() const {
  for (const StageParameter& parameter : descriptor().parameters) {
    const bool tunable = parameter.type == ParameterType::Tunable;
    if ((!tunable && parameter.type != ParameterType::Integer) || !has(parameter.name)) {
      continue;
    }
    if (const std::int64_t value = integer(parameter.name);
        value < parameter.minimum && (!tunable || value != autotune)) {
      refuseArgument(parameter.name, fmt::format("must be at least {}{}, not {}", parameter.minimum,
                                                 tunable ? " or AUTOTUNE" : "", value));
    }
  }
}

const StageArgument* Dataset::find(std::string_view name) const {
  const auto found = std::find_if(arguments_.begin(), arguments_.end(),
                                  [&](const StageArgument& argument) { return argument.name == name; });
  return found == arguments_.end() ? nullptr : &*found;
}

const StageArgument& Dataset::argument(std::string_view name) const {
  const StageArgument* found = find(name);
  if (found == nullptr) {
    refuseArgument(name, "must not be None");
  }
  return *found;
}

DatasetPtr Dataset::withInputs(std::vector<DatasetPtr> inputs) const {
  return std::make_shared<Dataset>(site_, std::move(inputs), arguments_);
}

DatasetPtr Dataset::withArgument(const std::string& name, const Tensor& value) const {
  std::vector<StageArgument> arguments = arguments_;
  std::erase_if(arguments, [&](const StageArgument& argument) { return argument.name == name; });
  arguments.push_back({name, {value}});
  return std::make_shared<Dataset>(site_, inputs_, std::move(arguments));
}

Diagnostic about(const Dataset& stage, Diagnostic diagnostic) {
  diagnostic.stageId = stage.identity().id;
  diagnostic.stageName = stage.identity().name;
  return diagnostic;
}

std::int64_t inputCardinality(const Dataset& dataset) { return dataset.input().cardinality(); }

} // namespace millrace
