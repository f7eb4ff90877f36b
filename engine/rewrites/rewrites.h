#pragma once

#include "engine/rewrites/rewrite_passes.h"
#include <set>

namespace millrace {

/// The `with_options` calls between a shuffle and a repeat. They keep TensorFlow from fusing the two, which would give
/// other orders from the second pass on.
std::set<const Dataset*> optionsThatPreventFusion(const DatasetPtr& dataset);
/// Only those remain.
DatasetPtr withoutOptionsStages(const DatasetPtr& dataset);

struct RewritePassReport {
  std::string name;
  std::string help;
  bool enabled = false;
  std::vector<RewriteChange> changes;
};

struct Rewritten {
  DatasetPtr dataset;
  /// Every pass, on or off, in order.
  std::vector<RewritePassReport> passes;
  Diagnostics warnings;
};

/// Applies the passes that the options switch on.
Rewritten applyRewrites(const DatasetPtr& dataset, const proto::Options& options);

} // namespace millrace
