#include "engine/io/file_pattern.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include <algorithm>
#include <fnmatch.h>

namespace millrace {

namespace {

constexpr std::string_view wildcards = "*?[";

std::vector<std::string> namesIn(const std::filesystem::path& folder, std::error_code& problem) {
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator entry(folder / ".", problem), end; !problem && entry != end;
       entry.increment(problem)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// `prefix` is empty or ends in a slash.
void matchBelow(const Environment& environment, const std::string& prefix, std::string_view pattern, GlobStyle style,
                std::vector<std::string>& found) {
  std::error_code ignored;
  const std::size_t wildcard = pattern.find_first_of(wildcards);
  if (wildcard == std::string_view::npos) {
    std::string path = prefix + std::string(pattern);
    if (!path.empty() && std::filesystem::exists(environment.resolve(path), ignored)) {
      found.push_back(std::move(path));
    }
    return;
  }
  const std::size_t start = pattern.rfind('/', wildcard) + 1;
  const std::size_t end = pattern.find('/', wildcard);
  const std::string folder = prefix + std::string(pattern.substr(0, start));
  const std::string part(pattern.substr(start, end - start));
  const bool recursive = part == "**" && style == GlobStyle::PythonRecursive;
  if (recursive && end != std::string_view::npos) {
    matchBelow(environment, folder, pattern.substr(end + 1), style, found);
  }
  for (const std::string& name : namesIn(environment.resolve(folder), ignored)) {
    if (::fnmatch(part.c_str(), name.c_str(), style == GlobStyle::TensorFlow ? 0 : FNM_PERIOD) != 0) {
      continue;
    }
    const std::string path = folder + name;
    if (end == std::string_view::npos) {
      found.push_back(path);
    }
    if (recursive && !std::filesystem::is_symlink(environment.resolve(path), ignored)) {
      matchBelow(environment, path + "/", pattern.substr(start), style, found);
    } else if (!recursive && end != std::string_view::npos) {
      matchBelow(environment, path + "/", pattern.substr(end + 1), style, found);
    }
  }
}

} // namespace

std::vector<std::string> matchFiles(const Environment& environment, std::string_view pattern, GlobStyle style) {
  std::vector<std::string> found;
  matchBelow(environment, "", pattern, style, found);
  // TensorFlow spells a match in the working directory with a leading dot.
  if (style == GlobStyle::TensorFlow &&
      pattern.substr(0, pattern.find_first_of(wildcards)).find('/') == std::string_view::npos) {
    for (std::string& path : found) {
      path.insert(0, "./");
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<std::string> listFolder(const Environment& environment, std::string_view folder) {
  std::error_code problem;
  auto names = namesIn(environment.resolve(folder), problem);
  if (problem) {
    errno = problem.value();
    failFromErrno("list", folder);
  }
  return names;
}

std::string explainNoMatch(const Environment& environment, std::string_view pattern) {
  const std::string_view folder = pattern.substr(0, pattern.rfind('/', pattern.find_first_of(wildcards)) + 1);
  std::error_code problem;
  auto names = namesIn(environment.resolve(folder), problem);
  const std::string place = std::filesystem::absolute(environment.resolve(folder) / ".").lexically_normal();
  if (names.size() > 3) {
    names.resize(3);
    names.emplace_back("...");
  }
  return fmt::format("no file matches {}; the folder {} {}", pattern, place,
                     problem         ? "cannot be listed: " + problem.message()
                     : names.empty() ? "is empty"
                                     : "holds " + joined(names));
}

} // namespace millrace
