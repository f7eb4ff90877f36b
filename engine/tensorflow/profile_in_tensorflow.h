#pragma once

#include "engine/profile/profiler.h"
#include "engine/tensorflow/python_process.h"

namespace millrace {

/// Runs the document's export in the user's Python: untraced for as long as the request says, then briefly traced.
/// `plan` must be the document's, made with `baseDirectory`. `onProgress` gets profiles that have no stages yet.
/// Fails with TensorFlow's error, or with Cancelled.
std::shared_ptr<const Profile> profileInTensorFlow(const Document& document, const Plan& plan,
                                                   const std::filesystem::path& baseDirectory,
                                                   const ProfileRequest& request, const PythonSettings& settings,
                                                   const std::function<void(const Profile&)>& onProgress);

} // namespace millrace
