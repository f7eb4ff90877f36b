#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace millrace {

enum class OutputKind : std::uint8_t {
  /// Saved from the window, over any document.
  Document,
  /// Written by a command, which replaces a document only while it is as a command wrote it.
  WrittenDocument,
  Profile,
  Checkpoint,
  Trace,
  StageTable,
  Records,
  Patch,
  /// A picture, or a file of Options. These are known by their names.
  Picture,
  Config,
};

/// The one rule of all commands and dialogs: why an output may not replace the file at `path`, as a phrase such as "is
/// read-only". Empty if it may, or if there is no such file. `inputs` are the files that the output is made from.
std::string reasonToSpare(const std::filesystem::path& path, OutputKind kind,
                          const std::vector<std::filesystem::path>& inputs = {});
/// Fails with AlreadyExists, that reason and the advice to pass --force, unless the reason is empty.
void refuseToReplace(const std::filesystem::path& path, const std::string& reason);
bool isReadOnly(const std::filesystem::path& path);

/// The text with a last line, a `#` comment, by which `isAsWritten` knows that nobody has edited it.
std::string withChecksumLine(std::string text);
bool isAsWritten(std::string_view text);

} // namespace millrace
