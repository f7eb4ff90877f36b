#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// The document with a seed for each unseeded stage and with unordered stages put in order, so that two runs can be
/// compared element by element. `notes` gets a sentence for each kind of change.
Document withFixedOrder(Document document, const Plan& plan, std::vector<std::string>& notes);

/// Why TensorFlow need not give the same values for `dataset`, which is one of the plan's; empty if it must.
std::string chanceIn(const DatasetPtr& dataset, const Plan& plan);

} // namespace millrace
