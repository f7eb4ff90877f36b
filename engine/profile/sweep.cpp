#include "engine/profile/sweep.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

Spread spreadOf(std::vector<double> values) {
  std::ranges::sort(values);
  return {values.front(), (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2, values.back()};
}

struct SweepRuns {
  void add(const Profile& profile) {
    unit = rateUnitOf(profile);
    const Profile steady = steadyPartOf(profile);
    rates.push_back(steady.elementsPerSecond());
    byteRates.push_back(steady.stages.empty() || steady.seconds <= 0
                            ? 0
                            : static_cast<double>(steady.stages.back().bytes) / steady.seconds);
    double& peak = peaks.emplace_back();
    for (const StageProfile& stage : profile.stages) {
      peak += static_cast<double>(stage.peakBytes);
    }
  }

  std::vector<double> rates;
  std::vector<double> byteRates;
  std::vector<double> peaks;
  RateUnit unit;
};

} // namespace

std::vector<std::string> sweepableArguments(const proto::Stage& stage) {
  std::vector<std::string> names;
  if (const StageDescriptor* descriptor = findStage(stage.op())) {
    for (const StageParameter& parameter : descriptor->parameters) {
      if (parameter.type == ParameterType::Tunable || parameter.type == ParameterType::Integer) {
        names.push_back(parameter.name);
      }
    }
  }
  return names;
}

std::vector<SweepPoint> runSweep(const Document& document, const std::shared_ptr<Environment>& environment,
                                 const SweepRequest& request,
                                 const std::function<void(const std::vector<SweepPoint>&)>& onProgress) {
  const proto::Stage* stage = findDocumentStage(document, request.stageId);
  if (stage == nullptr) {
    fail(ErrorCode::NotFound, "there is no stage {}", excerpt(request.stageId));
  }
  if (const std::vector<std::string> arguments = sweepableArguments(*stage);
      std::ranges::count(arguments, request.argument) == 0) {
    invalid("{} of \"{}\" cannot be swept; its numbers are: {}", excerpt(request.argument), stage->name(),
            arguments.empty() ? "none" : joined(arguments));
  }
  std::vector<std::shared_ptr<const Plan>> plans;
  for (const std::int64_t value : request.values) {
    Document changed = document;
    setArgument(changed, request.stageId, request.argument, std::to_string(value));
    plans.emplace_back(std::make_shared<Plan>(planDocument(changed, *environment, request.stop)))->requireOutput();
  }
  ProfileRequest each = request.profile;
  each.seconds = each.seconds.value_or(1);
  std::vector<SweepRuns> runs(plans.size());
  std::vector<SweepPoint> points;
  for (int round = 1; round <= request.repeats; ++round) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      runs[i].add(*profileToEnd(plans[i], environment, each, request.stop));
      points.resize(std::max(points.size(), i + 1));
      points[i] = {request.values[i],       round,       spreadOf(runs[i].rates), spreadOf(runs[i].byteRates),
                   spreadOf(runs[i].peaks), runs[i].unit};
      if (onProgress) {
        onProgress(points);
      }
    }
  }
  return points;
}

} // namespace millrace
