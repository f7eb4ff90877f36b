#pragma once

#include "engine/document/document.h"
#include <map>

namespace millrace {

/// By the id of a stage in the later document, that of the same stage in the earlier; empty for a new stage.
using StageMatches = std::map<std::string, std::string>;

/// Stages from the user's files are matched by their code and their place, since their ids are only numbers that shift
/// with each capture or import. Stages that were drawn are matched by id.
StageMatches matchStages(const Document& before, const Document& after);
/// The code without the comments that name lines, which move with any edit above them.
std::string withoutOrigins(const std::string& source);

} // namespace millrace
