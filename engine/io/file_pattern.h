#pragma once

#include "engine/io/environment.h"
#include <vector>

namespace millrace {

/// Python's glob passes over names that start with a dot and can recurse with `**`; TensorFlow's does neither.
enum class GlobStyle : std::uint8_t { TensorFlow, Python, PythonRecursive };

/// The paths that match, sorted bytewise and spelt as the pattern spells them.
std::vector<std::string> matchFiles(const Environment& environment, std::string_view pattern,
                                    GlobStyle style = GlobStyle::TensorFlow);

/// The names in a folder, sorted.
std::vector<std::string> listFolder(const Environment& environment, std::string_view folder);

/// Says that nothing matches, and what the nearest folder holds instead.
std::string explainNoMatch(const Environment& environment, std::string_view pattern);

} // namespace millrace
