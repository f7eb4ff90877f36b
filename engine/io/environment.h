#pragma once

#include "engine/core/diagnostic.h"
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Data that is elsewhere, and the local sample that is read in its place.
struct PathMapping {
  /// What follows the prefix in `path`, if that is the prefix or lies below it.
  std::optional<std::string_view> restOf(std::string_view path) const;

  std::string prefix;
  std::string local;
};

/// What tracing and running know of the outside: where paths lead, and where warnings go.
class Environment {
public:
  using Listener = std::function<void(const Diagnostic&)>;
  using Printer = std::function<void(const std::string&)>;

  explicit Environment(std::filesystem::path baseDirectory = {}, Listener onWarning = {}, Printer onPrint = {});

  const std::filesystem::path& baseDirectory() const { return baseDirectory_; }
  /// The same paths, and no listeners.
  Environment quiet() const { return {baseDirectory_, pathMappings()}; }
  /// Thread-safe. Planning a document and running a plan set theirs.
  void mapPaths(std::vector<PathMapping> mappings);
  std::vector<PathMapping> pathMappings() const;
  bool isMapped(std::string_view path) const { return mapped(path).has_value(); }
  /// Refuses a URL that is not mapped: the engine reads local files only.
  std::filesystem::path resolve(std::string_view given) const;
  /// Thread-safe. Reports each text once, and a bounded number in all.
  void warn(const Diagnostic& warning);
  void print(const std::string& text);

private:
  Environment(std::filesystem::path baseDirectory, std::vector<PathMapping> mappings)
      : baseDirectory_(std::move(baseDirectory)), mappings_(std::move(mappings)) {}
  std::optional<std::string> mapped(std::string_view path) const;

  std::filesystem::path baseDirectory_;
  std::vector<PathMapping> mappings_;
  mutable std::mutex mappingsMutex_;
  Listener onWarning_;
  Printer onPrint_;
  std::mutex mutex_;
  std::set<std::string> reported_;
};

} // namespace millrace
