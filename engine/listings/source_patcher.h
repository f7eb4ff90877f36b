#pragma once

#include "engine/listings/vectorizer.h"

namespace millrace {

/// The user's own text of a function, with its loops and comments, and only the calls changed that differ for a batch.
/// Nothing if that cannot say the same as `vectorized`, which must come from `listing`.
std::optional<std::string> patchedSource(const std::string& sourceName, const std::string& source,
                                         const Listing& listing, const Vectorized& vectorized);

} // namespace millrace
