#pragma once

#include "engine/runtime/dataset_graph.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

/// Adds what the pipeline's `with_options` calls set; the later call wins.
void mergeAttachedOptions(const DatasetPtr& dataset, proto::Options& options);
DatasetPtr withoutOptionsStages(const DatasetPtr& dataset);

/// Applies those of TensorFlow's static rewrites that are switched on and that can change the elements.
DatasetPtr applyRewrites(const DatasetPtr& dataset, const proto::Options& options);

} // namespace millrace
