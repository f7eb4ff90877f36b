#pragma once

#include "engine/runtime/run_context.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

/// Whether the built-in engine acts on a field of Options or RunOptions. The others take effect only in TensorFlow.
bool engineObeys(const google::protobuf::FieldDescriptor& field);

/// Fails on a value that no engine could obey.
RunSettings runSettingsFor(const proto::Options& options, const proto::RunOptions& runOptions = {});

} // namespace millrace
