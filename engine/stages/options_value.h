#pragma once

#include "engine/runtime/stage_descriptor.h"

namespace millrace {

namespace proto {
class Options;
}

class Library;

/// `tf.data.Options`, its enums and `Dataset.with_options`.
void registerOptions(Library& library);

/// Carries serialized Options in its argument "options". A plan merges them and removes the stage, so it is in no
/// document.
const StageDescriptor& withOptionsStage();
const proto::Options& toOptions(const Value& value);

} // namespace millrace
