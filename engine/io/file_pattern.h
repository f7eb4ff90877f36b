#pragma once

#include "engine/io/environment.h"
#include <vector>

namespace millrace {

/// Python's glob passes over names that start with a dot. `**` recurses in PythonRecursive, which follows links, and in
/// Pathlib, where it matches only folders.
enum class GlobStyle : std::uint8_t { TensorFlow, Python, PythonRecursive, Pathlib };

/// The paths that match below `folder`, which is empty or ends in a slash, in the order in which the file system lists
/// them. Python and `tf.io.gfile` give that order.
std::vector<std::string> matchFilesAsStored(const Environment& environment, const std::string& folder,
                                            std::string_view pattern, GlobStyle style);
std::vector<std::string> listFolderAsStored(const Environment& environment, std::string_view folder);

/// The paths that match, sorted bytewise and spelt as the pattern spells them.
std::vector<std::string> matchFiles(const Environment& environment, std::string_view pattern,
                                    GlobStyle style = GlobStyle::TensorFlow);

/// The names in a folder, sorted.
std::vector<std::string> listFolder(const Environment& environment, std::string_view folder);

/// Says that nothing matches, and what the nearest folder holds instead.
std::string explainNoMatch(const Environment& environment, std::string_view pattern);

} // namespace millrace
