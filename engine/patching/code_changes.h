#pragma once

#include "engine/audit/audit.h"
#include "engine/patching/patched_program.h"

namespace millrace {

/// A script that the tracer can run needs no trust if its code is harmless. Any other script, a notebook and a
/// document's command are captured, which needs it. Fails if there is no such program, or no trust.
ProgramSource sourceOfFile(const std::filesystem::path& file, const std::filesystem::path& workingDirectory,
                           const PythonSettings& python);
ProgramSource sourceOfDocument(const Document& document, const std::filesystem::path& baseDirectory,
                               const PythonSettings& python);

struct CodeChange {
  CodePatch patch;
  /// What the patched program builds.
  Document document;
  std::filesystem::path baseDirectory;
  /// Each change that was tried, or fix that was made or left.
  std::vector<Trial> trials;
  std::string summary;
  /// What the fixes leave.
  AuditReport left;
};

/// Tunes with the changes that can be written into the program's files. Then runs the program without and with the
/// patch, and fails unless it gives the same elements, and gives them faster.
CodeChange tuneCode(const ProgramSource& source, TuneRequest request);
/// Writes each safe fix after which the program builds the fixed stages, with no new mistake.
CodeChange fixCode(const ProgramSource& source, AuditRequest request);

} // namespace millrace
