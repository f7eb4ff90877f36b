#include "engine/io/environment.h"

#include "engine/core/error.h"

namespace millrace {

Environment::Environment(std::filesystem::path baseDirectory, Listener onWarning, Printer onPrint)
    : baseDirectory_(std::move(baseDirectory)), onWarning_(std::move(onWarning)), onPrint_(std::move(onPrint)) {}

std::filesystem::path Environment::resolve(std::string_view path) const {
  if (const std::size_t scheme = path.find("://"); scheme != std::string_view::npos && scheme < path.find('/')) {
    unsupported("{} is a remote path; Millrace reads local files, so copy a few shards here", path);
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
