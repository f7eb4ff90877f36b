#pragma once

#include "app/desktop/workspace/background_job.h"
#include <filesystem>

namespace millrace {

/// Rewrites a user's data file in the background, once the user has agreed.
class FileRepairs {
public:
  void offer(const TextRepair& repair, const std::filesystem::path& baseDirectory,
             const std::function<void()>& onRepaired);

private:
  BackgroundJob job_;
};

} // namespace millrace
