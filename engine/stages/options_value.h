#pragma once

#include "engine/runtime/dataset.h"

namespace millrace {

namespace proto {
class Options;
}

class Environment;
class Library;

/// `tf.data.Options`, its enums and `Dataset.with_options`.
void registerOptions(Library& library);

/// Carries serialized Options in its argument "options". A plan merges them and removes the stage, so it is in no
/// document.
const StageDescriptor& withOptionsStage();
proto::Options toOptions(const Value& value);
/// Merges the options of each `with_options` call of the pipeline, inputs first.
void gatherAttachedOptions(const DatasetPtr& output, proto::Options& options, Environment& environment);

} // namespace millrace
