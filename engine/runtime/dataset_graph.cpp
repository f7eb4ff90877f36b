#include "engine/runtime/dataset_graph.h"

#include <map>

namespace millrace {

namespace {

DatasetPtr rewriteOnce(const DatasetPtr& dataset, const RewriteRule& rule, std::map<const Dataset*, DatasetPtr>& done) {
  if (const auto found = done.find(dataset.get()); found != done.end()) {
    return found->second;
  }
  std::vector<DatasetPtr> inputs;
  for (const DatasetPtr& input : dataset->inputs()) {
    inputs.push_back(rewriteOnce(input, rule, done));
  }
  return done[dataset.get()] = rule(inputs == dataset->inputs() ? dataset : dataset->withInputs(std::move(inputs)));
}

} // namespace

DatasetPtr rewriteStages(const DatasetPtr& dataset, const RewriteRule& rule) {
  std::map<const Dataset*, DatasetPtr> done;
  return rewriteOnce(dataset, rule, done);
}

std::vector<DatasetPtr> stagesOf(const DatasetPtr& dataset) {
  std::vector<DatasetPtr> stages;
  rewriteStages(dataset, [&](const DatasetPtr& stage) { return stages.emplace_back(stage); });
  return stages;
}

DatasetPtr appendStage(const DatasetPtr& input, const StageDescriptor& descriptor,
                       std::shared_ptr<const StageIdentity> identity, std::vector<StageArgument> arguments) {
  const auto site = std::make_shared<StageSite>(
      StageSite{.descriptor = &descriptor, .identity = std::move(identity), .spec = input->spec(), .isTopLevel = true});
  return std::make_shared<Dataset>(site, std::vector{input}, std::move(arguments));
}

} // namespace millrace
