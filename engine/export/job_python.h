#pragma once

#include "engine/export/export_settings.h"
#include "engine/pipeline/plan.h"

namespace millrace {

// The files that go with pipeline.py, without the marker.

/// What a service stage says, as far as it is known without TensorFlow; a text that is not known is empty.
struct ServiceUse {
  std::string stageName;
  std::string address;
  std::string policy;
  bool hasJobName = false;
};

ServiceUse serviceUseOf(const proto::Stage& stage, const Plan& plan);
/// The last service stage that feeds the training job.
std::optional<ServiceUse> findServiceUse(const Document& document, const Plan& plan);

std::string kerasJobPython(const ExportSettings& settings, const Document& document);
std::string sessionJobPython();
/// With a service, its workers divide the data, so the training workers do not.
std::string multiWorkerPython(bool readsFromService);
/// Starts the dispatcher or a worker.
std::string dataServicePython(const ServiceUse& service);

} // namespace millrace
