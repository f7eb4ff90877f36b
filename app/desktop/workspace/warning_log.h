#pragma once

#include "engine/io/environment.h"
#include <memory>
#include <vector>

namespace millrace {

/// An environment that keeps its warnings, to be read from any thread.
class WarningLog {
public:
  explicit WarningLog(const std::filesystem::path& baseDirectory)
      : environment_(baseDirectory, [this](const Diagnostic& warning) {
          const std::lock_guard lock(mutex_);
          warnings_.push_back(warning);
        }) {}

  Environment& environment() { return environment_; }
  Diagnostics warnings() const {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }

private:
  mutable std::mutex mutex_;
  Diagnostics warnings_;
  Environment environment_;
};

} // namespace millrace
