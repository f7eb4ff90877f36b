#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// The first line of each text file of an export.
constexpr std::string_view exportMarker = "# Exported by Millrace.";

struct ExportedFile {
  std::string name;
  std::string content;
};

/// The text of pipeline.py for a folder at `directory`. `plan` must be the document's, made with `baseDirectory`.
/// A stage that only TensorFlow can run is exported as it is. Fails if the stages are not wired up or do not parse.
std::string exportPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory);

/// pipeline.py, options.pb, options.pbtxt, run_options.pb and run_options.pbtxt.
std::vector<ExportedFile> exportFiles(const Document& document, const Plan& plan,
                                      const std::filesystem::path& baseDirectory,
                                      const std::filesystem::path& directory);

/// What the user must be told of an export: the settings and stages that are left out, and values out of range.
std::vector<std::string> exportNotes(const Document& document);

/// The names of the files in `directory` that an export would replace but that no earlier export wrote.
std::vector<std::string> foreignFilesInTheWay(const std::vector<ExportedFile>& files,
                                              const std::filesystem::path& directory);

/// Creates the folder if need be. Each file is replaced whole, and only once all have been written.
void writeExport(const std::vector<ExportedFile>& files, const std::filesystem::path& directory);

} // namespace millrace
