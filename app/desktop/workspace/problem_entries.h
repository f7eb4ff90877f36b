#pragma once

#include "engine/audit/audit.h"
#include "engine/core/diagnostic.h"
#include "engine/document/document.h"
#include "widgets/report/problem_list.h"

namespace millrace {

/// The diagnostic as Problems shows it, at its place in the document. It offers only a remedy that can be applied
/// there.
ProblemEntry problemEntryOf(const Diagnostic& diagnostic, const Document& document);
ProblemEntry problemEntryOf(const Finding& finding, const Document& document);

} // namespace millrace
