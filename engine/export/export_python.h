#pragma once

#include "engine/export/export_settings.h"
#include "engine/pipeline/plan.h"
#include <map>

namespace millrace {

/// Lines count from 1, and both ends are included.
struct LineRange {
  int first = 0;
  int last = 0;
};

struct PythonListing {
  std::string text;
  /// By stage id: the stage's call, then its functions. A stage that no output needs has no entry.
  std::map<std::string, std::vector<LineRange>> stageLines;
  /// What respelling for TensorFlow 1.15 found. That target has no `stageLines`.
  std::vector<std::string> notes;
};

/// Whether the target lacks the stage, which leaves the elements as they are.
bool isLeftOutOfExport(const proto::Stage& stage, ExportTarget target);
/// Without the fields that the target lacks.
proto::RunOptions runOptionsFor(proto::RunOptions options, ExportTarget target);

/// What exportPython writes, with the place of each stage. An empty `directory` stands for `baseDirectory`.
PythonListing listPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory = {}, const ExportSettings& settings = {});

} // namespace millrace
