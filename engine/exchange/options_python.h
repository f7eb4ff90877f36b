#pragma once

#include "proto/tensorflow.pb.h"

namespace millrace {

/// The definitions of `build_options()` and `build_run_options()`.
std::string optionsFunction(const proto::Options& options);
std::string runOptionsFunction(const proto::RunOptions& options);

} // namespace millrace
