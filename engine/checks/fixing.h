#pragma once

#include "engine/checks/mistakes.h"

namespace millrace {

/// The first of `after` that is of a kind that `before` lacks; null if there is none.
const Diagnostic* newMistakeIn(const Diagnostics& after, const Diagnostics& before);

/// May replace the fixed document by another that computes the same, or give false to leave the mistake.
using FixFilter = std::function<bool(const Document& before, Document& changed, const Diagnostic& mistake)>;

/// Makes every fix after which the pipeline still builds and has no new kind of mistake. Gives the mistakes that it
/// fixed.
Diagnostics fixMistakes(Document& document, const std::filesystem::path& baseDirectory,
                        const MistakeRequest& request = {}, const FixFilter& filter = {});

} // namespace millrace
