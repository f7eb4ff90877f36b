#include "engine/profile/service_estimate.h"

#include "engine/core/text.h"
#include "engine/profile/throughput_model.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/transforms/service.h"
#include <cmath>

namespace millrace {

namespace {

std::string countedNoun(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> serviceCaveats(const Profile& steady) {
  std::vector<std::string> caveats;
  if (steady.verdict.limit == Verdict::Limit::Storage) {
    caveats.emplace_back("Storage held this run back. More workers help only if it serves each of them as quickly.");
  } else if (steady.verdict.limit == Verdict::Limit::OneThread || steady.verdict.limit == Verdict::Limit::Parallelism) {
    caveats.push_back(fmt::format("“{}” kept the run from using all cores; with that fixed, fewer workers may do.",
                                  steady.verdict.bottleneckName));
  }
  const auto service = std::ranges::find(steady.stages, serviceOp, &StageProfile::op);
  if (service != steady.stages.end() && std::any_of(service + 1, steady.stages.end(), [](const StageProfile& stage) {
        return !stage.isAdded && stage.op != ops::prefetch;
      })) {
    caveats.push_back(
        fmt::format("The stages after “{}” are counted too, though the training job runs them.", service->name));
  }
  return caveats;
}

} // namespace

std::string ServiceEstimate::headline() const {
  return fmt::format("About {} of {} for {} at {} a step", countedNoun(workers, "service worker"),
                     countedNoun(demand.workerCores, "core"), countedNoun(demand.accelerators, "accelerator"),
                     formatDuration(demand.stepSeconds));
}

std::vector<std::string> ServiceEstimate::details() const {
  std::vector<std::string> lines = {
      fmt::format("The accelerators take {}{}.", unit.brief(neededPerSecond),
                  bytesPerSecond > 0
                      ? fmt::format(", which is {}/s over the network before compression", formatBytes(bytesPerSecond))
                      : ""),
      fmt::format("One worker gives {}, {} {}.", unit.brief(workerPerSecond),
                  isMeasured ? "as measured on" : "predicted from the stages’ work on",
                  isFromTensorFlow ? "TensorFlow" : "the built-in engine"),
      fmt::format("Sending the elements costs CPU time that no profile here includes. {} would leave {:.0f}% spare.",
                  countedNoun(workersWithHeadroom, "worker"), 100 * (1 - plannedLoad))};
  lines.insert(lines.end(), caveats.begin(), caveats.end());
  return lines;
}

ServiceEstimate estimateService(const Profile& profile, const ServiceDemand& demand) {
  if (demand.accelerators < 1 || !(demand.stepSeconds > 0) || demand.workerCores < 0) {
    invalid("the estimate needs at least one accelerator and a step that takes some time");
  }
  if (profile.elements == 0) {
    fail(ErrorCode::FailedPrecondition, "the profiled run gave no elements");
  }
  const Profile part = steadyPartOf(profile);
  const Profile& steady = part.elements > 0 ? part : profile;
  ServiceEstimate estimate{demand, profile.tensorflow.has_value()};
  estimate.unit = rateUnitOf(profile);
  estimate.demand.workerCores = demand.workerCores > 0 ? demand.workerCores : profile.cores;
  estimate.isMeasured = profile.stepSeconds == 0 && estimate.demand.workerCores == profile.cores;
  estimate.workerPerSecond = steady.elementsPerSecond();
  if (!estimate.isMeasured) {
    const double predicted = predict(steady, {estimate.demand.workerCores}).elementsPerSecond;
    const double here = predict(steady, {}).elementsPerSecond;
    // Unless a step paced the run, the model gives only the ratio, since tracing inflates the stages' work.
    estimate.workerPerSecond =
        profile.stepSeconds == 0 && here > 0 ? estimate.workerPerSecond * predicted / here : predicted;
  }
  if (!(estimate.workerPerSecond > 0)) {
    fail(ErrorCode::FailedPrecondition, "the profile holds no timings of the stages to estimate from; profile without "
                                        "a training step, and keep the number of cores");
  }
  estimate.neededPerSecond = static_cast<double>(demand.accelerators) / demand.stepSeconds;
  const auto workersAt = [&](double load) {
    return static_cast<std::int64_t>(
        std::clamp(std::ceil(estimate.neededPerSecond / (estimate.workerPerSecond * load)), 1.0, 1e15));
  };
  estimate.workers = workersAt(1);
  estimate.workersWithHeadroom = workersAt(ServiceEstimate::plannedLoad);
  for (const StageProfile& stage : steady.stages) {
    if (stage.bytes > 0 && stage.enclosingId.empty()) {
      estimate.bytesPerSecond =
          estimate.neededPerSecond * static_cast<double>(stage.bytes) / static_cast<double>(steady.elements);
    }
    if (stage.op == serviceOp) {
      break;
    }
  }
  estimate.caveats = serviceCaveats(steady);
  if (!estimate.isFromTensorFlow) {
    estimate.caveats.emplace_back(
        "Service workers run TensorFlow, whose speed differs. Profile in TensorFlow before you order machines.");
  }
  return estimate;
}

} // namespace millrace
