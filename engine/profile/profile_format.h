#pragma once

#include "engine/formats/sealed_file.h"
#include "engine/profile/profile_file.h"
#include "proto/profile.pb.h"

namespace millrace {

constexpr SealedFormat profileFormat{"profile", "MILLRACE PROFILE\n", profileFormatVersion};
constexpr int numbersPerSpan = 6;

} // namespace millrace
