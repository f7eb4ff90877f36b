#pragma once

#include "engine/document/document.h"
#include "widgets/advice/change_view.h"
#include <stop_token>

namespace millrace {

/// It plans both documents, so call it off the GUI thread.
PipelineChange describeChange(const Document& before, const Document& after, const std::filesystem::path& baseDirectory,
                              const std::stop_token& stop);

/// Gives `document` the pipeline of `changed`, which was derived from `original`. What the user has done to the layout,
/// the prose and the simulation since `original` stays.
void adoptPipeline(Document& document, const Document& original, Document changed);

} // namespace millrace
