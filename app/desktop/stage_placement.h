#pragma once

#include "engine/pipeline/document_edits.h"
#include <QPoint>

namespace millrace {

/// Adds a stage at `position`, spliced into `wire` if there is one and the stage takes an input. Gives its id.
std::string dropStage(Document& document, const StageDescriptor& descriptor, const QPoint& position,
                      const std::optional<Wire>& wire);
/// Adds a stage after `afterId`, or at the end of the pipeline if that is empty. A source starts a new branch.
std::string appendStage(Document& document, const StageDescriptor& descriptor, const std::string& afterId);
/// Removes stages and closes the chain.
void removeStages(Document& document, const std::vector<std::string>& ids);

} // namespace millrace
