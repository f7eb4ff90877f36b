#include "engine/pipeline/inner_order.h"

#include "engine/function/function.h"
#include <set>

namespace millrace {

namespace {
bool isNoSeed(const Tensor& seed) { return seed == Tensor::vector<std::int64_t>({0, 0}); }
} // namespace

bool isUnseeded(const Dataset& stage) { return stage.has("seed") && isNoSeed(stage.tensor("seed")); }

/// The settings of a dataset that a function makes are among the constants of that function.
bool makesUnorderedDatasets(const Dataset& stage, const SiteTable& table) {
  std::vector<StageArgument> arguments = stage.arguments();
  std::set<std::string> innerSettings;
  for (const auto& site : table.sites) {
    if (!site->isTopLevel &&
        (site->identity->id == stage.identity().id || site->identity->enclosingId == stage.identity().id)) {
      for (const StageArgument& argument : site->arguments) {
        arguments.push_back(argument);
        innerSettings.insert(argument.name);
      }
    }
  }
  const auto leavesToChance = [&](const Tensor& constant) {
    return (innerSettings.contains("seed") && isNoSeed(constant)) ||
           (innerSettings.contains("deterministic") && constant == Tensor::scalar(false));
  };
  return std::ranges::any_of(arguments, [&](const StageArgument& argument) {
    return argument.function && std::ranges::any_of(argument.function->constants, leavesToChance);
  });
}

} // namespace millrace
