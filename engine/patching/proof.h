#pragma once

#include "engine/patching/patched_program.h"

namespace millrace {

/// Runs the user's program in their Python, as it is and with the patch behind `built` laid over it, and reads each
/// output for up to two epochs. Says what was compared and measured. Fails if elements differ by more than `fidelity`
/// allows, or if it `mustGain` and does not.
std::string provePatch(const PatchedProgram& program, const Document& built, Fidelity fidelity, bool mustGain);

} // namespace millrace
