#pragma once

#include "engine/document/document.h"
#include "engine/io/environment.h"
#include <stop_token>

namespace millrace {

struct VariableInfo {
  /// A dict or tuple is listed item by item, as `row["image"]`.
  std::string name;
  /// Within the argument's source; 0 if the function is one of the definitions.
  int line = 0;
  /// As far as it is known before running, such as `uint8 [?, ?, 3]`.
  std::string type;
  /// Its value for the stage's first input element; empty if that did not reach it.
  std::string sample;
};

/// The parameters of a stage's function, each assignment and the result, in order, and as far as tracing gets. It reads
/// one element of the stage's input, so call it off the GUI thread. Only Cancelled is thrown.
std::vector<VariableInfo> inspectFunction(const Document& document, const std::string& stageId,
                                          const std::string& argument, Environment& environment,
                                          const std::stop_token& stop);

} // namespace millrace
