#pragma once

#include "engine/runtime/dataset.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

enum class StateUse : std::uint8_t { Serializing, Checkpointing };

/// Fails with FailedPrecondition, naming the op and its stage, if the pipeline has a stateful op that neither
/// `stateful_whitelist` nor `external_state_policy` allows for this use.
void checkExternalState(const DatasetPtr& dataset, const proto::Options& options, StateUse use,
                        Environment& environment);

} // namespace millrace
