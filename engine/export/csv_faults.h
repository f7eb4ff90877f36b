#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// A blank line or byte order mark in a CSV file of the pipeline, which the built-in engine passes over and TensorFlow
/// does not. Reads each such file once. The error has the stage, and the repair as its remedy.
std::optional<Error> findCsvFault(const Plan& plan, const std::filesystem::path& baseDirectory,
                                  const std::stop_token& stop = {});
/// Fails with that error, since an export would fail or misread in the training job.
void requireSoundCsvFiles(const Plan& plan, const std::filesystem::path& baseDirectory,
                          const std::stop_token& stop = {});

} // namespace millrace
