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
  return names;
}

bool nameMatches(const std::string& pattern, const std::string& name, GlobStyle style) {
  if (style == GlobStyle::TensorFlow) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  }
  // To Python a backslash is no escape, and ^ negates nothing.
  const std::string spelt = replacedAll(replacedAll(pattern, "\\", "\\\\"), "[^", "[\\^");
  return ::fnmatch(spelt.c_str(), name.c_str(), style == GlobStyle::Pathlib ? 0 : FNM_PERIOD) == 0;
}

/// Whether `**` goes on into `folder + name`.
bool isEntered(const Environment& environment, const std::string& folder, const std::string& name, GlobStyle style) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path path = environment.resolve(folder + name);
  if (!fs::is_directory(path, ignored) || !fs::is_symlink(path, ignored)) {
    return fs::is_directory(path, ignored);
  }
  // A link back to a folder on the way here would be followed for ever.
  for (fs::path above = fs::absolute(path).parent_path(); above.has_relative_path(); above = above.parent_path()) {
    if (fs::equivalent(above, path, ignored)) {
      return false;
    }
  }
  return style != GlobStyle::Pathlib;
}

/// `prefix` is empty or ends in a slash.
void matchBelow(const Environment& environment, const std::string& prefix, std::string_view pattern, GlobStyle style,
                std::vector<std::string>& found, bool isRecursing = false) {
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
  const bool isLast = end == std::string_view::npos;
  const bool recursive = part == "**" && (style == GlobStyle::PythonRecursive || style == GlobStyle::Pathlib);
  const bool listsFiles = isLast && !(recursive && style == GlobStyle::Pathlib);
  if (recursive && !(listsFiles && isRecursing)) {
    matchBelow(environment, folder, isLast ? "" : pattern.substr(end + 1), style, found);
  }
  for (const std::string& name : namesIn(environment.resolve(folder), ignored)) {
    if (!nameMatches(part, name, style)) {
      continue;
    }
    const std::string path = folder + name;
    if (listsFiles) {
      found.push_back(path);
    }
    if (recursive && isEntered(environment, folder, name, style)) {
      matchBelow(environment, path + "/", pattern.substr(start), style, found, true);
    } else if (!recursive && !isLast) {
      matchBelow(environment, path + "/", pattern.substr(end + 1), style, found);
    }
  }
}

} // namespace

std::vector<std::string> matchFilesAsStored(const Environment& environment, const std::string& folder,
                                            std::string_view pattern, GlobStyle style) {
  std::vector<std::string> found;
  // TensorFlow takes no notice of a slash at the end.
  pattern.remove_suffix(style == GlobStyle::TensorFlow && pattern.size() > 1 && pattern.ends_with('/') ? 1 : 0);
  matchBelow(environment, folder, pattern, style, found);
  // TensorFlow spells a match in the working directory with a leading dot.
  if (style == GlobStyle::TensorFlow &&
      pattern.substr(0, pattern.find_first_of(wildcards)).find('/') == std::string_view::npos) {
    for (std::string& path : found) {
      path.insert(0, "./");
    }
  }
  return found;
}

std::vector<std::string> matchFiles(const Environment& environment, std::string_view pattern, GlobStyle style) {
  std::vector<std::string> found = matchFilesAsStored(environment, "", pattern, style);
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> listFolder(const Environment& environment, std::string_view folder) {
  std::vector<std::string> names = listFolderAsStored(environment, folder);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> listFolderAsStored(const Environment& environment, std::string_view folder) {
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
  std::ranges::sort(names);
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
