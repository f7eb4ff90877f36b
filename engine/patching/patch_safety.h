#pragma once

#include "engine/patching/program_text.h"

namespace millrace {

// A run of the program shows only what it does with today's flags, and only up to its training. These read the rest of
// its text. They fail with Unimplemented, and the reason.

/// For a stage whose dataset will be another: nothing but the stages after it may read the variable that holds it.
void requireNoOtherReader(const ProgramText& program, const Document& document, const proto::Stage& stage);
/// For a cache after this stage: no other flag may make the stages up to it shuffle or draw.
void requireFixedUnderAnyFlag(const ProgramText& program, const Document& document, const std::string& id);

} // namespace millrace
