#pragma once

#include <cstdint>

namespace millrace {

/// TensorFlow 2.19 or 1.15.
enum class ExportTarget : std::uint8_t { Version2, Version1 };

/// The defaults suit an export that Millrace runs itself, in one process.
struct ExportSettings {
  bool isVersion1() const { return target == ExportTarget::Version1; }

  ExportTarget target = ExportTarget::Version2;
  /// Adds multi_worker.py, for MultiWorkerMirroredStrategy.
  bool isMultiWorker = false;
  /// Without it a service stage is bypassed, so that running the export opens no connection.
  bool usesService = false;
  /// Adds keras_job.py and session_job.py.
  bool hasJobs = false;
  /// The datasets go through `millrace.accelerate`.
  bool usesEngine = false;
};

} // namespace millrace
