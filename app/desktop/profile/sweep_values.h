#pragma once

#include "engine/profile/sweep.h"
#include <QString>

namespace millrace {

/// Doublings: from 1 for a count of threads or ready elements, and otherwise around the present value.
QString usualSweepValues(const proto::Stage& stage, const std::string& argument);
/// Takes whole numbers, AUTOTUNE and doublings such as "1..16", apart by commas or spaces. Fails, naming what is wrong.
std::vector<std::int64_t> parseSweepValues(const QString& text, bool takesAutotune);
/// True if the value changes the size of an element, so that only bytes per second compare.
bool changesElementSize(const std::vector<SweepPoint>& points);
/// The position of the smallest value whose throughput is within 5% of the best. There must be a point.
int suggestedSweepPoint(const std::vector<SweepPoint>& points);

} // namespace millrace
