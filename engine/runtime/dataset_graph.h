#pragma once

#include "engine/runtime/dataset.h"

namespace millrace {

/// Gives its argument back where it has nothing to change.
using RewriteRule = std::function<DatasetPtr(const DatasetPtr&)>;

/// Applies `rule` once to every stage outside functions, inputs first.
DatasetPtr rewriteStages(const DatasetPtr& dataset, const RewriteRule& rule);
/// Every stage outside functions once, inputs first.
std::vector<DatasetPtr> stagesOf(const DatasetPtr& dataset);

/// A stage that the user did not write. It must keep no state between passes, and give its input's kind of element.
DatasetPtr appendStage(const DatasetPtr& input, const StageDescriptor& descriptor,
                       std::shared_ptr<const StageIdentity> identity, std::vector<StageArgument> arguments);

inline bool isOp(const Dataset& dataset, std::string_view op) { return dataset.descriptor().op == op; }

} // namespace millrace
