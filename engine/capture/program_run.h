#pragma once

#include "engine/io/scratch_directory.h"
#include "engine/tensorflow/python_process.h"
#include <functional>

namespace millrace {

/// The user's training command.
struct Program {
  /// An interpreter with a script or `-m MODULE` and their flags. Without an interpreter it runs in `python`'s.
  std::vector<std::string> words;
  std::filesystem::path directory;
  PythonSettings python;
  /// Gets what the program prints, as it comes, on the calling thread.
  std::function<void(std::string_view)> onOutput = [](std::string_view) {};
};

/// Runs the program under millrace_capture.py, which gets `flags` and writes its results into `folder`. Fails if the
/// program does. The stop token, or the death of Millrace, ends it and its children.
void runUnderCapture(const Program& program, const std::vector<std::string>& flags, const ScratchDirectory& folder);

/// For people to read and to type again.
std::string commandText(const std::vector<std::string>& words);
/// The reverse: quotes and backslashes work as in a shell, and nothing is expanded. Fails on a quote that is left open.
std::vector<std::string> commandWords(std::string_view text);

} // namespace millrace
