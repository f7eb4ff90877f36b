#pragma once

#include "engine/core/error.h"
#include <google/protobuf/message.h>
#include <vector>

namespace millrace {

/// From a root message, through the messages inside it, to one field.
using FieldPath = std::vector<const google::protobuf::FieldDescriptor*>;

std::unique_ptr<google::protobuf::Message> copyOf(const google::protobuf::Message& message);

/// The settings that have a value, in the order of their numbers. A list counts as one setting.
std::vector<FieldPath> settingsOf(const google::protobuf::Message& root);
/// The message in which the path's last field lies.
const google::protobuf::Message& holderOf(const google::protobuf::Message& root, const FieldPath& path);
google::protobuf::Message& mutableHolderOf(google::protobuf::Message& root, const FieldPath& path);
/// "autotune_options.cpu_budget".
std::string settingName(const FieldPath& path);
/// In protobuf's text format; empty if the field is unset.
std::string settingText(const google::protobuf::Message& root, const FieldPath& path);
/// Unsets the field, and drops the messages that this leaves empty.
void clearSetting(google::protobuf::Message& root, const FieldPath& path);
/// Whether TensorFlow 1.15 has the setting and 2.19 does not.
bool isOnlyInVersion1(const FieldPath& path);

/// Why the value is out of range; empty if it is not.
std::string rangeProblem(const google::protobuf::Message& root, const FieldPath& path);
/// The same for every setting of an Options or a RunOptions.
std::vector<Error> rangeProblems(const google::protobuf::Message& root);

} // namespace millrace
