#pragma once

#include "engine/function/listing.h"
#include "engine/runtime/dataset.h"
#include <set>

namespace millrace {

/// The term and all that it is computed from.
std::vector<TermPtr> ancestryOf(const TermPtr& term);
/// Without its module, and without "stateless_".
std::string_view shortNameOf(const Term& call);
/// A draw, with or without state, that differs from element to element.
bool isAnyDraw(const Term& term);
/// The term of each leaf of a map's result; none if they are not listed one by one.
std::vector<TermPtr> resultTermsOf(const Dataset& map);

/// Names the draws that decide where the term's pixels go. Draws that keep in step have one name.
std::set<std::string> movingDrawsOf(const TermPtr& term);
/// The parameters, or the files, that its pixels come from.
std::set<const Term*> picturesBehind(const TermPtr& term);

} // namespace millrace
