#include "engine/profile/throughput_model.h"

namespace millrace {

namespace {

double leastTime(const Resource& resource) {
  return (totalOf(resource.work) + totalOf(resource.storage)) / static_cast<double>(resource.width);
}

void moveOntoPool(std::vector<Resource>& resources, std::size_t position) {
  Resource pool{.owner = position, .isPool = true};
  for (Resource& resource : resources) {
    if (resource.work.contains(position)) {
      pool.work[position] += std::exchange(resource.work[position], 0);
      pool.storage[position] += std::exchange(resource.storage[position], 0);
    }
  }
  resources.push_back(pool);
}

} // namespace

double totalOf(const std::map<std::size_t, double>& seconds) {
  double total = 0;
  for (const auto& [stage, part] : seconds) {
    total += part;
  }
  return total;
}

Bound boundOf(const std::vector<StageProfile>& stages, const std::vector<Resource>& resources, int cores) {
  Bound bound{{.width = std::max(cores, 1)}, true};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    bound.binding.work[i] = stages[i].workSeconds;
  }
  bound.seconds = bound.secondsOnAllCores = leastTime(bound.binding);
  const Resource allWork = bound.binding;
  for (const Resource& resource : resources) {
    // A stage that has all the cores is held back by them, not by its own setting.
    if (leastTime(resource) > bound.seconds * 1.02) {
      bound = {resource, false, leastTime(resource), bound.secondsOnAllCores};
    }
  }
  // The user can change only their own stages, so one of those is named.
  const auto isAdded = [&](const auto& part) { return stages[part.first].isAdded; };
  std::erase_if(bound.binding.work, isAdded);
  if (bound.binding.work.empty()) {
    bound.binding.work = allWork.work;
    if (!std::ranges::all_of(allWork.work, isAdded)) {
      std::erase_if(bound.binding.work, isAdded);
    }
  }
  return bound;
}

std::size_t largestPartOf(const Bound& bound) {
  const auto& parts = isOnStorage(bound) ? bound.binding.storage : bound.binding.work;
  return std::ranges::max_element(parts, {}, [](const auto& part) { return part.second; })->first;
}

Prediction predict(const Profile& profile, const WhatIf& change) {
  const int cores = change.cores > 0 ? change.cores : profile.cores;
  const int poolThreads = profile.poolThreads == profile.cores ? cores : profile.poolThreads;
  std::vector<Resource> resources = profile.resources;
  double mostEfficiency = 1;
  for (std::size_t position = 0; position < profile.stages.size(); ++position) {
    if (change.parallelism.contains(profile.stages[position].id) && profile.stages[position].parallelism == 0) {
      moveOntoPool(resources, position);
      // The run did not pay for handing this stage's elements between threads, which costs about a tenth.
      mostEfficiency = 0.9;
    }
  }
  for (Resource& resource : resources) {
    if (!resource.owner) {
      continue;
    }
    const StageProfile& owner = profile.stages[*resource.owner];
    const auto chosen = change.parallelism.find(owner.id);
    const bool isTuned = chosen != change.parallelism.end() ? chosen->second == autotune : owner.isAutotuned;
    resource.width = isTuned                              ? std::max<std::int64_t>(cores, owner.parallelism)
                     : chosen != change.parallelism.end() ? chosen->second
                                                          : owner.parallelism;
    resource.width = std::max<std::int64_t>(
        resource.isPool ? std::min<std::int64_t>(resource.width, poolThreads) : resource.width, 1);
  }
  const Bound bound = boundOf(profile.stages, resources, cores);
  if (bound.seconds <= 0) {
    return {};
  }
  // No run reaches its bound. Unless a step set the pace, the changed one is taken to fall as far short as this one
  // did.
  constexpr double leastEfficiency = 0.7;
  const double efficiency =
      profile.stepSeconds > 0
          ? 1
          : std::clamp(boundOf(profile.stages, profile.resources, profile.cores).seconds / profile.seconds,
                       leastEfficiency, mostEfficiency);
  return {efficiency * static_cast<double>(profile.elements) / bound.seconds, profile.stages[largestPartOf(bound)].name,
          bound.isAllCores};
}

} // namespace millrace
