#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Feeds bytes to one of our parsers. Refusing them with an Error is fine. Any other exception is a fault, and so is an
/// Error that stands for one: Internal, or "out of memory".
struct FuzzTarget {
  std::string_view name;
  /// Gives the error's description, or "" if the bytes were taken.
  std::string feed(std::string_view bytes) const;

  void (*parse)(std::string_view bytes);
  /// Valid inputs that only the engine can make. run.py adds those that are files of the project.
  std::vector<std::string> (*seeds)() = nullptr;
};

std::span<const FuzzTarget> fuzzTargets();

} // namespace millrace
