#pragma once

#include "engine/options/option_fields.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

class Environment;

/// A setting to which two sides give different values.
struct OptionConflict {
  FieldPath path;
  std::string earlier;
  std::string later;
};

/// Merges recursively. A value equal to its default, such as the policy AUTO, counts as unset, and `framework_type`
/// lists are joined. Fails, naming the field, if both sides set different values.
proto::Options mergedOptions(const proto::Options& first, const proto::Options& second);

/// The same in place, for two Options or two RunOptions, but `later` wins each conflict.
std::vector<OptionConflict> mergeSettings(google::protobuf::Message& earlier, const google::protobuf::Message& later);

/// As `with_options` does in TensorFlow 2.19: the later wins, with a warning that names the field.
void mergeLaterOptions(proto::Options& options, const proto::Options& later, Environment& environment);

} // namespace millrace
