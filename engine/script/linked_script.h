#pragma once

#include "engine/io/environment.h"

namespace millrace {

/// The script as one text, with each module of its own folder written in where it is first imported, under names that
/// collide with no others. Positions in that text still name the modules' files and lines. A module that is used in a
/// way that this cannot keep, such as in a circle or as an object, stays an import that cannot be run.
std::string withOwnModules(const std::string& text, const std::string& fileName, const Environment& environment);

} // namespace millrace
