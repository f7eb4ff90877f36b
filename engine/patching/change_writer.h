#pragma once

#include "engine/patching/program_text.h"

namespace millrace {

/// The files of a program that builds `before`, edited so that it builds `after`. Only the calls and functions that
/// differ are touched. Fails with Unimplemented, and the reason, if that cannot be done safely.
FileTexts writeChange(ProgramText& program, const Document& before, const Document& after);

} // namespace millrace
