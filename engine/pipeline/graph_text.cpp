#include "engine/pipeline/graph_text.h"

#include "engine/core/text.h"
#include "engine/formats/array_formats.h"
#include "engine/function/fingerprint.h"
#include "engine/pipeline/external_state.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"
#include <farmhash.h>
#include <map>

namespace millrace {

namespace {

std::string valueText(const Tensor& value) {
  if (value.dtype() == DType::Variant) {
    return "…";
  }
  if (value.rank() == 0 && (isInteger(value.dtype()) || value.dtype() == DType::Bool)) {
    return std::to_string(value.integer());
  }
  const std::string bytes = encodeTensorProto(value);
  return fmt::format("{}{}#{:016x}", value.dtype(), value.shape(), util::Fingerprint64(bytes.data(), bytes.size()));
}

std::string argumentText(const Dataset& stage, const StageArgument& argument) {
  const bool onlyAffectsSpeed = argument.name == "num_parallel_calls" || argument.name == marks::slackPeriod ||
                                (isOp(stage, ops::prefetch) && stage.integerOr("buffer_size", autotune) != 0);
  if (argument.function || onlyAffectsSpeed) {
    return argument.name;
  }
  std::vector<std::string> values;
  for (const Tensor& value : argument.values) {
    values.push_back(valueText(value));
  }
  return argument.name + "=" + joined(values, ",");
}

/// `known` keeps the time linear where datasets are shared.
std::uint64_t fingerprintOnce(const Dataset& stage, std::map<const Dataset*, std::uint64_t>& known) {
  if (const auto found = known.find(&stage); found != known.end()) {
    return found->second;
  }
  Fingerprint print;
  for (const StageArgument& argument : stage.arguments()) {
    if (argument.function) {
      print.addFunction(*argument.function);
    }
    for (const Tensor& value : argument.values) {
      if (argument.function || value.dtype() == DType::Variant) {
        print.addTensor(value);
      }
    }
  }
  for (const Tensor& handle : print.datasets) {
    if (const auto used = std::dynamic_pointer_cast<const Dataset>(handle.owner().variant())) {
      print.addText(joined(graphLines(used)));
      for (const DatasetPtr& part : stagesOf(used)) {
        print.addNumber(static_cast<std::int64_t>(fingerprintOnce(*part, known)));
      }
    }
  }
  return known[&stage] = print.value();
}

} // namespace

std::uint64_t fingerprintOfFunctions(const Dataset& stage) {
  std::map<const Dataset*, std::uint64_t> known;
  return fingerprintOnce(stage, known);
}

std::vector<std::string> graphLines(const DatasetPtr& dataset) {
  std::vector<std::string> lines;
  std::map<const Dataset*, std::size_t> positions;
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    std::vector<std::string> parts;
    for (const DatasetPtr& input : stage->inputs()) {
      parts.push_back(fmt::format("${}", positions.at(input.get())));
    }
    for (const StageArgument& argument : stage->arguments()) {
      if (argument.name != marks::parallelCopy) {
        parts.push_back(argumentText(*stage, argument));
      }
    }
    positions[stage.get()] = lines.size();
    lines.push_back(fmt::format("{}({}) -> {}", stage->descriptor().op, joined(parts), stage->spec().toString()));
  }
  return lines;
}

std::string serializeGraph(const Plan& plan, Environment& environment) {
  const DatasetPtr dataset = applyRewrites(withoutOptionsStages(plan.requireOutput()), plan.options).dataset;
  checkExternalState(dataset, plan.options, StateUse::Serializing, environment);
  return joined(graphLines(dataset), "\n");
}

} // namespace millrace
