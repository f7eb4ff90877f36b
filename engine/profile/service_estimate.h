#pragma once

#include "engine/profile/rates.h"

namespace millrace {

struct ServiceDemand {
  std::int64_t accelerators = 8;
  /// Each accelerator takes one element of the pipeline in each step.
  double stepSeconds = 0.1;
  /// Of one service worker; 0 for those of the profiled machine.
  int workerCores = 0;
};

/// Workers are taken to add up, as they do while the storage and the network keep pace.
struct ServiceEstimate {
  /// Of a worker's throughput, what `workersWithHeadroom` counts on.
  static constexpr double plannedLoad = 0.8;

  /// A sentence, and a few that give its basis and limits.
  std::string headline() const;
  std::vector<std::string> details() const;

  ServiceDemand demand;
  bool isFromTensorFlow = false;
  double neededPerSecond = 0;
  double workerPerSecond = 0;
  /// Otherwise it is predicted from the stages' work, because a step paced the run or the cores differ.
  bool isMeasured = false;
  std::int64_t workers = 0;
  std::int64_t workersWithHeadroom = 0;
  /// To all accelerators, before compression; 0 if the profile has no sizes.
  double bytesPerSecond = 0;
  std::vector<std::string> caveats;
  RateUnit unit;
};

/// From the steady part of a whole run. Fails if the profile holds no throughput.
ServiceEstimate estimateService(const Profile& profile, const ServiceDemand& demand);

} // namespace millrace
