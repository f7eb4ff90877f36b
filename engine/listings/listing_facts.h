#pragma once

#include "engine/function/listing.h"
#include "engine/runtime/dataset.h"

namespace millrace {

bool isDraw(const Term& term);
/// The draws that have a `seed` argument of their own.
std::int64_t seededDrawsIn(const Listing& listing);
/// The same for all functions of a stage. Of one that cannot be listed, every draw counts.
std::int64_t ownSeedsOf(const Dataset& stage);
/// What lies under a condition is written out wherever it is used. Fails with Unimplemented if that would repeat a
/// draw.
void requireSingleDraws(const Listing& listing);
/// False only if no element of its input can make it fail.
bool mayFail(const Listing& listing);
/// Given elements of one shape, it gives results of one shape, also where that is not known before it runs.
bool keepsOneShape(const Listing& listing);
/// The calls that do more than convert or rearrange values.
std::int64_t heavyWorkOf(const Listing& listing);
/// Given a batch, it makes each row of its result from the same row of its input. False if that cannot be shown.
bool worksRowByRow(const Listing& listing);

} // namespace millrace
