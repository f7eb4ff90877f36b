#pragma once

#include "engine/function/listing.h"

namespace millrace {

/// A `def` that makes the listing's calls, with the user's names for its variables and for the globals that it uses.
/// Fails with Unimplemented if a value cannot be written.
std::string printListing(const Listing& listing, const std::string& functionName);

} // namespace millrace
