#pragma once

#include "engine/options/option_fields.h"
#include <filesystem>
#include <google/protobuf/message.h>
#include <string>
#include <vector>

namespace millrace {

/// Reads an Options or a RunOptions, and keeps the fields that Millrace does not know. A file is binary if its name
/// ends in .pb or .binpb, or if it holds control characters; else it is in protobuf's text format.
void loadConfig(const std::filesystem::path& path, google::protobuf::Message& config);

/// Adds the settings of `loaded`, which win, except those in `kept`.
void mergeConfig(google::protobuf::Message& config, const google::protobuf::Message& loaded,
                 const std::vector<FieldPath>& kept);

/// Writes atomically: binary if the name ends in .pb or .binpb, else text. Gives what the user should know of the
/// file, such as settings that TensorFlow 2.19 will not read from it.
std::vector<std::string> saveConfig(const google::protobuf::Message& config, const std::filesystem::path& path);

/// The text form, under a comment that names TensorFlow's message.
std::string configText(const google::protobuf::Message& config);

} // namespace millrace
