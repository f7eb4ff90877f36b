#pragma once

#include <cstdio>
#include <string>
#include <unistd.h>

namespace millrace {

/// One line on a terminal, which is rewritten and finally erased, also when the work fails.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const std::string& text) const {
    if (isTerminal_) {
      std::fprintf(stderr, "\r\033[K%s", text.c_str());
    }
  }
  void erase() const { show(""); }

private:
  bool isTerminal_ = ::isatty(STDERR_FILENO) != 0;
};

} // namespace millrace
