#pragma once

#include "engine/runtime/dataset.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

/// Applies `rule` to every stage, inputs first. The rule gives its argument back where it has nothing to change.
DatasetPtr rewriteStages(const DatasetPtr& dataset, const std::function<DatasetPtr(const DatasetPtr&)>& rule);

/// Adds what the pipeline's `with_options` calls set; the later call wins.
void mergeAttachedOptions(const DatasetPtr& dataset, proto::Options& options);
DatasetPtr withoutOptionsStages(const DatasetPtr& dataset);

/// Applies those of TensorFlow's static rewrites that are switched on and that can change the elements.
DatasetPtr applyRewrites(const DatasetPtr& dataset, const proto::Options& options);

} // namespace millrace
