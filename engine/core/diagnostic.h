#pragma once

#include "engine/core/error.h"

namespace millrace {

enum class Severity : std::uint8_t { Warning, Error };

/// Anything that the user is told about a pipeline. Whoever shows it makes the text; nothing parses that again.
struct Diagnostic {
  static Diagnostic of(const Error& error);
  /// As the command line prints it: `stage "name": file:line:column: text`.
  std::string describe() const;

  Severity severity = Severity::Warning;
  /// A stable name for programs, such as "split_leak". For an error, TensorFlow's status code.
  std::string kind;
  /// What goes wrong, and then what to do about it.
  std::string text;
  std::string stageId;
  /// Empty where the text names its own subject.
  std::string stageName;
  std::string argument;
  SourcePosition position;
  Origin origin;
  Remedy remedy;
};

using Diagnostics = std::vector<Diagnostic>;

} // namespace millrace
