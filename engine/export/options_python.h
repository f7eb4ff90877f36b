#pragma once

#include "engine/options/option_fields.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

/// The definition of `build_options()` for TensorFlow 2.19. If settings that only 1.15 has are set, a comment lists
/// them and `build_options_v1()` follows.
std::string optionsFunction(const proto::Options& options);
/// The definition of a function that gives the options in the API of TensorFlow 1.15. A comment lists the settings
/// that it does not have.
std::string version1OptionsFunction(const proto::Options& options, std::string_view name = "build_options_v1");
/// The settings that this function leaves out.
std::vector<FieldPath> settingsAfterVersion1(const proto::Options& options);
/// The definition of `build_run_options()`.
std::string runOptionsFunction(const proto::RunOptions& options);

} // namespace millrace
