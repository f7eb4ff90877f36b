#pragma once

#include "app/cli/commands.h"
#include "engine/patching/code_changes.h"

namespace millrace {

/// The program behind FILE, for --patch. Fails first if the patch or the document has no place to go.
ProgramSource programToPatch(const CommandLine& line, const PythonSettings& python);
/// Writes the patch, which is empty if nothing changes, and the document if one is wanted.
void writeCodeChange(const CommandLine& line, const CodeChange& change);

} // namespace millrace
