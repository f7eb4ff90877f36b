#include "engine/analysis/verdict.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

double totalOf(const std::map<std::size_t, double>& seconds) {
  double total = 0;
  for (const auto& [stage, part] : seconds) {
    total += part;
  }
  return total;
}

std::size_t largestOf(const std::map<std::size_t, double>& seconds) {
  return std::max_element(seconds.begin(), seconds.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

double leastTime(const Resource& resource) {
  return (totalOf(resource.work) + totalOf(resource.storage)) / static_cast<double>(resource.width);
}

std::string explain(const Profile& profile, const StageProfile& stage, Verdict::Limit limit, double gain) {
  const std::string share = fmt::format("It does {:.0f}% of the work", 100 * stage.workShare);
  const std::string estimate =
      gain >= 1.1
          ? fmt::format(" Using all {} cores could be up to {:.1f}× as fast (an estimate).", profile.cores, gain)
          : "";
  switch (limit) {
  case Verdict::Limit::Storage:
    return fmt::format("It waited {} for storage. Read more files at once, or cache them.",
                       formatDuration(stage.storageWaitSeconds));
  case Verdict::Limit::OneThread:
    return share + ", on one thread." + estimate;
  case Verdict::Limit::Parallelism:
    return fmt::format("{}, with at most {} at once.{}", share, stage.parallelism, estimate);
  default:
    return fmt::format("{}, and that is enough to keep {} busy. Only less work or more cores can help.", share,
                       profile.cores == 1 ? "the one core" : fmt::format("all {} cores", profile.cores));
  }
}

} // namespace

Verdict judge(const Profile& profile, const std::vector<Resource>& resources) {
  Resource cores{.width = profile.cores};
  for (std::size_t i = 0; i < profile.stages.size(); ++i) {
    cores.work[i] = profile.stages[i].workSeconds;
  }
  if (totalOf(cores.work) <= 0) {
    return {.headline = "There is nothing to judge yet."};
  }
  const Resource* binding = &cores;
  for (const Resource& resource : resources) {
    binding = leastTime(resource) > leastTime(*binding) * 1.02 ? &resource : binding;
  }

  Verdict verdict;
  const bool onStorage = totalOf(binding->storage) > totalOf(binding->work);
  verdict.limit = onStorage            ? Verdict::Limit::Storage
                  : binding == &cores  ? Verdict::Limit::AllCores
                  : binding->width > 1 ? Verdict::Limit::Parallelism
                                       : Verdict::Limit::OneThread;
  const StageProfile& stage = profile.stages[largestOf(onStorage ? binding->storage : binding->work)];
  verdict.bottleneckId = stage.id;
  verdict.bottleneckName = stage.name;
  verdict.ceiling = static_cast<double>(profile.elements) / leastTime(cores);
  verdict.detail = explain(profile, stage, verdict.limit, leastTime(*binding) / leastTime(cores));

  const double waiting = profile.seconds > 0 ? profile.consumerWaitSeconds / profile.seconds : 0;
  verdict.keepsUp = profile.stepSeconds > 0 && profile.elements > 0 && waiting < 0.05;
  if (verdict.keepsUp) {
    verdict.headline = fmt::format("The pipeline keeps up with a step of {}.", formatDuration(profile.stepSeconds));
    verdict.detail =
        fmt::format("It could give up to {} elements/s (an estimate) before “{}” holds it back.",
                    formatQuantity(static_cast<double>(profile.elements) / leastTime(*binding)), stage.name);
  } else {
    verdict.headline =
        (profile.stepSeconds > 0 ? fmt::format("The model waits {:.0f}% of each step. ", 100 * waiting) : "") +
        fmt::format("“{}” is the bottleneck.", stage.name);
    if (profile.stepSeconds > 0 && !profile.stages.empty() && profile.stages.back().parallelism == 0) {
      verdict.detail += " A prefetch at the end would overlap this work with the step.";
    }
  }
  return verdict;
}

} // namespace millrace
