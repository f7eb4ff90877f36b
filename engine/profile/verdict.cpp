#include "engine/profile/verdict.h"

#include "engine/core/text.h"
#include "engine/profile/rates.h"
#include "engine/profile/throughput_model.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

using Limit = Verdict::Limit;

const StageProfile* shuffleStillFilling(const Profile& profile) {
  const auto found = std::ranges::find_if(profile.stages, [](const StageProfile& stage) {
    return stage.op == ops::shuffle && stage.elements == 0 && stage.heldElements > 0;
  });
  return profile.elements == 0 && found != profile.stages.end() ? &*found : nullptr;
}

/// A fixed buffer that is often full and often empty cannot even out its producer and its consumer.
const StageProfile* bufferTooSmall(const Profile& profile, const Bound& bound) {
  const double stepping = profile.seconds - profile.consumerWaitSeconds;
  if (profile.seconds < 1.2 * std::max(bound.seconds, stepping)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(profile.stages, [&](const StageProfile& stage) {
    return stage.op == ops::prefetch && !stage.isAutotuned && stage.bufferCapacity > 0 &&
           std::min(stage.roomWaitSeconds, stage.waitSeconds) > 0.15 * profile.seconds;
  });
  return found != profile.stages.end() ? &*found : nullptr;
}

std::string explain(const Profile& profile, const StageProfile& stage, Limit limit) {
  const std::string share = fmt::format("It does {:.0f}% of the work", 100 * stage.workShare);
  switch (limit) {
  case Limit::Storage:
    return fmt::format("It waited {} for storage. Read more files at once, or cache them.",
                       formatDuration(stage.storageWaitSeconds));
  case Limit::SmallBuffer:
    return fmt::format("Its buffer of {} is too small: it was full {:.0f}% of the time and empty {:.0f}%.",
                       stage.bufferCapacity, std::min(100 * stage.roomWaitSeconds / profile.seconds, 100.0),
                       std::min(100 * stage.waitSeconds / profile.seconds, 100.0));
  case Limit::OneThread:
    return share + ", on one thread.";
  case Limit::Parallelism:
    return fmt::format("{}, with at most {} at once.", share, stage.parallelism);
  default:
    // The stages' work can fill the cores on paper while the process leaves them idle.
    if (profile.cpuSeconds < 0.6 * profile.cores * profile.seconds) {
      return fmt::format("{} and may use every core, but only {:.1f} of {} cores were busy: it waits for {}.", share,
                         profile.cpuSeconds / profile.seconds, profile.cores,
                         profile.tensorflow        ? "files, Python's lock or other programs"
                         : profile.stepSeconds > 0 ? "the training step, its input or other programs"
                                                   : "its input or other programs");
    }
    return fmt::format("{}, and that is enough to keep {} busy. Only less work or more cores can help.", share,
                       profile.cores == 1 ? "the one core" : fmt::format("all {} cores", profile.cores));
  }
}

/// Threads that wait for a CPU while the process leaves cores unused are waiting for another program.
bool sharesTheMachine(const Profile& profile, const Bound& bound) {
  double cpuWait = 0;
  for (const StageProfile& stage : profile.stages) {
    cpuWait += stage.cpuWaitSeconds;
  }
  // In TensorFlow that figure is the wait for a thread of its pool.
  return !profile.tensorflow && cpuWait > 0.5 * bound.secondsOnAllCores * profile.cores &&
         profile.cpuSeconds < 0.7 * profile.cores * profile.seconds;
}

bool worksOnConsumersThread(const Profile& profile) {
  return std::ranges::any_of(profile.resources, [&](const Resource& resource) {
    return resource.isConsumer && totalOf(resource.work) + totalOf(resource.storage) > profile.consumerWaitSeconds / 2;
  });
}

} // namespace

Verdict judge(const Profile& profile) {
  const Bound bound = boundOf(profile.stages, profile.resources, profile.cores);
  if (const StageProfile* shuffle = shuffleStillFilling(profile)) {
    const std::string goal =
        shuffle->bufferCapacity > 0 ? formatQuantity(static_cast<double>(shuffle->bufferCapacity)) : "all";
    return {Limit::ShuffleFilling,
            shuffle->id,
            shuffle->name,
            false,
            fmt::format("“{}” is still filling its buffer.", shuffle->name),
            fmt::format("It holds {} of {} elements, in {}, and gives none until it is full.",
                        formatQuantity(static_cast<double>(shuffle->heldElements)), goal,
                        formatBytes(static_cast<double>(shuffle->heldBytes)))};
  }
  if (profile.state == Profile::State::Finished && !profile.recording.epochEnds.empty() &&
      !profile.recording.samples.empty() && profile.recording.samples.back()->elements == 0) {
    return {.headline = "The pipeline is empty: it ended without an element."};
  }
  if (bound.secondsOnAllCores <= 0) {
    return {.headline = "There is nothing to judge yet."};
  }

  const StageProfile* buffer = bufferTooSmall(profile, bound);
  const StageProfile& stage = buffer != nullptr ? *buffer : profile.stages[largestPartOf(bound)];
  const auto elements = static_cast<double>(profile.elements);
  const double waiting = profile.seconds > 0 ? profile.consumerWaitSeconds / profile.seconds : 0;
  Verdict verdict{.limit = buffer != nullptr         ? Limit::SmallBuffer
                           : isOnStorage(bound)      ? Limit::Storage
                           : bound.isAllCores        ? Limit::AllCores
                           : bound.binding.width > 1 ? Limit::Parallelism
                                                     : Limit::OneThread,
                  .bottleneckId = stage.id,
                  .bottleneckName = stage.name,
                  .keepsUp = profile.stepSeconds > 0 && elements > 0 && waiting < 0.05,
                  .ceiling = elements / bound.secondsOnAllCores};
  if (verdict.keepsUp) {
    verdict.headline = fmt::format("The pipeline keeps up with a step of {}.", formatDuration(profile.stepSeconds));
    verdict.detail = fmt::format("It could give up to {} (an estimate) before “{}” holds it back.",
                                 rateUnitOf(profile).brief(elements / bound.seconds), stage.name);
    return verdict;
  }
  verdict.headline =
      (profile.stepSeconds > 0 ? fmt::format("The model waits {:.0f}% of each step. ", 100 * waiting) : "") +
      fmt::format("“{}” is the bottleneck.", stage.name);
  verdict.detail = explain(profile, stage, verdict.limit);
  if (elements > 0) {
    verdict.detail += fmt::format(" The ceiling on {} is {} (an estimate).",
                                  profile.cores == 1 ? "1 core" : fmt::format("{} cores", profile.cores),
                                  rateUnitOf(profile).brief(verdict.ceiling));
  }
  if (sharesTheMachine(profile, bound)) {
    verdict.detail += " Other programs seem to have taken much of the CPU, so this run was slower than it need be.";
  }
  if (profile.stepSeconds > 0 && worksOnConsumersThread(profile)) {
    verdict.detail += " A prefetch at the end would overlap this work with the step.";
  }
  return verdict;
}

std::string describeEpochs(const Profile& whole) {
  const std::vector<double>& ends = whole.recording.epochEnds;
  if (ends.size() < 2) {
    return "";
  }
  return fmt::format(" The first epoch took {}, and {} {}.", formatDuration(ends.front()),
                     ends.size() == 2 ? "the second" : fmt::format("each of {} later ones", ends.size() - 1),
                     formatDuration((ends.back() - ends.front()) / static_cast<double>(ends.size() - 1)));
}

std::string describeWarmUp(const Profile& whole) {
  const double warmUp = whole.recording.warmUpSeconds.value_or(0);
  if (warmUp < 0.5 || warmUp < whole.runSeconds() / 4) {
    return "";
  }
  const auto shuffle = std::ranges::max_element(whole.stages, {}, [](const StageProfile& stage) {
    return stage.op == ops::shuffle ? stage.bufferCapacity + stage.peakBytes : 0;
  });
  return fmt::format(" The first element took {}{}.", formatDuration(warmUp),
                     shuffle != whole.stages.end() && shuffle->op == ops::shuffle
                         ? fmt::format(", which includes filling “{}”", shuffle->name)
                         : "");
}

} // namespace millrace
