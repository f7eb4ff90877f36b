#include "engine/io/environment.h"

#include "engine/core/error.h"
#include <algorithm>

namespace millrace {

Environment::Environment(std::filesystem::path baseDirectory, Listener onWarning, Printer onPrint)
    : baseDirectory_(std::move(baseDirectory)), onWarning_(std::move(onWarning)), onPrint_(std::move(onPrint)) {}

std::optional<std::string_view> PathMapping::restOf(std::string_view path) const {
  const std::string_view folder = std::string_view(prefix).substr(0, prefix.find_last_not_of('/') + 1);
  const bool isBelow =
      !prefix.empty() && path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
  return isBelow ? std::optional(path.substr(folder.size())) : std::nullopt;
}

void Environment::mapPaths(std::vector<PathMapping> mappings) {
  std::ranges::stable_sort(mappings, std::greater(), [](const PathMapping& mapping) { return mapping.prefix.size(); });
  const std::lock_guard lock(mappingsMutex_);
  mappings_ = std::move(mappings);
}

std::vector<PathMapping> Environment::pathMappings() const {
  const std::lock_guard lock(mappingsMutex_);
  return mappings_;
}

std::optional<std::string> Environment::mapped(std::string_view path) const {
  const std::lock_guard lock(mappingsMutex_);
  for (const PathMapping& mapping : mappings_) {
    if (const auto rest = mapping.restOf(path)) {
      return (mapping.local.empty() ? "." : mapping.local) + std::string(*rest);
    }
  }
  return std::nullopt;
}

std::filesystem::path Environment::resolve(std::string_view given) const {
  const std::optional<std::string> local = mapped(given);
  const std::string_view path = local ? std::string_view(*local) : given;
  if (const std::size_t scheme = path.find("://"); scheme != std::string_view::npos && scheme < path.find('/')) {
    unsupported("{} is a remote path; Millrace reads local files, so copy a few shards here, and map the path to them "
                "with --map-path or Data > Data that is elsewhere",
                path);
  }
#ifdef MILLRACE_FUZZ
  if (!baseDirectory_.empty() && (path.starts_with('/') || path.find("..") != std::string_view::npos)) {
    fail(ErrorCode::PermissionDenied, "the fuzzer stays inside its folder");
  }
#endif
  return baseDirectory_ / path;
}

void Environment::warn(const Diagnostic& warning) {
  constexpr std::size_t mostWarnings = 100;
  const std::lock_guard lock(mutex_);
  if (!onWarning_ || reported_.size() > mostWarnings || !reported_.insert(warning.describe()).second) {
    return;
  }
  onWarning_(reported_.size() > mostWarnings
                 ? Diagnostic{.kind = "many_warnings", .text = "further warnings are left out"}
                 : warning);
}

void Environment::print(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (onPrint_) {
    onPrint_(text);
  }
}

} // namespace millrace
