#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace millrace {

/// Whole files, by their names relative to a folder.
using FileTexts = std::map<std::string, std::string>;

struct CodePatch {
  /// For `patch -p1` or `git apply` in the folder.
  std::string unifiedDiff() const;
  /// Fails, and writes nothing, if a file is read-only or no longer as the patch found it.
  void apply() const;
  CodePatch reversed() const { return {folder, after, before}; }

  std::filesystem::path folder;
  /// Of the files that change.
  FileTexts before;
  FileTexts after;
};

} // namespace millrace
