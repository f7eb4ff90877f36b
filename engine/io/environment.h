#pragma once

#include "engine/core/diagnostic.h"
#include <filesystem>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace millrace {

/// What tracing and running know of the outside: where relative paths start, and where warnings go.
class Environment {
public:
  using Listener = std::function<void(const Diagnostic&)>;
  using Printer = std::function<void(const std::string&)>;

  explicit Environment(std::filesystem::path baseDirectory = {}, Listener onWarning = {}, Printer onPrint = {});

  const std::filesystem::path& baseDirectory() const { return baseDirectory_; }
  /// Refuses URLs: the engine reads local files only.
  std::filesystem::path resolve(std::string_view path) const;
  /// Thread-safe. Reports each text once, and a bounded number in all.
  void warn(const Diagnostic& warning);
  void print(const std::string& text);

private:
  std::filesystem::path baseDirectory_;
  Listener onWarning_;
  Printer onPrint_;
  std::mutex mutex_;
  std::set<std::string> reported_;
};

} // namespace millrace
