#pragma once

#include "proto/profile.pb.h"
#include <string_view>

namespace millrace {

/// The first line of what millrace_capture.py writes. JSON follows.
constexpr std::string_view captureHeader = "MILLRACE CAPTURE\n";
constexpr int captureFormatVersion = 1;

/// The capture as a saved profile: its graph becomes the document, and its traced totals are spread over its samples.
proto::SavedProfile readCapture(std::string_view json, const std::string& fileName);

} // namespace millrace
