#pragma once

#include "engine/pipeline/plan.h"
#include "engine/rewrites/rewrites.h"

namespace millrace {

/// One stage as it runs. Fused stages are one, and so are the parts of one of the user's stages.
struct RewrittenStage {
  std::string name;
  std::string op;
  /// How it runs, such as "parallel: AUTOTUNE"; may be empty.
  std::string detail;
  /// Positions in the graph.
  std::vector<int> inputs;
  /// The user's stages in it; empty if a rewrite added it.
  std::vector<std::string> stageIds;
};

struct RewriteReport {
  std::vector<RewritePassReport> passes;
  /// Inputs first.
  std::vector<RewrittenStage> graph;
};

/// Fails with the problem that keeps the pipeline from running.
RewriteReport describeRewrites(const Plan& plan);

} // namespace millrace
