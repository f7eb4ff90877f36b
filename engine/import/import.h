#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// A laid-out document with the script's stages, its relative paths still starting at the environment's base
/// directory. Skipped statements are reported as warnings; a stage that cannot be built arrives with its source, and
/// planning the document marks it. What depends on files, the environment or chance stays code. Fails if the script
/// does not parse or builds no dataset, or if the document would not compute what it does.
Document importScript(const Script& script, Environment& environment, const std::stop_token& stop = {});

/// Where real Python finds the pipeline that a script was imported for.
struct OutputPlace {
  /// Empty if no variable holds it.
  std::string variable;
  /// The variable is a function that gives it.
  bool isCalled = false;
  /// For a local variable, the first line of its function's body, and how many calls of that come before.
  int functionLine = 0;
  int earlierCalls = 0;
};

struct ImportedScript {
  Document document;
  OutputPlace output;
};
ImportedScript importAndLocate(const Script& script, Environment& environment, const std::stop_token& stop = {});

} // namespace millrace
