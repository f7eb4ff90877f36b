#pragma once

#include "engine/import/recorded_stage.h"
#include "engine/import/script_steps.h"

namespace millrace {

/// The code that a document must hold because its value can differ from one run of the script to the next: it comes
/// from files, the environment or a draw, or only real Python knows it.
struct LiveCode {
  /// In the order in which they ran.
  std::vector<ScriptStep> steps;
  /// The source of each argument that is such code.
  std::map<const RecordedArgument*, std::string> arguments;
  /// Nothing else may be kept that assigns these.
  std::set<std::string> variables;
  /// Whether two runs may differ even on the same files and environment.
  bool isRandom = false;
};

/// For the `needed` stages. Nothing if such a value decides which stages there are, or if its code cannot be taken out
/// of the script without the stages' own.
std::optional<LiveCode> liveArguments(const ParsedSource& script, const CallLog& log,
                                      const std::vector<RecordedStage>& stages, const std::set<std::size_t>& needed);

/// All the code that gives a variable of `call` its last value, stages included. `variable` becomes its name there.
/// Fails if that code cannot be taken out of the script.
LiveCode liveVariable(const ParsedSource& script, const CallLog& log, const std::vector<RecordedStage>& stages,
                      const LoggedCall& call, std::string& variable);

} // namespace millrace
