#pragma once

#include "engine/audit/audit.h"

namespace millrace {

/// Why the fix must not be made: the changed document no longer builds, or an audit finds a new kind of mistake in it.
/// Empty if it is safe.
std::string objectionToFix(const Plan& before, const Diagnostics& known, const Document& changed,
                           const std::filesystem::path& baseDirectory, const AuditRequest& request);

/// May replace the fixed document by another that computes the same, or give false to leave the mistake.
using FixFilter = std::function<bool(const Document& before, Document& changed, const Diagnostic& mistake)>;

/// Makes every safe fix. Gives the mistakes that it fixed.
Diagnostics fixMistakes(Document& document, const std::filesystem::path& baseDirectory,
                        const AuditRequest& request = {}, const FixFilter& filter = {});

} // namespace millrace
