#pragma once

#include "engine/document/document.h"
#include <set>

namespace millrace {

/// The ids of the stages with an argument that the training job may get another value for, because it comes from files,
/// the environment or a draw. It errs towards more. File names, seeds and parallelism do not count, nor what a lookup
/// table holds, since no rewritten function spells those out.
std::set<std::string> stagesWithVaryingArguments(const Document& document);

} // namespace millrace
