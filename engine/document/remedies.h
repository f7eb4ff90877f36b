#pragma once

#include "engine/core/diagnostic.h"
#include "engine/document/document.h"

namespace millrace {

/// Makes the edits of the diagnostic's remedy. Fails, and changes nothing, if one of them cannot be made.
void applyRemedy(Document& document, const Diagnostic& diagnostic);
/// False if there are no edits, or if they concern a stage or an argument that the document lacks.
bool canApplyRemedy(const Document& document, const Diagnostic& diagnostic);

} // namespace millrace
