#pragma once

#include "engine/runtime/dataset_graph.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

struct RewriteChange {
  /// The user's stages that it touches.
  std::vector<std::string> stageIds;
  std::string text;
};

/// What a pass works with.
struct Rewriting {
  void note(const std::vector<DatasetPtr>& stages, std::string text);

  const proto::Options& options;
  std::vector<RewriteChange> changes;
  Diagnostics warnings;
};

struct RewritePass {
  /// That of its switch in the options.
  std::string_view name;
  std::string_view help;
  bool (*isOn)(const proto::Options& options, std::string_view name);
  /// Takes and gives the last stage.
  DatasetPtr (*apply)(const DatasetPtr& dataset, Rewriting& rewriting);
};

/// In the order in which TensorFlow applies them.
const std::vector<RewritePass>& rewritePasses();

/// Whether a rewrite added the stage.
bool isAddedStage(const StageIdentity& identity);

/// Whether noop_elimination drops it.
bool doesNothing(const Dataset& stage);

} // namespace millrace
