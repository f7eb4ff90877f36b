#pragma once

#include "engine/script/source_slicer.h"

namespace millrace {

/// Edits that give argparse's flags their defaults, as the document does. The command line belongs to the job that
/// imports the export. Fails if a flag that has no default is among the `usedAttributes`.
std::vector<SourceSlicer::Edit> defaultFlagEdits(const ParsedSource& source,
                                                 const std::set<std::string>& usedAttributes);

} // namespace millrace
