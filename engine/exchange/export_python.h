#pragma once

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
  /// By stage id: the stage's call, then its functions. A stage that does not feed the training job has no entry.
  std::map<std::string, std::vector<LineRange>> stageLines;
};

/// What exportPython writes into `baseDirectory`, with the place of each stage.
PythonListing listPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory);

} // namespace millrace
