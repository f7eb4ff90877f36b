#pragma once

#include "engine/core/error.h"
#include <set>
#include <utility>

namespace millrace {

/// Takes down the files that a state being saved refers to: those being read, and those whose elements it holds. It
/// serves its thread while it lives.
class FilesInState {
public:
  FilesInState() : previous_(std::exchange(current(), this)) {}
  FilesInState(const FilesInState&) = delete;
  FilesInState& operator=(const FilesInState&) = delete;
  ~FilesInState() { current() = previous_; }

  static void note(const Origin& origin) {
    if (current() != nullptr && origin.file != nullptr) {
      current()->paths_.insert(*origin.file);
    }
  }
  /// As the pipeline spells them.
  const std::set<std::string_view>& paths() const { return paths_; }

private:
  static FilesInState*& current() {
    thread_local FilesInState* files = nullptr;
    return files;
  }

  std::set<std::string_view> paths_;
  FilesInState* previous_;
};

} // namespace millrace
